// Package simulation tests the broker's promise from outside, with random clients on a fake clock.
//
// A seed gives a scenario (scenario_test.go). One goroutine runs it (driver_test.go): each client in
// turn reads, acknowledges and publishes raw packets. What the clients see and what the broker
// logs make a history (history_test.go). Afterwards the ledger (ledger_test.go) accounts for every
// copy of every message, and conduct_test.go judges each refusal, disconnection and wait.
//
//	go test ./internal/broker/simulation -long 5m    # new seeds for five minutes
//	go test ./internal/broker/simulation -seed 17    # one seed, with its whole trace under -v
//
// A seed fixes what the clients do. It does not fix the order of the broker's goroutines within
// one instant, so a failure can need -count to show again.
package simulation

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

var (
	onlySeed = flag.Uint64("seed", 0, "run only this seed")
	long     = flag.Duration("long", 0, "run random seeds for this long")
)

// runSeeds calls run for each seed of this run. A quick one takes so many, and more for as long as one of
// the wanted situations has not been met. The race detector is so slow that it gets only a few.
func runSeeds(t *testing.T, quick uint64, wanted []situation, run func(seed uint64, met situations)) {
	t.Parallel()
	met, first, until := situations{}, uint64(1), time.Now().Add(*long)
	goesOn := func(done uint64) bool { return done < quick || done < 10*quick && len(met.lacks(wanted)) > 0 }
	switch {
	case *onlySeed != 0:
		first, wanted = *onlySeed, nil
		goesOn = func(done uint64) bool { return done == 0 }
	case *long > 0:
		first = 1 + rand.Uint64N(1e9)
		goesOn = func(uint64) bool { return time.Now().Before(until) }
	case detectsRaces():
		quick, wanted = quick/5, nil
	}
	var done uint64
	for ; goesOn(done) && !t.Failed(); done++ {
		run(first+done, met)
	}
	if t.Failed() {
		return
	}
	t.Logf("%d seeds from %d:%v", done, first, met)
	if lacking := met.lacks(wanted); len(lacking) > 0 {
		t.Errorf("these never happened: %q", lacking)
	}
}

func detectsRaces() bool {
	info, found := debug.ReadBuildInfo()
	return found && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// simulate runs a scenario, and fails the test if the broker broke a rule.
func simulate(t *testing.T, s scenario, met situations) *history {
	t.Helper()
	h := newHistory(s, met)
	synctest.Test(t, func(t *testing.T) { newDriver(t, h).run() })
	if h.lacksLogLines {
		met[incompleteLog]++
		return h
	}
	if len(h.faults) == 0 {
		l := newLedger(h)
		l.audit()
		l.judgeConduct()
	}
	if len(h.faults) > 0 {
		t.Errorf("%s\nTo replay: go test ./internal/broker/simulation -run '^%s$' -seed %d", h.describeFaults(), t.Name(), s.seed)
	}
	if *onlySeed != 0 && testing.Verbose() {
		t.Logf("%v\n%s", s, formatTrace(h.trace))
	}
	return h
}

func TestPromise(t *testing.T) {
	runSeeds(t, 30, promiseSituations, func(seed uint64, met situations) { simulate(t, newScenario(seed), met) })
}

func TestWatchingChangesNoVerdict(t *testing.T) {
	runSeeds(t, 15, watchingSituations, func(seed uint64, met situations) {
		s := newRepeatableScenario(seed)
		watched, unwatched := simulate(t, s, met), simulate(t, s.withoutWatchers(), situations{})
		if difference := compareVerdicts(watched, unwatched); difference != "" {
			t.Errorf("%s\n%v\nTo replay: go test ./internal/broker/simulation -run '^%s$' -seed %d", difference, s, t.Name(), seed)
		}
	})
}

// compareVerdicts describes the first publish that fared differently, or returns "".
func compareVerdicts(watched, unwatched *history) string {
	for i := range min(len(watched.messages), len(unwatched.messages)) {
		with, without := watched.messages[i], unwatched.messages[i]
		if with.String() != without.String() || with.acceptedAt != without.acceptedAt {
			return fmt.Sprintf("with watchers, %v was %s; without, %v was %s", with, with.verdict(), without, without.verdict())
		}
	}
	if with, without := len(watched.messages), len(unwatched.messages); with != without {
		return fmt.Sprintf("%d messages were published with watchers, and %d without", with, without)
	}
	return ""
}
