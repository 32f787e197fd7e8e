//go:build unix

package cmd_test

import (
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

func (q *queue) addWhole(payload string, flags ...string) {
	q.t.Helper()
	run(q.t, payload, append([]string{"mq", "pub", "-q", "1", "-s", "jobs"}, q.at(flags...)...)...)
}

// bytesReadAfterKill kills a worker once its job has started, and returns how much input the job
// then reads. The reader is outside the job's process group, as that of docker run or ssh is, so it outlives mq.
func bytesReadAfterKill(t *testing.T, flags string, publish func(*queue)) (size int) {
	t.Helper()
	testpeer.Program(t, "setsid", "util-linux")
	q := newQueue(t, startServe(t))
	r, w := pipe(t)
	command := exec.Command("mq", q.workArgs("jobs -h 127.0.0.1 "+flags, "sh", "-c",
		`setsid sh -c 'echo started >&2; read -r _ <"$0"; exec wc -c 2>&-' "$0"; :`, q.fifo.Name())[1:]...)
	command.Stdout = w
	p := testpeer.Start(t, command)
	w.Close()
	await(t, &p.Stderr, "^ready", 1)
	publish(q)
	await(t, &p.Stderr, "^started", 1)
	p.Signal(syscall.SIGKILL)
	await(t, q.log, "msg=disconnected", 2) // the publisher, and mq work
	q.release()
	if _, err := fmt.Fscan(r, &size); err != nil {
		t.Fatal(err)
	}
	return size
}

func TestWorkJobSeesAllOfItsPayloadWhenMQIsKilled(t *testing.T) {
	t.Parallel()
	for _, size := range []int{4096, 4097, 1 << 16, 1<<16 + 1, 1 << 20, 1<<20 + 1} {
		got := bytesReadAfterKill(t, "", func(q *queue) { q.addWhole(strings.Repeat("x", size)) })
		if got != size {
			t.Errorf("the job read %d bytes of %d", got, size)
		}
	}
}

func TestWorkJobGetsAPipeOnLinux(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux can grow a pipe")
	}
	q := newQueue(t, startServe(t))
	p := q.work("jobs -h 127.0.0.1 -C 1", "sh", "-c", "test -p /dev/stdin && wc -c")
	q.addWhole(strings.Repeat("x", 200_000))
	wantExit(t, p, 0)
	await(t, &p.Stdout, "^200000$", 1)
}

func TestWorkDeadLetterNearThePacketLimit(t *testing.T) {
	t.Parallel()
	// Such a job has 20 bytes besides its payload, and so has a dead letter with no note.
	for room, want := range map[int]struct{ omitted, notes string }{
		100: {"", "k:v mq-topic:jobs mq-error:exit status 1 mq-attempts:1"},
		58:  {"mq-error", "k:v mq-topic:jobs mq-attempts:1 mq-omitted:mq-error"},
		40:  {"mq-error", "k:v mq-topic:jobs mq-attempts:1"},
		20:  {"mq-error, mq-attempts", "k:v mq-topic:jobs"},
		1:   {"mq-error, mq-attempts, mq-topic", "k:v"},
	} {
		inParallel(t, fmt.Sprint(room), func(t *testing.T) {
			q := newQueue(t, startServe(t, "--max-packet-size", "1000"))
			deadLetters := startAt(t, q.port, "sub -q 1 -C 1 -F %l,%P dead")
			await(t, q.log, q.subscribed, 1)
			p := q.work("jobs -h 127.0.0.1 -C 1 --dead-letter dead", "false")
			size := 1000 - 20 - room
			q.addWhole(strings.Repeat("x", size), "-D", "publish", "user-property", "k", "v")
			wantExit(t, p, 0)
			says := `went to "dead"`
			if want.omitted != "" {
				says += ", without what did not fit (" + want.omitted + ")"
			}
			await(t, &p.Stderr, regexp.QuoteMeta(says)+"$", 1)
			await(t, &deadLetters.Stdout, fmt.Sprintf("^%d,%s$", size, want.notes), 1)
		})
	}
}

func TestWorkSaysHowToGetPastWhatCannotFit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		serve, flags, job string
		size, status      int
	}{
		"a longer topic":       {"--max-packet-size 1000", "--dead-letter a/much/longer/topic", "false", 980, 149},
		"an envelope":          {"--max-packet-size 1000", "--dead-letter dead -V 311", "false", 980, 1},
		"an unannounced limit": {"--like aws --max-qos 2", "--keep-going", "sed p", 100_000, 149},
	} {
		inParallel(t, name, func(t *testing.T) {
			q := newQueue(t, startServe(t, strings.Fields(test.serve)...))
			p := q.work("jobs -h 127.0.0.1 -c -i w "+test.flags, strings.Fields(test.job)...)
			payload := strings.Repeat("x", test.size)
			q.addWhole(payload, "-D", "publish", "response-topic", "r")
			wantExit(t, p, test.status)
			advice := await(t, &p.Stderr, "takes it off the queue: (mq sub .*)$", 1)[1]
			if saved := run(t, "", "sh", "-c", advice+" -h 127.0.0.1 -p "+q.port); !strings.Contains(saved, payload) {
				t.Errorf("%s printed %.200q", advice, saved)
			}
			wantJobs(t, q.remaining("-h 127.0.0.1 -c -i w jobs"))
		})
	}
}

func TestWorkGoesOnAfterWhatDoesNotFit(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ flags, job, says string }{
		"a response":  {"", "sed p", `packet too large.*went to "dead"`},
		"an envelope": {"-V 311", "false", `went to "dead", without what did not fit \(the JSON envelope\)`},
	} {
		inParallel(t, name, func(t *testing.T) {
			q := newQueue(t, startServe(t, "--max-packet-size", "1000"))
			deadLetters := startAt(t, q.port, "sub -q 1 -C 1 -F %l dead")
			await(t, q.log, q.subscribed, 1)
			p := q.work("jobs -h 127.0.0.1 -C 1 --dead-letter dead "+test.flags, strings.Fields(test.job)...)
			q.addWhole(strings.Repeat("x", 980), "-D", "publish", "response-topic", "r")
			wantExit(t, p, 0)
			await(t, &p.Stderr, test.says, 1)
			await(t, &deadLetters.Stdout, "^980$", 1)
		})
	}
}
