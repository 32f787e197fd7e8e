package parallel_test

import (
	"slices"
	"testing"

	"example.com/mq/internal/lint/parallel"
)

func TestEachNumberIsDoneOnce(t *testing.T) {
	for _, n := range []int{0, 1, 2, 1000} {
		calls := make([]int, n)
		parallel.For(n, func(i int) { calls[i]++ })
		if !slices.Equal(calls, slices.Repeat([]int{1}, n)) {
			t.Errorf("%d numbers got the calls %v", n, calls)
		}
	}
}

func TestAPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := recover(); cause != "bad file" {
			t.Errorf("recovered %v", cause)
		}
	}()
	parallel.For(100, func(i int) {
		if i == 42 {
			panic("bad file")
		}
	})
}
