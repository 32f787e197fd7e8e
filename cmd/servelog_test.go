//go:build unix

package cmd_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"example.com/mq/internal/testpeer"
)

// serveIntoPipe reads the log as far as the line that says that the broker listens.
func serveIntoPipe(t *testing.T, flags ...string) (*testpeer.Process, *broker, *os.File) {
	r, w := pipe(t)
	command := exec.Command("mq", append([]string{"serve", "-v", "-p", "0", "--metrics", "0"}, flags...)...)
	command.Stderr = w
	p := testpeer.Start(t, command)
	b := &broker{log: new(testpeer.Log)}
	w.Close()
	lines := bufio.NewScanner(iotest.OneByteReader(r)) // It must not read past that line.
	for !strings.Contains(b.log.String(), "listening") && lines.Scan() {
		_, _ = io.WriteString(b.log, lines.Text()+"\n")
	}
	b.port = await(t, b.log, `listening on mqtt://127\.0\.0\.1:(\d+)`, 1)[1]
	return p, b, r
}

// overflowLog publishes enough to log about 12 MB. Every publish must be confirmed, and some lines counted as lost.
func overflowLog(t *testing.T, b *broker) {
	run(t, numbers(0, 12_000), append([]string{"mq", "pub", "-q", "1", "-l", strings.Repeat("t", 1000)}, b.at()...)...)
	if metrics := fetch(t, b, "/metrics"); !regexp.MustCompile(`\nmq_log_lines_lost_total [1-9]`).MatchString(metrics) {
		t.Errorf("no lost line is counted in:\n%.6000s", metrics)
	}
}

func TestBrokerOutlivesTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	for name, stopReading := range map[string]func(*os.File){"gone": func(r *os.File) { r.Close() }, "stopped": func(*os.File) {}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p, b, r := serveIntoPipe(t)
			stopReading(r)
			overflowLog(t, b)
			p.Signal(syscall.SIGTERM)
			wantExit(t, p, 0)
		})
	}
}

func TestLogReportsTheLinesThatItLost(t *testing.T) {
	t.Parallel()
	_, b, r := serveIntoPipe(t, "--log-format", "json")
	overflowLog(t, b)
	_ = r.SetReadDeadline(time.Now().Add(time.Minute))
	for lines := bufio.NewScanner(r); lines.Scan(); {
		if strings.Contains(lines.Text(), `"level":"WARN","msg":"lost lines of this log, which was not being read","count":`) {
			return
		}
	}
	t.Error("the log does not say that it lost lines")
}

func TestLogIsWholeAfterACommand(t *testing.T) {
	t.Parallel()
	p, _, r := serveIntoPipe(t, "--", "sh", "-c", "seq 3000 | mq pub -q 1 -l t; echo done")
	await(t, &p.Stdout, "done", 1)
	rest, err := io.ReadAll(r)
	if lines := strings.Count(string(rest), "msg=published"); err != nil || lines != 3000 {
		t.Errorf("%d publishes were logged, and reading gave %v", lines, err)
	}
	wantExit(t, p, 0)
}

func TestCommandOfServeKeepsSIGPIPE(t *testing.T) {
	t.Parallel()
	p := start(t, "mq", "serve", "--", "sh", "-c", "kill -PIPE $$")
	wantExit(t, p, 128+int(syscall.SIGPIPE))
}
