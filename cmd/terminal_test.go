//go:build unix

package cmd_test

import (
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/testpeer"
)

func TestLookOnTerminal(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ args, want string }{
		{"match --explain 家/+/temperature 家/hall/s1/temperature", `
✗ no match  家/+/temperature against 家/hall/s1/temperature

  level  filter       topic
      1  家           家           ✓ same
      2  +            hall         ✓ + takes one level
      3  temperature  s1           ✗ different
      4               temperature  ✗ the filter has ended

  level 3: the filter has "temperature" but the topic has "s1"; the topic has 4
  levels and the filter 3, and + matches exactly one
`},
		{"match 家/#/t a", `
error: invalid filter: # must be the last level; + matches one level in the middle

    家/#/t
       ^ did you mean '家/+/t'?

`},
		{"route -n 4 -s w1=$share/workers/jobs -s audit=# -s w2=$share/workers/jobs -s typo=Jobs -s other=x jobs", `
jobs  4 messages, 8 deliveries
├── group workers  $share/workers/jobs
│   ├── w1     ●·●·  2
│   └── w2     ·●·●  2
├── audit      ●●●●  4  #
└── ✗ typo  Jobs
      level 1: the filter has "Jobs" but the topic has "jobs"; letter case
      matters
`},
		{"route -n 100 -s a=$queue/t -s b=$queue/t t", `
t  100 messages, 100 deliveries
└── group $queue  $queue/t
    ├── a  ██████████░░░░░░░░░░   50
    └── b  ██████████░░░░░░░░░░   50
`},
	} {
		args := strings.Fields(c.args)
		coloured := onTerminal(t, "A=b", args...)
		if diff := cmp.Diff(c.want[1:], ansi.Strip(coloured)); diff != "" || !strings.Contains(coloured, "\x1b[") {
			t.Errorf("%s: no colour, or (-want +got):\n%s", c.args, diff)
		}
		for _, plain := range []string{onTerminal(t, "NO_COLOR=1", args...), onTerminal(t, "A=b", append(args, "--color=never")...)} {
			if diff := cmp.Diff(c.want[1:], plain); diff != "" {
				t.Errorf("%s, without colour (-want +got):\n%s", c.args, diff)
			}
		}
	}
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile, escaped = "a\x1b]0;title\a\u009b\u202e\r", `a\x1b]0;title\a\u009b\u202e\r`
	b := startServe(t)
	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", hostile, hostile+"\xff")
	for _, args := range [][]string{
		{"match", "#", hostile},
		{"match", "--explain", hostile, hostile + "x"},
		{"match", "--json", "#", hostile},
		{"match", "--check", hostile, hostile + "#"},
		{"match", "--compare", hostile, "#"},
		{"route", "-s", "a=$share/" + hostile + "/#", "-s", "b=" + hostile, hostile},
		{"sub", "-p", b.port, "-v", "-C", "1", hostile},
		{"sub", "-p", b.port, "-F", "%t %p %j %J", "-C", "1", "-d", hostile},
		{"sub", "-p", b.port, "--json", "-C", "1", hostile},
	} {
		got := onTerminal(t, "NO_COLOR=1", args...)
		if strings.ContainsAny(got, "\x1b\a\u009b\u202e\r") || !utf8.ValidString(got) ||
			!strings.Contains(got, escaped) && !slices.Contains(args, "--json") {
			t.Errorf("%q wrote %q", args, got)
		}
	}
	if got := run(t, "", "mq", "sub", "-p", b.port, "-v", "-C", "1", "#"); got != hostile+" "+hostile+"\xff\n" {
		t.Errorf("a pipe got %q", got)
	}
	if strings.ContainsAny(b.log.String(), "\x1b\a\u009b\r") {
		t.Errorf("the log has %q", b.log)
	}
}

func TestSubOnTerminal(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	for _, m := range [][2]string{
		{"text", "on\tand off"}, {"json", `{"n":12345678901234567890,"list":["\u001b"]}`}, {"binary", "\x00\xffMQ"},
	} {
		run(t, m[1], "mq", "pub", "-p", b.port, "-q", "1", "-r", "-s", m[0])
	}
	got := ansi.Strip(onTerminal(t, "A=b", "sub", "-p", b.port, "--quiet", "-q", "1", "-C", "4", "#", "--on-ready", "mq pub -n live"))
	const want = `TIME  text  QoS 1  retained  on	and off
TIME  json  QoS 1  retained
    {
      "n": 12345678901234567890,
      "list": [
        "\u001b"
      ]
    }
TIME  binary  QoS 1  retained
    4 bytes of binary data
    00000000  00 ff 4d 51                                       |..MQ|
TIME  live  QoS 0  (empty)
`
	if diff := cmp.Diff(want, regexp.MustCompile(`\d\d:\d\d:\d\d\.\d{3}`).ReplaceAllString(got, "TIME")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	link := exec.Command(filepath.Join(links, "mosquitto_sub"), "-p", b.port, "-v", "-C", "1", "-t", "binary")
	if got, _ := io.ReadAll(startOnTerminal(t, link, "A=b")); string(got) != `binary \x00\xffMQ`+"\r\n" {
		t.Errorf("mosquitto_sub wrote %q", got)
	}
}

func TestCtrlCReachesACommandOnce(t *testing.T) {
	t.Parallel()
	// The script stops mq serve, so that it sees its signal only after the command has dealt with its own.
	const script = `trap 'echo interrupted; kill -CONT $PPID' INT
		kill -STOP $PPID; sh -c 'echo ready >&2; exec cat'
		mq sub --quiet -W 0.2 t; echo finished`
	command := exec.Command("mq", "serve", "--", "sh", "-c", script)
	keyboard, terminal := openTerminal(t)
	command.Stdin, command.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	serve := testpeer.Start(t, command)
	await(t, &serve.Stderr, "ready", 1)
	fmt.Fprint(keyboard, "\x03")
	wantExit(t, serve, 0)
	wantStdout(t, serve, "interrupted\nfinished\n")
}

func TestLongPubShowsProgress(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	command := exec.Command("mq", "pub", "-p", b.port, "-q", "1", "-l", "t")
	stdin, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	var screen testpeer.Log
	go func(terminal io.Reader) { _, _ = io.Copy(&screen, terminal) }(startOnTerminal(t, command, "NO_COLOR=1"))
	fmt.Fprint(stdin, "one\ntwo\n")
	await(t, &screen, "2 messages, 8B in ", 1)
	fmt.Fprint(stdin, "three\n")
	stdin.Close()
	await(t, &screen, `3 messages, 14B in .*/s\r\n`, 1)
}

func TestBenchOnTerminal(t *testing.T) {
	t.Parallel()
	screen := onTerminal(t, "NO_COLOR=1", "bench", "share", "--serve", "--clients", "2", "-C", "2000")
	for _, want := range []string{`received +2,000 of 2,000`, `< +[\d.]+ [µm]?s █+ +[\d.]+%`, `member 2 +1,000 █+ +50.0%`} {
		if !regexp.MustCompile(want).MatchString(screen) {
			t.Errorf("no %s in\n%s", want, screen)
		}
	}
}
