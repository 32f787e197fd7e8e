//go:build unix

package cmd_test

import (
	"bufio"
	"io"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

const draining = "a second signal stops them"

func TestWorkDrainsOnTheFirstSignal(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]int{"jobs": 0, jobGroup: 0, jobGroup + " -C 5": 143, jobGroup + " -C 2": 0} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, startServe(t))
			p := q.work(flags + " -c -i w --jobs 2")
			q.add("slow1", "slow2", "1", "2")
			await(t, &p.Stdout, "start slow", 2)
			p.Signal(syscall.SIGTERM)
			await(t, &p.Stderr, draining, 1)
			q.release()
			q.release()
			wantExit(t, p, want)
			wantJobs(t, jobsThat("done", p), "slow1", "slow2")
			wantJobs(t, q.remaining("-c -i w "+strings.Fields(flags)[0]), "1", "2")
		})
	}
}

// Mosquitto would otherwise go on giving the draining worker every other job.
func TestWorkLeavesItsGroupToDrain(t *testing.T) {
	t.Parallel()
	onBothBrokers(t, "", func(t *testing.T, q *queue) {
		old := q.work(jobGroup + " -d")
		q.add("slow")
		await(t, &old.Stdout, "start slow", 1)
		next := q.work(jobGroup + " -C 4")
		old.Signal(syscall.SIGTERM)
		await(t, &old.Stdout, "received UNSUBACK", 1)
		q.add(numbered(1, 4)...)
		wantExit(t, next, 0)
		q.release()
		wantExit(t, old, 0)
		wantJobs(t, jobsThat("done", old, next), "slow", "1", "2", "3", "4")
	})
}

func TestWorkStopsOnTheSecondSignal(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work("jobs -c -i w --keep-going")
	q.add("slow")
	await(t, &p.Stdout, "start slow", 1)
	p.Signal(syscall.SIGINT)
	await(t, &p.Stderr, draining, 1)
	p.Signal(syscall.SIGINT)
	wantExit(t, p, 130)
	wantJobs(t, q.remaining("-c -i w jobs"), "slow")
}

func TestWorkKeepsAJobThatADrainInterrupts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, ending string }{
		"with retries left":  {"--retries 5", "exit 1"},
		"signalled as well":  {"", "kill $$"},
		"catches its signal": {"", "exit 143"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, startServe(t))
			p := q.work("jobs -c -i w --keep-going "+c.flags, "sh", "-c", `echo start 1; read -r _ <"$0"; `+c.ending, q.fifo.Name())
			q.add("1")
			await(t, &p.Stdout, "start", 1)
			p.Signal(syscall.SIGTERM)
			await(t, &p.Stderr, draining, 1)
			q.release()
			wantExit(t, p, 143)
			wantJobs(t, jobsThat("start", p), "1")
			wantJobs(t, q.remaining("-c -i w jobs"), "1")
		})
	}
}

// A service manager signals every process at once, so the job's end can reach mq before mq's own signal.
func TestWorkKeepsAJobThatIsSignalledJustBeforeIt(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	p := q.work("jobs -c -i w --keep-going", "sh", "-c", `(while kill $$; do :; done 2>&-; kill $PPID) & wait`)
	q.add("1")
	wantExit(t, p, 143)
	wantJobs(t, q.remaining("-c -i w jobs"), "1")
}

func TestWorkCtrlCDoesNotSignalTheJobs(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	keyboard, terminal := openTerminal(t)
	command := exec.Command("mq", q.workArgs("jobs")[1:]...)
	command.Stdin, command.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p := testpeer.Start(t, command)
	await(t, &p.Stderr, "^ready", 1)
	q.add("slow")
	await(t, &p.Stdout, "start slow", 1)
	_, _ = keyboard.WriteString("\x03")
	await(t, &p.Stderr, draining, 1)
	q.release()
	wantExit(t, p, 0)
	wantJobs(t, jobsThat("done", p), "slow")
}

// Every process of the job holds the pipe, so its end shows that all have gone.
func TestWorkLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	// The job's leader exits on SIGTERM, and what it started does not.
	const job = `cat >/dev/null; trap 'echo term; exit 0' TERM; (trap '' TERM; echo start; exec sleep 100) & wait`
	for _, c := range []struct {
		flags, output, stderr string
		status                int
	}{
		{"--timeout 3s", "term\n", "failed: timed out after 3s", 1},
		{"-W 5s", "term\n", `timed out after 5s \(-W\)`, 27},
		{"", "", "", -1},
	} {
		t.Run(c.flags, func(t *testing.T) {
			t.Parallel()
			q := newQueue(t, startServe(t))
			// Its input ends only once the job is guarded.
			run(t, "x", "mq", "pub", "-p", q.port, "-q", "1", "-r", "-s", "jobs")
			r, w := pipe(t)
			command := exec.Command("mq", q.workArgs("jobs "+c.flags, "sh", "-c", job)[1:]...)
			command.Stdout = w
			p := testpeer.Start(t, command)
			w.Close()
			_ = r.SetReadDeadline(time.Now().Add(time.Minute))
			output := bufio.NewReader(r)
			if line, err := output.ReadString('\n'); line != "start\n" {
				t.Fatalf("read %q, %v", line, err)
			}
			if c.status < 0 {
				p.Signal(syscall.SIGKILL)
			}
			if rest, err := io.ReadAll(output); err != nil || string(rest) != c.output {
				t.Errorf("read %q, %v", rest, err)
			}
			wantExit(t, p, c.status)
			await(t, &p.Stderr, c.stderr, 1)
		})
	}
}

func TestWorkIsNotHeldUpByAJobsPipes(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	// What it leaves behind holds both pipes until the test ends, and reads neither.
	p := q.work("jobs -C 1", "sh", "-c", `exec 3<&0 4<"$0"; cat <&4 2>&- & echo answer`, q.fifo.Name())
	if got := run(t, strings.Repeat("x", 1<<20), "mq", "rr", "-p", q.port, "-q", "1", "-e", "reply", "-s", "-N",
		"jobs"); got != "answer\n" {
		t.Errorf("the answer is %q", got)
	}
	wantExit(t, p, 0)
}

func TestWorkKeepsItsMessagesWhenStdoutCloses(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	r, w := pipe(t)
	command := exec.Command("mq", q.workArgs("jobs -c -i w --keep-going", "yes")[1:]...)
	command.Stdout = w
	p := testpeer.Start(t, command)
	await(t, &p.Stderr, "^ready", 1)
	q.add("1", "2")
	_, _ = r.Read(make([]byte, 1))
	r.Close()
	wantExit(t, p, 1)
	wantJobs(t, q.remaining("-c -i w jobs"), "1", "2")
}

func TestWorkKeepsItsMessagesWhenStderrCloses(t *testing.T) {
	t.Parallel()
	q := newQueue(t, startServe(t))
	r, w := pipe(t)
	command := exec.Command("mq", q.workArgs("jobs -c -i w --keep-going -C 2", "sh", "-c", "echo log >&2")[1:]...)
	command.Stderr = w
	p := testpeer.Start(t, command)
	w.Close()
	if line, err := bufio.NewReader(r).ReadString('\n'); line != "ready\n" {
		t.Fatalf("read %q, %v", line, err)
	}
	r.Close()
	q.add("1", "2")
	wantExit(t, p, 1)
	wantJobs(t, q.remaining("-c -i w jobs"), "1", "2")
}
