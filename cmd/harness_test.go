package cmd_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

// This file has the helpers that start programs, check what they did, and make their input.

// start starts a program, which is killed when the test ends.
func start(t testing.TB, argv ...string) *testpeer.Process {
	t.Helper()
	return testpeer.Start(t, exec.Command(argv[0], argv[1:]...))
}

func startWithEnv(t *testing.T, env []string, argv ...string) *testpeer.Process {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Env = append(os.Environ(), env...)
	return testpeer.Start(t, command)
}

// startPiped starts a command whose standard input stays open.
func startPiped(t *testing.T, argv ...string) (*testpeer.Process, io.WriteCloser) {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	stdin, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	return testpeer.Start(t, command), stdin
}

// startAt runs a command of mq against a port of the loopback address.
func startAt(t *testing.T, port, line string, more ...string) *testpeer.Process {
	t.Helper()
	fields := strings.Fields(line)
	return start(t, slices.Concat([]string{"mq", fields[0], "-h", "127.0.0.1", "-p", port}, fields[1:], more)...)
}

// startPub starts mq pub with one small message.
func startPub(t *testing.T, flags ...string) *testpeer.Process {
	t.Helper()
	return start(t, append([]string{"mq", "pub", "-t", "t", "-m", "m"}, flags...)...)
}

// run runs a command to its end, and fails unless it exits 0.
func run(t testing.TB, stdin string, argv ...string) (stdout string) {
	t.Helper()
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin = strings.NewReader(stdin)
	p := testpeer.Start(t, command)
	wantExit(t, p, 0)
	return p.Stdout.String()
}

// await waits for match number n of a pattern in a log, and returns it with its groups.
func await(t testing.TB, log *testpeer.Log, pattern string, n int) []string {
	t.Helper()
	found, err := log.Await(pattern, n)
	if err != nil {
		t.Fatal(err)
	}
	return found
}

func wantExit(t testing.TB, p *testpeer.Process, want int) {
	t.Helper()
	if got := p.Wait(); got != want {
		t.Fatalf("exit status %d, want %d; stderr:\n%s", got, want, &p.Stderr)
	}
}

// wantStdout checks all that a process has printed. It shows a long output from where it differs.
func wantStdout(t testing.TB, p *testpeer.Process, want string) {
	t.Helper()
	got := p.Stdout.String()
	if got == want {
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	from := max(at-100, 0)
	t.Errorf("stdout has %d bytes, want %d; from byte %d:\n got %.300q\nwant %.300q", len(got), len(want), from,
		got[from:], want[from:])
}

// wantFailure expects status 1 and a pattern on stderr. No error may show the
// password that these tests use.
func wantFailure(t *testing.T, p *testpeer.Process, pattern string) {
	t.Helper()
	wantExit(t, p, 1)
	if got := p.Stderr.String(); !regexp.MustCompile(pattern).MatchString(got) || strings.Contains(got, "s3cret") {
		t.Errorf("want %q and no password, got:\n%s", pattern, got)
	}
}

func wantNoSecret(t *testing.T, where string, text fmt.Stringer) {
	t.Helper()
	if strings.Contains(text.String(), "s3cret") {
		t.Errorf("%s has a secret:\n%s", where, text)
	}
}

func inParallel(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func pipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

func fileWith(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	mustWrite(t, path, text)
	return path
}

func mustWrite(t testing.TB, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func mustRead(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// numbers returns a line for each number from "from" to "to", both included.
func numbers(from, to int) string {
	var b strings.Builder
	for n := from; n <= to; n++ {
		fmt.Fprintln(&b, n)
	}
	return b.String()
}
