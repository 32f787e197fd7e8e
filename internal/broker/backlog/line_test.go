package backlog_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
)

func on(n int) message.Delivery {
	return message.Delivery{Message: &message.Message{Topic: strconv.Itoa(n)}}
}

func withKeys(keys int) *backlog.Keyed {
	k := backlog.NewKeyed(func(m *message.Message) string { return m.Topic })
	for n := range keys {
		k.PushBack(on(n))
	}
	return k
}

func TestLineServesInTurnHoweverItWasFilled(t *testing.T) {
	const keys = 3000
	k := withKeys(keys)
	var line, other backlog.Line
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(keys) {
		other.Add(k.Partition(strconv.Itoa(n)))
		line.Add(k.Partition(strconv.Itoa(n)))
	}
	k.PushBack(on(0))
	k.PushFront(on(keys - 1))
	want := []string{strconv.Itoa(keys - 1)}
	for n := range keys {
		want = append(want, strconv.Itoa(n))
	}
	want = append(want, "0")
	var got []string
	for line.Len() > 0 {
		got = append(got, k.PopFrom(line.First()).Topic)
	}
	if !slices.Equal(got, want) || other.Len() > 0 {
		t.Fatalf("got %v, and %d are left in the other line", got, other.Len())
	}
}

func TestSweepVisitsWhatIsLeftOfItsPartitions(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		keys := 1 + random.IntN(12)
		k := withKeys(keys)
		var want []*backlog.Partition
		for n := range keys {
			want = append(want, k.Partition(strconv.Itoa(n)))
		}
		k.StartSweep()
		for added := keys; len(want) > 0; added++ {
			k.PushBack(on(added))
			if at := random.IntN(2 * len(want)); at < len(want) {
				k.PopFrom(want[at])
				want = slices.Delete(want, at, at+1)
				continue
			}
			if !k.IsSweeping() || k.Sweep() != want[0] {
				t.Fatalf("the sweep missed key %s", want[0].Front().Topic)
			}
			want = want[1:]
		}
		if k.IsSweeping() {
			t.Fatal("the sweep goes on past the partitions that it began with")
		}
	}
}
