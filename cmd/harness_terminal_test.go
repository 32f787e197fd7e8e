//go:build unix

package cmd_test

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/creack/pty"

	"example.com/mq/internal/testpeer"
)

// This file has the helpers that run a command on a pseudo-terminal.

// startOnTerminal starts a command on a pseudo-terminal of 80 columns, and returns what it writes.
func startOnTerminal(t *testing.T, command *exec.Cmd, env string) io.Reader {
	t.Helper()
	screen, terminal, err := pty.Open()
	if err == nil {
		err = pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { screen.Close() })
	command.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=", env)
	command.Stdout, command.Stderr = terminal, terminal
	testpeer.Start(t, command)
	terminal.Close()
	return screen
}

func onTerminal(t *testing.T, env string, args ...string) string {
	t.Helper()
	written, _ := io.ReadAll(startOnTerminal(t, exec.Command("mq", args...), env)) // the end of a terminal is an error on Linux
	return strings.ReplaceAll(string(written), "\r\n", "\n")
}
