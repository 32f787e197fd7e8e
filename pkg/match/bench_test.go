package match_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/pkg/match"
)

// deviceIndex returns n wildcard filters and, in scattered order, one topic for
// each. The topics lie side by side in memory, as they do in a read buffer.
func deviceIndex(n int) (*match.Index[int], []string) {
	index, topics := &match.Index[int]{}, make([]string, n)
	for i := range n {
		device := fmt.Sprintf("site/%d/%d/", i/10, i%10)
		if n > 1000 {
			device = fmt.Sprintf("site/%d/%d/", i/100, i%100)
		}
		index.Set(match.MustParse(device+[]string{"+/state", "#"}[i%2]), i)
		topics[i] = device + "door/state"
	}
	seeded().Shuffle(n, func(i, j int) { topics[i], topics[j] = topics[j], topics[i] })
	return index, strings.Split(strings.Join(topics, "\n"), "\n")
}

func TestIndexLookupDoesNotAllocate(t *testing.T) {
	index, topics := deviceIndex(1000)
	found := make([]int, 0, 1)
	allocs := testing.AllocsPerRun(10, func() {
		for _, topic := range topics {
			found = index.AppendMatches(found[:0], topic)
		}
	})
	if allocs != 0 || len(found) != 1 {
		t.Errorf("%v allocations, %d matches", allocs, len(found))
	}
}

// BenchmarkIndex visits every filter in turn, so the large index gets no help
// from the processor's caches.
func BenchmarkIndex(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			index, topics := deviceIndex(n)
			found := make([]int, 0, 1)
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				found = index.AppendMatches(found[:0], topics[i%n])
				if len(found) != 1 {
					b.Fatalf("%d matches", len(found))
				}
			}
		})
	}
}

func BenchmarkCheckAndMatch(b *testing.B) {
	f := match.MustParse("factory/+/line/+/temperature")
	const topic = "factory/berlin/line/17/temperature"
	for b.Loop() {
		if match.CheckTopic(topic) != nil || !f.Match(topic) {
			b.Fatal("no match")
		}
	}
}

// BenchmarkWideLevel has all of its filters differ on one level.
func BenchmarkWideLevel(b *testing.B) {
	for _, n := range []int{10_000, 100_000, 1_000_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			index, topics := &match.Index[int]{}, make([]string, n)
			for i, device := range seeded().Perm(n) {
				index.Set(match.MustParse(fmt.Sprint("device/", i)), i)
				topics[i] = fmt.Sprint("device/", device)
			}
			found := make([]int, 0, 1)
			for i := 0; b.Loop(); i++ {
				found = index.AppendMatches(found[:0], topics[i%n])
				if len(found) != 1 {
					b.Fatalf("%d matches", len(found))
				}
			}
		})
	}
}
