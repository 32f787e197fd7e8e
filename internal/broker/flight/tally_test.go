package flight

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestTallyAgreesWithAList(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		var tally Tally
		var sent []Tick
		var now time.Duration
		for step := range 5000 {
			now += time.Duration(random.IntN(80)) * time.Millisecond
			addsInTen := 7 - 4*(step/500%2) // it fills and drains in turn
			if len(sent) == 0 || random.IntN(10) < addsInTen {
				sent = append(sent, TickAt(now))
				tally.Add(TickAt(now))
			} else {
				at := []int{0, len(sent) - 1, random.IntN(len(sent))}[random.IntN(3)]
				tally.Remove(sent[at])
				sent = slices.Delete(sent, at, at+1)
			}
			var age time.Duration
			if len(sent) > 0 {
				age = sent[0].Age(now)
			}
			if tally.Len() != len(sent) || tally.OldestAge(now) != age {
				t.Fatalf("seed %d, step %d: got %d and %v, want %d and %v", seed, step, tally.Len(), tally.OldestAge(now), len(sent), age)
			}
			if len(tally.cohorts) > 2*len(sent) {
				t.Fatalf("seed %d, step %d: %d cohorts for %d flights", seed, step, len(tally.cohorts), len(sent))
			}
		}
	}
}

func TestTallyDoesNotGrowBehindAStuckFlight(t *testing.T) {
	var tally Tally
	tally.Add(0)
	tally.Add(1)
	now := Tick(1)
	allocations := testing.AllocsPerRun(1, func() {
		for range 10_000 {
			now++
			tally.Add(now)
			tally.Remove(now - 1)
		}
	})
	if allocations != 0 {
		t.Errorf("got %v allocations, want none", allocations)
	}
}
