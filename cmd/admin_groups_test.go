//go:build unix

package cmd_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"

	"example.com/mq/internal/testpeer"
)

// A jobBroker is mq serve with an admin socket, and workers on one group.
type jobBroker struct {
	*broker
	process *testpeer.Process
	socket  string
}

const watchedGroup = "$share/w/jobs"

func startJobBroker(t *testing.T, socket string, flags ...string) jobBroker {
	t.Helper()
	p := start(t, append([]string{"mq", "serve", "-v", "-p", "0", "--admin", socket}, flags...)...)
	port := await(t, &p.Stderr, `listening on mqtt://127\.0\.0\.1:(\d+)\n`, 1)[1]
	return jobBroker{&broker{port, &p.Stderr, "msg=subscribed", p.Kill}, p, socket}
}

// shortSocket has no test's name in it, so that a command with it fits on a screen.
func shortSocket(t *testing.T) string {
	t.Helper()
	dir := strings.TrimSpace(run(t, "", "mktemp", "-d", "/tmp/mq.XXXXXX"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "it's")
}

func (b jobBroker) groups(flags ...string) []string {
	return append([]string{"admin", "--socket", b.socket, "groups"}, flags...)
}

// hang starts a worker, and returns once it has a job that never ends. The other members must be busy.
func (b jobBroker) hang(t *testing.T, id string) {
	t.Helper()
	worker := startAt(t, b.port, "work -c --on-ready", "mq pub -q 1 jobs x", "--id="+id, watchedGroup, "--", "sh", "-c", "echo began; exec sleep 600")
	await(t, &worker.Stdout, "began", 1)
}

func TestGroupsWatchFollowsABrokerThroughARestart(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t))
	e := startLiveView(t, b.groups("--watch", "--interval", "100ms", "--stuck-after", "200ms")...)
	e.press("", `There are no groups`)
	b.hang(t, "hung-1")
	b.hang(t, "hung-2")
	e.press("", `^2 members are stuck`)
	run(t, numbers(1, 63), append([]string{"mq", "pub"}, b.at("-q", "1", "-l", "jobs")...)...)
	e.press("", `backlog 63 .* growing`, `out 0/s +not draining`, `! hung-2 +STUCK .* 1 unacked`, `kick hung-2 *$`)

	e.resize(60, 6)
	e.press("", `lines 1-4 of`)
	e.press(keyEnd, `kick hung-2`)
	e.resize(80, 24)
	startAt(t, b.port, "work -i healthy", watchedGroup, "--", "true")
	e.press("", `backlog 0 .* empty`, `healthy +ok +━+ +(9\d|100)%`)

	b.stop()
	e.press("", `^No answer from the broker`, `Trying again`)
	e.awaitScreen("figures gone", func(screen *vt.Emulator) bool { return !strings.Contains(screen.String(), "backlog") })
	startJobBroker(t, b.socket).hang(t, "anew")
	e.press("", `1 group, 1 member`, `anew +STUCK`)
	e.press("q")
	e.wantRestored(0)
}

func TestGroupsWatchHidesTheFiguresOfASuspendedBroker(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t))
	b.hang(t, "w")
	e := startLiveView(t, b.groups("--watch", "--interval", "100ms", watchedGroup)...)
	e.press("", `backlog 0`)
	b.process.Signal(syscall.SIGSTOP)
	e.press("", `^No answer from the broker`, `not\s+answered\s+in\s+3s`)
	b.process.Signal(syscall.SIGCONT)
	e.press("", `backlog 0`)
	e.press("\x03")
	e.wantRestored(0)
}

func TestGroupsWatchFailsWithItsFirstRequest(t *testing.T) {
	t.Parallel()
	e := startLiveView(t, "admin", "--socket", shortSocket(t), "groups", "--watch")
	e.press("", `cannot connect`)
	e.wantRestored(1)
}

func TestGroupsSuggestsCommandsThatAShellRuns(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t))
	ids := []string{"-n", "--yes", "it's a \"b\" $HOME `id` *", "温度\u200b\u202e", "tab\tline\n\x1b[2J"}
	for _, id := range ids {
		b.hang(t, id)
	}
	picture := onTerminal(t, "NO_COLOR=1", b.groups("--stuck-after", "1ns")...)
	commands := regexp.MustCompile(`(?m)^ +mq admin .*`).FindAllString(picture, -1)
	if len(commands) != len(ids) || strings.ContainsAny(picture, "\x1b\t\u202e") {
		t.Fatalf("the picture is %q", picture)
	}
	tabs := run(t, "", append([]string{"mq"}, b.groups()...)...)
	if strings.Count(tabs, "\n") != 1+len(ids) || strings.Count(tabs, "\t") != 7*(1+len(ids)) {
		t.Errorf("the lines are %q", tabs)
	}
	for i, command := range commands {
		run(t, "", "bash", "-c", command)
		await(t, b.log, `kicked a client`, i+1)
	}
}

func TestGroupsWatchRepeatsItsPictureOnADumbTerminal(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t))
	var written testpeer.Log
	terminal := startOnTerminal(t, exec.Command("mq", b.groups("--watch", "--interval", "100ms")...), "TERM=dumb")
	go func() { _, _ = io.Copy(&written, terminal) }()
	await(t, &written, `\d\d:\d\d:\d\d\r\nThere are no groups`, 2)
}

func TestGroupsNamesTheClientThatSlowsAPublisher(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t), "--max-queue-bytes", "64KiB")
	startAt(t, b.port, "work -i reader news -- sleep 0.1")
	await(t, b.log, b.subscribed, 1)
	startAt(t, b.port, "pub -i gateway -q 1 --repeat 5000 -t news -m", strings.Repeat("x", 1000))
	e := startLiveView(t, b.groups("--watch", "--interval", "100ms")...)
	e.press("", `^! client reader`, `slows 1 publisher: gateway`, `purge --client reader`)
}

func TestGroupsWatchInAPipe(t *testing.T) {
	t.Parallel()
	b := startJobBroker(t, shortSocket(t))
	b.hang(t, "w")
	r, w := pipe(t)
	command := exec.Command("mq", b.groups("--watch", "--json", "--interval", "100ms", "--stuck-after", "300ms")...)
	command.Stdout = w
	watcher := testpeer.Start(t, command)
	w.Close()
	var sample struct {
		Time    time.Time
		Members []struct{ Client, State string }
	}
	for lines, samples := bufio.NewScanner(r), 0; samples < 2 || sample.Members[0].State != "stuck"; samples++ {
		before := sample.Time
		lines.Scan()
		if err := json.Unmarshal(lines.Bytes(), &sample); err != nil || !sample.Time.After(before) {
			t.Fatalf("after %v came %q: %v", before, lines.Text(), err)
		}
	}
	r.Close()
	wantExit(t, watcher, 0)

	watcher = start(t, append([]string{"mq"}, b.groups("--watch", "--interval", "100ms")...)...)
	await(t, &watcher.Stdout, `Z\tgroup\t\$share/w/jobs\tok\t1\t[\d.]+\t0\t0\.0\t1\n\S+Z\tmember\t\$share/w/jobs\t\w+\t1\t[\d.]+\t[\d.]+\t1\tw\n`, 2)
	b.stop()
	await(t, &watcher.Stderr, `trying again every 100ms`, 1)
	startJobBroker(t, b.socket)
	await(t, &watcher.Stderr, `answers again\n.*has no groups`, 1)
	watcher.Signal(syscall.SIGINT)
	wantExit(t, watcher, 0)

	wantFailure(t, start(t, append([]string{"mq"}, b.groups("--interval", "1s")...)...), `--interval needs --watch`)
	wantFailure(t, start(t, append([]string{"mq"}, b.groups("--watch", "--interval", "1ms")...)...), `give 100ms or more`)
}
