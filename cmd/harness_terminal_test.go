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

// openTerminal opens a pseudo-terminal until the test ends. The test types into the
// controller and reads the screen from it, and a command gets the terminal.
func openTerminal(t *testing.T) (controller, terminal *os.File) {
	t.Helper()
	controller, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		controller.Close()
		terminal.Close()
	})
	return controller, terminal
}

// startOnTerminal starts a command on a pseudo-terminal of 80 columns, and returns what it writes.
func startOnTerminal(t *testing.T, command *exec.Cmd, env string) io.Reader {
	t.Helper()
	screen, terminal := openTerminal(t)
	if err := pty.Setsize(screen, &pty.Winsize{Rows: 24, Cols: 80}); err != nil {
		t.Fatal(err)
	}
	command.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=", env)
	command.Stdout, command.Stderr = terminal, terminal
	testpeer.Start(t, command)
	terminal.Close()
	return screen
}

// onTerminal runs mq on a pseudo-terminal, and returns what it wrote.
func onTerminal(t *testing.T, env string, args ...string) string {
	t.Helper()
	// On Linux, reading a terminal that has closed gives an error in place of EOF.
	written, _ := io.ReadAll(startOnTerminal(t, exec.Command("mq", args...), env))
	return strings.ReplaceAll(string(written), "\r\n", "\n")
}
