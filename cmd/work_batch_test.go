//go:build unix

package cmd_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// blockingBatch is blockingJob for a batch. It prints "start A,B,C", and then "done A" and so on.
const blockingBatch = `batch=$(paste -s -d , -); echo "start $batch"
case $batch in *slow*) read -r _ <"$0" ;; esac
case $batch in *bad*) exit 3 ;; esac
echo "$batch" | tr , '\n' | sed 's/^/done /'`

// workInBatches starts a worker whose part batches never start of their own accord, unless the flags say so.
func (q *queue) workInBatches(flags string) *testpeer.Process {
	q.t.Helper()
	return q.work("-F %p --batch-wait 1h "+flags, "sh", "-c", blockingBatch, q.fifo.Name())
}

func wantBatches(t *testing.T, p *testpeer.Process, want ...string) {
	t.Helper()
	if got := jobsThat("start", p); !slices.Equal(got, want) {
		t.Errorf("the batches are %q, want %q; stderr:\n%s", got, want, &p.Stderr)
	}
}

func wantWindowNotices(t *testing.T, p *testpeer.Process, want int) {
	t.Helper()
	if got := strings.Count(p.Stderr.String(), "window limits"); got != want {
		t.Errorf("it blames the window %d times, want %d:\n%s", got, want, &p.Stderr)
	}
}

func TestBatchCountsMessagesAndLeavesTheRest(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"jobs", "jobs -V 311", "jobs -q 2", jobGroup, jobGroup + " -V 31"} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			p := q.workInBatches(flags + " -c -i w --batch 3 -C 7")
			q.add(numbered(1, 12)...)
			wantExit(t, p, 0)
			wantBatches(t, p, "1,2,3", "4,5,6", "7")
			wantJobs(t, q.remaining("-c -i w -q 2 "+strings.Fields(flags)[0]), numbered(8, 12)...)
		})
	}
}

func TestBatchCountIsExactOverSlots(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-C 1", "-C 23", "-C 60", "-C 23 -V 311"} {
		inParallel(t, flags, func(t *testing.T) {
			q := newQueue(t, startServe(t))
			run(t, "", "mq", "sub", "-p", q.port, "-E", "-q", "1", "-c", "-i", "w", jobGroup)
			q.add(numbered(1, 60)...)
			p := q.workInBatches(jobGroup + " --jobs 4 --batch 7 " + flags)
			wantExit(t, p, 0)
			if got := fmt.Sprint(len(jobsThat("done", p))); got != strings.Fields(flags)[1] {
				t.Errorf("it ran %s messages:\n%s", got, &p.Stdout)
			}
			wantJobs(t, append(jobsThat("done", p), q.remaining("-c -i w "+jobGroup)...), numbered(1, 60)...)
		})
	}
}

func TestBatchGathersWhileAnotherRunsAndADrainRunsIt(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"jobs", jobGroup} {
		onBothBrokers(t, filter, func(t *testing.T, q *queue) {
			// %J warns of each payload that is not JSON, which shows that the message has been taken.
			p := q.work(filter+" -c -i w --batch 3 --batch-wait 1h -F %p%J", "sh", "-c",
				`cut -d { -f 1 | sh -c "$1" "$0"`, q.fifo.Name(), blockingBatch)
			q.add("slow", "1", "2", "3", "last")
			await(t, &p.Stdout, "start slow", 1)
			await(t, &p.Stderr, "is not JSON", 2)
			p.Signal(syscall.SIGTERM)
			await(t, &p.Stderr, "letting the running jobs finish", 1)
			q.release()
			wantExit(t, p, 0)
			wantBatches(t, p, "slow,1,2", "3,last")
			wantJobs(t, q.remaining("-c -i w "+filter))
		})
	}
}

func TestBatchThatIsStoppedIsNotAcknowledged(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.workInBatches("jobs -c -i w --batch 2")
	q.add("1", "2", "slow", "3", "4")
	await(t, &p.Stdout, "start slow", 1)
	p.Signal(syscall.SIGTERM)
	await(t, &p.Stderr, "letting the running jobs finish", 1)
	p.Signal(syscall.SIGTERM)
	wantExit(t, p, 143)
	wantBatches(t, p, "1,2", "slow,3")
	wantJobs(t, q.remaining("-c -i w jobs"), "slow", "3", "4")
}

func TestBatchFailureAcknowledgesNoneAndStartsNoOther(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.workInBatches("jobs -c -i w --batch 2 --retries 1")
	q.add("1", "2", "3", "bad", "4", "5")
	wantFailure(t, p, "the batch of 2 messages failed 2 times: exit status 3; its messages are not acknowledged")
	wantBatches(t, p, "1,2", "3,bad", "3,bad")
	wantJobs(t, q.remaining("-c -i w jobs"), "3", "bad", "4", "5")
}

func TestBatchHalvingFindsThePoison(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"jobs", jobGroup + " -q 2"} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			letters := startAt(t, q.port, "sub -q 1 -C 2 -F %p,%P dead")
			await(t, q.log, q.subscribed, 1)
			p := q.workInBatches(flags + " -c -i w --batch 7 -C 7 --retries 1 --dead-letter dead")
			q.add("1", "bad", "3", "4", "5", "6", "bad7")
			wantExit(t, p, 0)
			all := "1,bad,3,4,5,6,bad7"
			wantBatches(t, p, all, all, "1,bad,3,4", "1,bad", "1", "bad", "bad", "3,4", "5,6,bad7", "5,6", "bad7", "bad7")
			wantExit(t, letters, 0)
			const notes = ",mq-topic:jobs mq-error:exit status 3 mq-attempts:2\n"
			wantStdout(t, letters, "bad"+notes+"bad7"+notes)
			wantJobs(t, q.remaining("-c -i w -q 2 "+strings.Fields(flags)[0]))
		})
	}
}

func TestBatchDrainEndsHalvingAndAcknowledgesWhatIsDone(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.workInBatches("jobs -c -i w --batch 4 --keep-going")
	q.add("slow", "1", "bad", "2")
	q.release()
	await(t, &p.Stdout, "^start slow,1$", 1)
	p.Signal(syscall.SIGTERM)
	await(t, &p.Stderr, "letting the running jobs finish", 1)
	q.release()
	wantExit(t, p, 143)
	wantBatches(t, p, "slow,1,bad,2", "slow,1")
	wantJobs(t, q.remaining("-c -i w jobs"), "bad", "2")
}

func TestBatchesOfAPlainFilterAreAcknowledgedInOrder(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.workInBatches("jobs -c -i w --batch 2 --jobs 2")
	all := append([]string{"slowbad"}, numbered(1, 11)...)
	q.add(all...)
	await(t, &p.Stdout, "^done 7$", 1)
	q.release()
	wantFailure(t, p, "6 finished messages will run again")
	wantJobs(t, jobsThat("done", p), numbered(2, 7)...)
	wantJobs(t, q.remaining("-c -i w jobs"), all...)
}

func TestBatchThatIsSlowIdlesNoOtherSlot(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.workInBatches(jobGroup + " --batch 5 --jobs 2 -C 101")
	q.add(append([]string{"slow"}, numbered(1, 100)...)...)
	await(t, &p.Stdout, `^done \d`, 91) // the slow slot holds two batches
	q.release()
	wantExit(t, p, 0)
	wantJobs(t, jobsThat("done", p), append(numbered(1, 100), "slow")...)
}

func TestBatchThatOutlastsItsConnectionDoesNotCount(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"jobs", jobGroup} {
		inParallel(t, filter, func(t *testing.T) {
			dir := t.TempDir()
			q := newQueue(t, startServe(t, "--data-dir", dir))
			p := q.workInBatches(filter + " -c -i w --batch 3 -C 3")
			q.add("slow", "1", "2")
			await(t, &p.Stdout, "start slow", 1)
			q.stop()
			q.broker = startServe(t, "-p", q.port, "--data-dir", dir)
			await(t, &p.Stderr, "reconnected", 1)
			q.release()
			q.release()
			wantExit(t, p, 0)
			await(t, &p.Stderr, "a batch outlasted its connection, so 3 messages are not acknowledged", 1)
			wantBatches(t, p, "slow,1,2", "slow,1,2")
			wantJobs(t, q.remaining("-c -i w "+filter))
		})
	}
}

// In each case, to sit out --batch-wait for every window would take longer than the test waits.
func TestBatchDoesNotWaitForWhatAWindowHoldsBack(t *testing.T) {
	t.Parallel()
	var varied []string
	for i := range 3000 {
		varied = append(varied, fmt.Sprintf("%0*d", 4+i*i%997, i))
	}
	for name, c := range map[string]struct {
		start         func(testing.TB, ...string) *broker
		config        []string
		filter, flags string
		payloads      []string
		says          string
	}{
		"a group on MQTT 3":   {startServe, nil, jobGroup, "-V 311", numbered(1, 6400), "at 64 messages.*MQTT 5"},
		"a session on MQTT 3": {startServe, nil, "jobs", "-V 31", numbered(1, 40_000), "at 1024 messages"},
		"mosquitto":           {startMosquitto, nil, "jobs", "-V 311", numbered(1, 2000), `at \d+ messages.*max_inflight_messages`},
		"bytes":               {startServe, []string{"--max-queue-bytes", "16KiB"}, jobGroup, "", varied, "--max-queue-bytes"},
	} {
		inParallel(t, name, func(t *testing.T) {
			q := newQueue(t, c.start(t, c.config...))
			p := q.work(fmt.Sprint(c.filter, " -c -i w -F %p --batch 50000 --batch-wait 2s -C ", len(c.payloads), " ", c.flags), "cat")
			input := strings.Join(c.payloads, "\n") + "\n"
			run(t, input, "mq", "pub", "-p", q.port, "-q", "1", "-l", "jobs")
			wantExit(t, p, 0)
			wantStdout(t, p, input)
			await(t, &p.Stderr, "window limits.*"+c.says, 1)
			wantWindowNotices(t, p, 1)
		})
	}
}

// This broker keeps exactly to a window that mq has never heard of.
func TestBatchFindsAnyWindow(t *testing.T) {
	t.Parallel()
	for _, window := range []int{1, 7} {
		inParallel(t, fmt.Sprint(window), func(t *testing.T) {
			sent := 0
			next := func() wire.Packet {
				sent++
				return &wire.Publish{Topic: "jobs", QoS: 1, PacketID: uint16(sent), Payload: []byte("x")}
			}
			port := startScripted(t, func(packet wire.Packet) wire.Packet {
				switch p := packet.(type) {
				case *wire.Subscribe:
					first := burst{&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}}}
					for range window {
						first = append(first, next())
					}
					return first
				case *wire.Ack:
					return next()
				}
				return nil
			})
			p := startAt(t, port, fmt.Sprint("work jobs --batch 50 -C ", 100*window, " -- sh -c"), "echo $MQ_BATCH_SIZE")
			wantExit(t, p, 0)
			wantStdout(t, p, strings.Repeat(fmt.Sprintln(window), 100))
			await(t, &p.Stderr, fmt.Sprintf("window limits.* at %d message", window), 1)
		})
	}
}

// Only a lower bound on time is checked, which no load on the machine can break.
func TestBatchOfATrickleWaitsAndBlamesNoWindow(t *testing.T) {
	t.Parallel()
	const wait = 400 * time.Millisecond
	for _, flags := range []string{"-V 5", "-V 311"} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			p := q.workInBatches(fmt.Sprint("jobs --batch 100 --batch-wait ", wait, " ", flags))
			_, input := startPiped(t, "mq", "pub", "-p", q.port, "-q", "1", "-l", "jobs")
			// Each message follows the end of the batch before, as one that a window had held back would.
			for n := 1; n <= 6; n++ {
				sent := time.Now()
				fmt.Fprintln(input, n)
				await(t, &p.Stdout, "^done", n)
				if took := time.Since(sent); took < wait {
					t.Errorf("message %d was run after %v", n, took)
				}
			}
			wantWindowNotices(t, p, 0)
		})
	}
}

func TestBatchKeepsToItsBytes(t *testing.T) {
	t.Parallel()
	// A message counts with its line or with its own size, whichever is larger.
	for format, want := range map[string]string{"%p": "3 1 1 2", "%l": "3 1 1 2", "%x": "1 1 1 1 1 1 1"} {
		inParallel(t, format, func(t *testing.T) {
			q := newQueue(t, startServe(t))
			p := q.work("jobs -C 7 --batch 100 --batch-wait 1h --batch-bytes 1000 -F "+format, "sh", "-c", "echo $MQ_BATCH_SIZE")
			small := strings.Repeat("x", 300)
			q.add(small, small, small, small, strings.Repeat("x", 5000), small, small)
			wantExit(t, p, 0)
			wantStdout(t, p, strings.ReplaceAll(want, " ", "\n")+"\n")
		})
	}
}

func TestBatchIsWholeWhenMQIsKilled(t *testing.T) {
	t.Parallel()
	got := bytesReadAfterKill(t, "--batch 3000 --batch-wait 1h -F %p", func(q *queue) {
		q.add(slices.Repeat([]string{strings.Repeat("x", 999)}, 3000)...)
	})
	if got != 3_000_000 {
		t.Errorf("the job read %d bytes of 3,000,000", got)
	}
}
