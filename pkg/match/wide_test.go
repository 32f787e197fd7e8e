package match_test

import (
	"strconv"
	"testing"

	"example.com/mq/pkg/match"
)

// wideLevel is enough topics on one level for its table to be split.
const wideLevel = 60_000

func TestWideLevelGrowsAndShrinksUnderASearch(t *testing.T) {
	const lasting = 1000
	var index match.TopicIndex[int]
	all, err := match.Parse("#")
	if err != nil {
		t.Fatal(err)
	}
	check := func(count int) {
		t.Helper()
		for n := range wideLevel {
			if value, found := index.Get(strconv.Itoa(n)); found != (n < count) || found && value != n {
				t.Fatalf("with %d topics, Get(%d) = %d, %v", count, n, value, found)
			}
		}
		listed := 0
		for range index.All() {
			listed++
		}
		if listed != count {
			t.Fatalf("All yields %d topics, want %d", listed, count)
		}
	}
	searchAround := func(change func()) {
		t.Helper()
		times := make([]int, wideLevel)
		note := func(_ string, n int) { times[n]++ }
		search := index.Search(all)
		search.Step(500, note)
		change()
		for done := false; !done; {
			done = search.Step(500, note)
		}
		for n := range lasting {
			if times[n] != 1 {
				t.Fatalf("topic %d was found %d times", n, times[n])
			}
		}
	}
	add := func(from, to int) {
		for n := from; n < to; n++ {
			index.Set(strconv.Itoa(n), n)
		}
	}
	add(0, lasting)
	searchAround(func() { add(lasting, wideLevel) })
	check(wideLevel)
	searchAround(func() {
		for n := lasting; n < wideLevel; n++ {
			index.Delete(strconv.Itoa(n))
		}
	})
	check(lasting)
}
