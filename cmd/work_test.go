//go:build unix

package cmd_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

const jobGroup = "$share/g/jobs"

// A queue is a broker with the topic "jobs", and a job for its workers. The job
// prints "start PAYLOAD" and "done PAYLOAD". In between, a payload that starts
// with "slow" waits to be released, and one that ends in "bad" fails.
type queue struct {
	*broker
	t    *testing.T
	fifo *os.File // A slow job waits for a line on this.
}

const blockingJob = `job=$(cat); echo "start $job"
case $job in slow*) read -r _ <"$0" ;; esac
case $job in *bad) exit 3 ;; esac
echo "done $job"`

func newQueue(t *testing.T, b *broker) *queue {
	t.Helper()
	path := filepath.Join(t.TempDir(), "fifo")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	fifo, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { fifo.Close() })
	return &queue{b, t, fifo}
}

// onBothBrokers runs a test against mq serve and against mosquitto.
func onBothBrokers(t *testing.T, name string, test func(*testing.T, *queue)) {
	for brokerName, startBroker := range bothBrokers {
		t.Run(brokerName+" "+name, func(t *testing.T) {
			t.Parallel()
			test(t, newQueue(t, startBroker(t)))
		})
	}
}

func (q *queue) workArgs(flags string, command ...string) []string {
	if command == nil {
		command = []string{"sh", "-c", blockingJob, q.fifo.Name()}
	}
	return slices.Concat([]string{"mq", "work", "-p", q.port, "--on-ready", "echo ready"}, strings.Fields(flags),
		[]string{"--"}, command)
}

// work starts a worker, and waits until it has subscribed.
func (q *queue) work(flags string, command ...string) *testpeer.Process {
	q.t.Helper()
	p := start(q.t, q.workArgs(flags, command...)...)
	await(q.t, &p.Stderr, "^ready$", 1)
	return p
}

func (q *queue) add(payloads ...string) {
	q.t.Helper()
	run(q.t, strings.Join(payloads, "\n"), "mq", "pub", "-p", q.port, "-q", "2", "-l", "jobs")
}

func (q *queue) release() { fmt.Fprintln(q.fifo) }

// remaining returns what the broker still has for a session, up to a marker.
func (q *queue) remaining(flags string) []string {
	q.t.Helper()
	q.add("end")
	sub := start(q.t, strings.Fields("mq sub -q 1 -p "+q.port+" "+flags)...)
	await(q.t, &sub.Stdout, "^end$", 1)
	got := strings.Fields(sub.Stdout.String())
	return got[:len(got)-1]
}

func numbered(from, to int) (jobs []string) {
	for i := from; i <= to; i++ {
		jobs = append(jobs, strconv.Itoa(i))
	}
	return jobs
}

func jobsThat(verb string, workers ...*testpeer.Process) (jobs []string) {
	for _, p := range workers {
		for line := range strings.Lines(p.Stdout.String()) {
			if job, found := strings.CutPrefix(line, verb+" "); found {
				jobs = append(jobs, strings.TrimSpace(job))
			}
		}
	}
	return jobs
}

func wantJobs(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the jobs are %q, want %q", got, want)
	}
}

func TestWorkSlowJobIdlesNoOtherSlot(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work(jobGroup + " --jobs 2 -C 31 -i w")
	await(t, q.log, `msg=subscribed client=w-slot2 `, 1)
	q.add(append([]string{"slow"}, numbered(1, 30)...)...)
	await(t, &p.Stdout, `^done \d`, 30)
	q.release()
	wantExit(t, p, 0)
	wantJobs(t, jobsThat("done", p), append(numbered(1, 30), "slow")...)
}

func TestWorkSaysHowManyFinishedJobsWillRunAgain(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work("jobs -c -i w --jobs 2")
	q.add("slowbad", "1", "2", "3")
	await(t, &p.Stdout, "^done 3", 1)
	q.release()
	wantExit(t, p, 1)
	await(t, &p.Stderr, "3 finished jobs will run again", 1)
	wantJobs(t, q.remaining("-c -i w jobs"), "slowbad", "1", "2", "3")
}

func TestWorkTellsOfASessionsOlderSubscription(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	for _, c := range []struct {
		filter   string
		warnings int
	}{{jobGroup, 0}, {"other", 1}} {
		p := q.work(c.filter + " -c -i w -C 2")
		q.add("1", "2")
		wantExit(t, p, 0)
		if got := strings.Count(p.Stderr.String(), `"jobs" is outside the filter`); got != c.warnings {
			t.Errorf("on %s it says:\n%s", c.filter, &p.Stderr)
		}
	}
	q.add("queued")
	run(t, "", "mq", "sub", "-p", q.port, "-E", "-c", "-i", "w", "-U", "other") // as the warning advises
	wantJobs(t, q.remaining("-c -i w "+jobGroup), "queued")
}

func TestWorkKilledWorkersJobGoesToAnother(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5", "311"} {
		q := newQueue(t, startServe(t))
		first := q.work(jobGroup + " -V " + version)
		q.add("slow", "1", "2")
		await(t, &first.Stdout, "start slow", 1)
		second := q.work(jobGroup + " -C 3")
		first.Kill()
		q.release()
		wantExit(t, second, 0)
		wantJobs(t, jobsThat("done", first, second), "slow", "1", "2")
	}
}

// Mosquitto gives each slot its messages at once, and passes nothing on.
func TestWorkSlotsResumeTheirSessions(t *testing.T) {
	t.Parallel()
	for _, more := range []string{"-V 5", "-V 311", "-V 31", "-q 2"} {
		onBothBrokers(t, more, func(t *testing.T, q *queue) {
			flags := jobGroup + " -c -i w --jobs 3 " + more
			first := q.work(flags)
			q.add("slow1", "slow2", "slow3")
			await(t, &first.Stdout, "start slow", 3)
			first.Kill()
			q.add(numbered(1, 30)...)
			for range 3 {
				q.release()
			}
			second := q.work(flags + " -C 10")
			wantExit(t, second, 0)
			third := q.work(flags + " -C 23")
			wantExit(t, third, 0)
			wantJobs(t, jobsThat("start", second, third), append(numbered(1, 30), "slow1", "slow2", "slow3")...)
		})
	}
}

func TestWorkCountLeavesTheRestWithTheGroup(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags string
		count int
	}{{"--jobs 4", 1}, {"--jobs 4", 11}, {"--jobs 4 -q 2", 3}, {"--jobs 4 -q 2", 11}, {"--jobs 4 -V 311", 11}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, startServe(t))
			keeper := "-c -i keeper " + jobGroup
			run(t, "", strings.Fields("mq sub -E -q 2 -p "+q.port+" "+keeper)...)
			q.add(numbered(1, 20)...)
			p := q.work(fmt.Sprint(jobGroup, " ", c.flags, " -C ", c.count))
			wantExit(t, p, 0)
			if len(jobsThat("start", p)) != c.count {
				t.Errorf("it ran:\n%s", &p.Stdout)
			}
			wantJobs(t, append(jobsThat("done", p), q.remaining(keeper)...), numbered(1, 20)...)
		})
	}
}

// The slot with the slow job has no claim left when it ends, yet mosquitto has
// given it half of the messages.
func TestWorkRunsWhatABrokerGaveASlotEarly(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startMosquitto(t))
	p := q.work(jobGroup + " --jobs 2 -C 20")
	q.add(append([]string{"slow"}, numbered(1, 19)...)...)
	await(t, &p.Stdout, `^done \d`, 10)
	q.release()
	wantExit(t, p, 0)
	wantJobs(t, jobsThat("done", p), append(numbered(1, 19), "slow")...)
}

func TestWorkRunsAheadByABound(t *testing.T) {
	t.Parallel()
	for flags, bound := range map[string]int{"-V 5": 16, "-V 311": 16, "-q 2": 16, "-D connect receive-maximum 3": 3} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			p := q.work("jobs -c -i w --jobs 2 " + flags)
			all := append([]string{"slow"}, numbered(1, 30)...)
			q.add(all...)
			await(t, &p.Stdout, "start slow", 1)
			await(t, &p.Stdout, "^done", bound-1)
			q.add("31") // This gives the worker time to go past the bound, if it would.
			p.Kill()
			wantJobs(t, jobsThat("start", p), all[:bound]...)
			// Nothing was acknowledged past the slow job.
			wantJobs(t, q.remaining("-c -i w -q 2 jobs"), append(all, "31")...)
		})
	}
}

func TestWorkCountOnAPlainFilter(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-V 5", "-V 311", "-q 2"} {
		onBothBrokers(t, flags, func(t *testing.T, q *queue) {
			p := q.work("jobs -c -i w --jobs 4 -C 7 " + flags)
			q.add(numbered(1, 12)...)
			wantExit(t, p, 0)
			wantJobs(t, jobsThat("start", p), numbered(1, 7)...)
			wantJobs(t, q.remaining("-c -i w -q 2 jobs"), numbered(8, 12)...)
		})
	}
}

func TestWorkFailureLetsTheOthersFinish(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work(jobGroup + " -c -i w --jobs 2")
	q.add("slow")
	await(t, &p.Stdout, "start slow", 1)
	q.add("bad", "1")
	await(t, q.log, "msg=disconnected client=w", 1)
	q.release()
	wantExit(t, p, 1)
	wantJobs(t, jobsThat("start", p), "slow", "bad")
	wantJobs(t, q.remaining("-c -i w "+jobGroup), "bad", "1")
}

func TestWorkJobOutlastsTheKeepAlive(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work(jobGroup + " -c -i w -k 2 -C 1 -d")
	q.add("slow")
	await(t, &p.Stdout, "(?s)start slow.*PINGRESP.*PINGRESP", 1)
	q.release()
	wantExit(t, p, 0)
	if p.Stderr.String() != "ready\n" {
		t.Errorf("stderr: %s", &p.Stderr)
	}
	await(t, &p.Stdout, "(?s)Client w received PUBLISH.*done slow\nClient w sending PUBACK", 1)
}

// The new broker gives its first message the packet identifier of the old job's.
func TestWorkSendsNoStaleAcknowledgement(t *testing.T) {
	t.Parallel()
	for _, filter := range []string{"jobs", jobGroup} {
		q := newQueue(t, startServe(t))
		p := q.work(filter + " -c -i w -C 1")
		q.add("slow1")
		await(t, &p.Stdout, "start slow1", 1)
		q.stop()
		q.broker = startServe(t, "-p", q.port)
		await(t, &p.Stderr, "no longer has the session", 1)
		q.add("slow2")
		q.release()
		await(t, &p.Stdout, "start slow2", 1) // the first does not count
		await(t, &p.Stderr, "outlasted its connection", 1)
		p.Kill()
		wantJobs(t, q.remaining("-c -i w "+filter), "slow2")
	}
}

func TestWorkRejoinsItsGroupForAJobThatDidNotCount(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work(jobGroup + " -C 1 -d")
	q.add("slow")
	await(t, &p.Stdout, "received UNSUBACK", 1)
	q.stop()
	q.broker = startServe(t, "-p", q.port)
	await(t, &p.Stderr, "reconnected", 1)
	q.release()
	await(t, q.log, q.subscribed, 1)
	q.add("1")
	wantExit(t, p, 0)
	wantJobs(t, jobsThat("done", p), "slow", "1")
}

func TestWorkSaysWhatAnOutageLost(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"jobs":                      "during the outage were missed",
		jobGroup:                    "its backlog is lost",
		jobGroup + " -c -i w":       "no longer has the session",
		jobGroup + " -c -i w -V 31": "does not say whether",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, startServe(t))
			p := q.work(flags + " --jobs 2")
			q.stop()
			startServe(t, "-p", q.port)
			await(t, &p.Stderr, want, 1)
		})
	}
}

func TestWorkEndsWhenItsIDIsTaken(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work(jobGroup + " -i w --jobs 2")
	q.work(jobGroup + " -i w")
	wantExit(t, p, 142)
}

// More has arrived than the client reads ahead, and the verdict is behind it.
func TestWorkFindsAVerdictBehindLargeMessages(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startMosquitto(t))
	p := q.work("jobs -C 8 --dead-letter dead", "sh", "-c", `[ "$(head -c 4)" != slow ] || { read -r _ <"$0"; exit 1; }`,
		q.fifo.Name())
	q.add("slow")
	run(t, strings.Repeat("x", 6<<20), "mq", "pub", "-p", q.port, "-q", "1", "--repeat", "7", "-s", "jobs")
	q.release()
	wantExit(t, p, 0)
}
