//go:build unix

package cmd_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
	"golang.org/x/term"

	"example.com/mq/internal/testpeer"
)

// An explorer is a live view, such as mq tree --watch, on a pseudo-terminal, with an emulator to read its screen.
type explorer struct {
	*testpeer.Process
	t                  *testing.T
	keyboard, terminal *os.File
	before             term.State
	raw                testpeer.Log
	changed            chan struct{}

	mu     sync.Mutex
	screen *vt.Emulator
}

func startExplorer(t *testing.T, args ...string) *explorer {
	t.Helper()
	return startLiveView(t, append([]string{"tree", "--watch"}, args...)...)
}

func startLiveView(t *testing.T, args ...string) *explorer {
	t.Helper()
	keyboard, terminal := openTerminal(t)
	e := &explorer{t: t, keyboard: keyboard, terminal: terminal, screen: vt.NewEmulator(1, 1), changed: make(chan struct{}, 1)}
	e.resize(80, 24)
	e.before = e.modes()
	go func() { _, _ = io.Copy(keyboard, e.screen) }() // the terminal's answers to queries
	go func() { _, _ = io.Copy(e, keyboard) }()
	command := exec.Command("mq", args...)
	command.Env = append(os.Environ(), "TERM=xterm-256color", "NO_COLOR=")
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	e.Process = testpeer.Start(t, command)
	return e
}

func (e *explorer) Write(b []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	select {
	case e.changed <- struct{}{}:
	default:
	}
	return io.MultiWriter(&e.raw, e.screen).Write(b)
}

func (e *explorer) modes() term.State {
	state, err := term.GetState(int(e.terminal.Fd()))
	if err != nil {
		e.t.Fatal(err)
	}
	return *state
}

func (e *explorer) resize(width, height int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.screen.Resize(width, height)
	if err := pty.Setsize(e.terminal, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		e.t.Fatal(err)
	}
}

func (e *explorer) awaitScreen(what string, holds func(*vt.Emulator) bool) {
	e.t.Helper()
	timeout := time.After(30 * time.Second)
	for {
		e.mu.Lock()
		done := holds(e.screen)
		text := e.screen.String()
		e.mu.Unlock()
		if done {
			return
		}
		select {
		case <-e.changed:
		case <-timeout:
			e.t.Fatalf("no %s on this screen:\n%s", what, text)
		}
	}
}

// press types keys, and waits for a screen that has all the patterns.
func (e *explorer) press(keys string, patterns ...string) {
	e.t.Helper()
	fmt.Fprint(e.keyboard, keys)
	for _, pattern := range patterns {
		re := regexp.MustCompile("(?m)" + pattern)
		e.awaitScreen(pattern, func(screen *vt.Emulator) bool { return re.MatchString(screen.String()) })
	}
}

func (e *explorer) wantRestored(status int) {
	e.t.Helper()
	wantExit(e.t, e.Process, status)
	e.awaitScreen("normal screen with a cursor", func(screen *vt.Emulator) bool {
		return !screen.IsAltScreen() && !screen.CursorHidden()
	})
	if e.modes() != e.before {
		e.t.Error("the terminal is still raw")
	}
}

const keyUp, keyDown, keyRight, keyLeft, keyEnd, keyEsc = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[F", "\x1b"

func TestExplorerMovesFoldsAndFilters(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	retain(t, b, "home/hall/temp", "19", "home/hall/door", "shut", "home/Hall/temp", "7", "家/温度", "20")
	e := startExplorer(t, "-p", b.port)
	e.press("", `4 topics, 4 messages, 1 oddity`, `^> ▾ home +3 +3 topics`, `^ !├ ▾ Hall`, `└ 温度 +1 +R 20`, `q quit .* / search`)
	e.press(keyDown+keyDown, `^> │ └ temp`, `^home/Hall/temp\s+1 message, 1B, last \S+  retained text\s+7\s`)
	e.press(keyLeft+keyLeft, `^>!├ ▸ Hall .*\n  └ ▾ hall`, `! differs from "hall" only by letter case`)
	e.press(keyRight+keyRight+keyUp+keyUp, `^> ▾ home.*\n.*▾ Hall`, `^home  branch: 3 topics.*\nHall/temp +7`)

	e.press("/home/+/te", `filter: home/\+/te█ +0 matches`)
	e.press("mp", `2 matches`, `^>\*│ └ temp.*\n.*hall.*\n \*  └ temp.*\n *\n`)
	e.press("#", `search: home/\+/temp#█ +#`)
	e.press("\x7f\r", `^>\*│ └ temp`, `temp  2 matches`)
	e.press("-", `^> ▸ home .* 2 matches *\n *\n`)
	e.press("N", `^>\*  └ temp +1 +R 19`, `▸ Hall .* 1 match\b`)
	e.press(keyEsc, `^>   └ temp`)
	e.press("!", `^>!├ ▾ Hall`)
	e.press("?", `go to the next oddity`)
	e.press("xq")
	e.wantRestored(0)
}

func TestExplorerPane(t *testing.T) {
	t.Parallel()
	const hostile = "\x1b]0;title\a"
	b := startServe(t)
	e := startExplorer(t, "-p", b.port)
	e.press("", "Waiting for the first message")
	run(t, "0\n7\n3\n", "mq", "pub", "-p", b.port, "-l", "n", "-D", "publish", "content-type", "text/plain", "-D", "publish",
		"user-property", "unit", "°C")
	e.press("", `^> n +3 +\d\.\d/s +3`, `^last 3  min 0  max 7  over \S+\n.*\n.*█`, `^content-type: text/plain`, `^user-property: unit = °C`)
	e.press("\t", `^7 │.*\n(.*\n)+0 │`, `earlier\s+\S+  7\s+\S+  0`)
	e.press("\t", `^> n `)

	run(t, "", "mq", "pub", "-p", b.port, "z"+hostile, hostile+"\u009b", "-D", "publish", "content-type", hostile,
		"-D", "publish", "user-property", hostile, hostile, "-D", "publish", "correlation-data", hostile)
	e.press("", "2 topics")
	e.press(keyDown, `^correlation-data: \\x1b]0;title\\a`, `^\\x1b]0;title\\a\\u009b`)
	run(t, fmt.Sprintf("{%[1]q:1}\n{%[1]q:2}\n", "\u009b"), "mq", "pub", "-p", b.port, "-l", "z"+hostile)
	e.press("", `^\\u009b  last 2  min 1  max 2`)
	retain(t, b, "z"+hostile, hostile)
	e.press("", `R \\x1b]0`)
	e.press("x", `Clear 1 retained message at "z\\x1b]0;title\\a"`)
	e.press("np", `payload  \\x1b]0;title\\a█`, "Enter publish")
	e.press("\r", `^published to "z\\x1b`)
	e.press("/"+pasted("\u202e"), `^search: \\u202e█  0 matches`)
	e.press("\x15\r", `^> z`)
	if raw := e.raw.String(); strings.Contains(raw, hostile) || strings.Contains(raw, "\u009b") {
		t.Errorf("the terminal got %q", raw)
	}

	run(t, strings.Repeat("line\n", 12)+"bottom", "mq", "pub", "-p", b.port, "-s", "z"+hostile)
	e.press("", `more lines; J and K scroll`)
	e.press("JJ", `^bottom`)
}

func TestExplorerScrollsAndResizes(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	var messages strings.Builder
	for i := range 100 {
		fmt.Fprintf(&messages, `{"topic":"t/%02d","payload":"x","qos":1,"retain":true}`+"\n", i)
	}
	run(t, messages.String(), "mq", "pub", "-p", b.port, "--json")
	e := startExplorer(t, "-p", b.port)
	e.press("", "100 topics")
	e.press(keyEnd, `\A.*\n  ├ 90 `, `^> └ 99 .*\n─`)
	e.resize(120, 30)
	e.press("", `\A.*\n  ├ 73 .*│ t/99`, `^> └ 99 `)
	e.press("\x1b[5~", `\A.*\n> ├ 72 `)
	for _, size := range [][2]int{{12, 5}, {1, 1}, {3, 20}} {
		e.resize(size[0], size[1])
		e.press("k", `\Al|\A…`)
	}
	e.resize(80, 24)
	e.press("", `^> ├ 69 `, "^t/69")
}

func TestExplorerRestoresTheTerminal(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	for name, end := range map[string]func(*explorer){
		"Ctrl-C":  func(e *explorer) { e.press("/a\x03") },
		"SIGTERM": func(e *explorer) { e.Signal(syscall.SIGTERM) },
		"SIGHUP":  func(e *explorer) { e.Signal(syscall.SIGHUP) },
		"SIGQUIT": func(e *explorer) { e.Signal(syscall.SIGQUIT) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := startExplorer(t, "-p", b.port)
			e.press("", "q quit")
			end(e)
			e.wantRestored(0)
		})
	}
	t.Run("-W", func(t *testing.T) {
		t.Parallel()
		startExplorer(t, "-p", b.port, "-W", "0.2").wantRestored(0)
	})
	t.Run("taken over", func(t *testing.T) {
		t.Parallel()
		e := startExplorer(t, "-p", b.port, "-i", "twin")
		e.press("", "q quit")
		run(t, "", "mq", "sub", "-p", b.port, "-i", "twin", "-E", "t")
		e.wantRestored(142)
		e.press("", "error: .*taken over")
	})
}

func TestExplorerShowsAnOutage(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	e := startExplorer(t, "-p", b.port)
	e.press("", "q quit")
	b.stop()
	e.press("", `^warning: .*\nq quit`)
	retain(t, startServe(t, "-p", b.port), "back", "x")
	e.press("", "^> back", "reconnected")
	e.press("q", `^warning: lost the connection`)
	e.wantRestored(0)
}
