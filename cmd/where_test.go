//go:build unix

package cmd_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

func wantGroupNotices(t *testing.T, p *testpeer.Process, want int) {
	t.Helper()
	if got := strings.Count(p.Stderr.String(), "no other member of the group"); got != want {
		t.Errorf("it warns of the group %d times, want %d:\n%s", got, want, &p.Stderr)
	}
}

func TestWhereInAGroupStopsAtItsCountAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	run(t, "", "mq", "sub", "-p", q.port, "-E", "-q", "1", "-c", "-i", "keeper", jobGroup)
	q.add(numbered(1, 205)...)
	p := startAt(t, q.port, "sub -q 1 -C 50 --where .%4==0", jobGroup)
	wantExit(t, p, 0)
	if got := strings.Fields(p.Stdout.String()); len(got) != 50 || got[49] != "200" {
		t.Errorf("it printed %q", got)
	}
	wantGroupNotices(t, p, 1)
	wantJobs(t, q.remaining("-c -i keeper "+jobGroup), numbered(201, 205)...)
}

func TestWorkAcknowledgesWhatWhereLeavesOut(t *testing.T) {
	t.Parallel()
	const batch = " -F %p --batch 2 --batch-wait 1h"
	for _, flags := range []string{"jobs", "jobs --jobs 3", "jobs" + batch, jobGroup, jobGroup + " -V 311", jobGroup + batch} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			p := q.work(flags+" -c -i w -C 4 --where .%100==0", "sh", "-c", blockingBatch, q.fifo.Name())
			q.add(numbered(1, 400)...)
			wantExit(t, p, 0)
			wantJobs(t, jobsThat("done", p), "100", "200", "300", "400")
			wantGroupNotices(t, p, strings.Count(flags, "$share"))
			wantWindowNotices(t, p, 0)
			wantJobs(t, q.remaining("-c -i w "+strings.Fields(flags)[0]))
		})
	}
}

func TestWhereKeepsEachSlotInItsGroupUntilTheCountIsMet(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--jobs 3", "--jobs 2 -F %p --batch 3 --batch-wait 10ms"} {
		inParallel(t, flags, func(t *testing.T) {
			q := newQueue(t, startServe(t))
			run(t, "", "mq", "sub", "-p", q.port, "-E", "-q", "1", "-c", "-i", "w", jobGroup)
			q.add(numbered(1, 200)...)
			p := q.work(jobGroup+" -C 5 --where .%40==0 "+flags, "sh", "-c", blockingBatch, q.fifo.Name())
			wantExit(t, p, 0)
			wantJobs(t, jobsThat("done", p), "40", "80", "120", "160", "200")
		})
	}
}

func TestWhereLeavesRoomForOtherJobsBehindASlowOne(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work(`jobs --jobs 2 -C 2 --where type=="string"or.==100`)
	q.add(append([]string{"slow"}, numbered(1, 100)...)...)
	await(t, &p.Stdout, "^done 100", 1)
	q.release()
	wantExit(t, p, 0)
}

func TestWhatWorkCannotJudgeIsAFailedJob(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--where .%2==0", "--decode json --where .%2==0 -F %p --batch 10 --batch-wait 10ms"} {
		inParallel(t, flags, func(t *testing.T) {
			q := newQueue(t, startServe(t))
			p := q.work("jobs -c -i w "+flags, "sh", "-c", blockingBatch, q.fifo.Name())
			q.add("1", "2", "3", "text", "5")
			wantFailure(t, p, `the job for "jobs" failed: (--where failed|cannot decode).*not acknowledged`)
			wantJobs(t, jobsThat("done", p), "2")
			wantJobs(t, q.remaining("-c -i w jobs"), "text", "5")
		})
	}
}

// This is the recipe that lists retained messages.
func TestIdleEndsAmidMessagesThatWhereLeavesOut(t *testing.T) {
	t.Parallel()
	onBothBrokers(t, "", func(t *testing.T, q *queue) {
		run(t, "", "mq", "pub", "-p", q.port, "-q", "1", "-r", "state", "kept")
		startAt(t, q.port, "pub busy live --repeat 60000 --repeat-delay 1ms")
		wantExit(t, startAt(t, q.port, "sub -C 1 busy"), 0)
		p := startAt(t, q.port, "sub -v --idle 0.3 --where $retain #")
		wantExit(t, p, 0)
		wantStdout(t, p, "state kept\n")
	})
}

// The match is behind a message that outlasts the silence, as it would be behind a backlog.
func TestExpectNoneJudgesAllThatWasSentInTime(t *testing.T) {
	t.Parallel()
	port := startScripted(t, func(p wire.Packet) wire.Packet {
		switch p := p.(type) {
		case *wire.Subscribe:
			return &wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{0}}
		case *wire.Ping:
			return burst{&wire.Publish{Topic: "t", Payload: []byte("1")}, &wire.Publish{Topic: "t", Payload: []byte("2")}, &wire.Ping{Type: wire.TypePingresp}}
		}
		return nil
	})
	p := startAt(t, port, "sub t --expect-none -W 10ms --where .==2")
	wantFailure(t, p, "--expect-none allows none")
	wantStdout(t, p, "2\n")
}

func TestExpectNoneSeesWhatTheBrokerHoldsBack(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{jobGroup + " --where .==900", "jobs -V 311 --where .==900", jobGroup + " -T jobs $share/g/last"} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			publish := "seq 899 | mq pub -q 1 -l jobs; mq pub -q 1 last 900; mq pub -q 1 jobs 900"
			p := startAt(t, q.port, "sub -q 1 --expect-none -W 1ms "+flags, "--on-ready", publish)
			wantFailure(t, p, "--expect-none allows none")
			wantStdout(t, p, "900\n")
		})
	}
}

func TestASilenceAmidAnEndlessBacklogIsNotPassedOver(t *testing.T) {
	t.Parallel()
	for flags, status := range map[string]int{"--idle 10ms": 0, "--expect-none -W 10ms": 1} {
		inParallel(t, flags, func(t *testing.T) {
			next := &wire.Publish{Topic: "t", QoS: 1, PacketID: 1}
			owed := false
			port := startScripted(t, func(p wire.Packet) wire.Packet {
				switch p := p.(type) {
				case *wire.Subscribe:
					return burst{&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}}, next}
				case *wire.Ack:
					owed = true
				case *wire.Ping:
					answer := burst{&wire.Ping{Type: wire.TypePingresp}}
					if owed {
						owed = false
						return append(burst{next}, answer...)
					}
					return answer
				}
				return nil
			})
			p := startAt(t, port, "sub t -q 1 -D connect receive-maximum 1 --where false "+flags)
			wantExit(t, p, status)
			await(t, &p.Stderr, "the broker may be holding more back", 1)
		})
	}
}

func TestTreeSaysWhatWhereHadYetToJudge(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "-r", "--clients", "20", "t/{client}", "m")
	p := startAt(t, b.port, "tree -W 1 --where until(false;.)")
	wantExit(t, p, 0)
	await(t, &p.Stderr, "ended with 19 messages that --where had yet to judge", 1)
}

func TestAnExpressionThatRunsAwayIsStopped(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flag, runaway, report string
		status                int
	}{
		{"--where", "until(false; .)", `"t": --where was stopped: it ran for more than 2s`, 0},
		{"--where", `"x" * 1e6 | until(false; . + .)`, `"t": --where was stopped: it (took more than 256 MiB|ran for)`, 0},
		{"--select", "reduce range(300) as $i (0; [., .])", `"t": --select failed: its result cannot be written: it is nested`, 0},
		{"--where", "reduce range(60) as $i (0; [., .]) | . == .", `error: --where cannot be stopped in any other way`, 1},
	} {
		inParallel(t, c.runaway, func(t *testing.T) {
			expression := fmt.Sprintf("if . == 1 then %s else . end", c.runaway)
			p := startAt(t, startServe(t).port, "sub t -C 1", c.flag, expression, "--on-ready", "seq 2 | mq pub -l t")
			wantExit(t, p, c.status)
			await(t, &p.Stderr, c.report, 1)
			if c.status == 0 {
				wantStdout(t, p, "2\n")
			}
		})
	}
}
