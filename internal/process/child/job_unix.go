//go:build unix

package child

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// jobAttributes gives a job a session, and not just a group. In a background group
// a prompt on /dev/tty would stop it for ever; with no terminal, that fails.
func jobAttributes() *syscall.SysProcAttr {
	attributes := &syscall.SysProcAttr{Setsid: true}
	dieWithParent(attributes)
	return attributes
}

// stopGroup sends a process group SIGTERM, and SIGKILL if it has not ended in time. It polls
// for the end, because mq can wait only for the leader, which is its own child.
func stopGroup(leader *os.Process) {
	group := -leader.Pid
	deadline := time.Now().Add(killDelay)
	err := syscall.Kill(group, syscall.SIGTERM)
	for err == nil {
		if time.Now().After(deadline) {
			_ = syscall.Kill(group, syscall.SIGKILL)
			return
		}
		time.Sleep(10 * time.Millisecond)
		err = syscall.Kill(group, 0)
	}
}

// HasNoReader reports whether out has lost its reader, which fails any job that writes there.
func HasNoReader(out *os.File) bool {
	// With no events asked for, poll reports only errors and hang-ups.
	watched := []unix.PollFd{{Fd: int32(out.Fd())}}
	_, err := unix.Poll(watched, 0)
	for errors.Is(err, unix.EINTR) {
		_, err = unix.Poll(watched, 0)
	}
	return watched[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0
}

// checkScript finds the faults of a script's first line, for which the system's
// own errors are late and misleading.
func checkScript(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil // a binary need not be readable
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 256))
	first, _, _ := strings.Cut(string(head), "\n")
	line, isScript := strings.CutPrefix(first, "#!")
	words := strings.Fields(line)
	switch {
	case strings.HasPrefix(first, "\ufeff#!"):
		return errors.New("it has a byte order mark before its #!; save it without one")
	case !isScript && (bytes.IndexByte(head, 0) >= 0 || !utf8.ValidString(first)):
		return nil
	case !isScript || len(words) == 0:
		return errors.New("it does not start with a line such as #!/bin/sh; add one, or put the interpreter before it")
	case strings.HasSuffix(line, "\r"):
		return errors.New("its #! line ends in a carriage return; save it with Unix line endings")
	}
	if _, err := os.Stat(words[0]); err != nil {
		return fmt.Errorf("its #! line names %q: %s", words[0], innermost(err).Error())
	}
	return nil
}

// A guard is a shell that is told of each job's process group, and kills those that
// are left when its input ends. So not even SIGKILL leaves a job running.
type guard struct {
	shell *exec.Cmd
	input io.WriteCloser
}

const guardScript = `groups=' '
while read -r change group; do
	case $change in
	+) groups="$groups$group " ;;
	-) groups="${groups%% $group *} ${groups#* $group }" ;;
	esac
done
for group in $groups; do kill -s KILL -- "-$group"; done`

// startGuard returns nil on a system with no shell. The methods of a nil guard do nothing.
func startGuard() *guard {
	shell := exec.Command("/bin/sh", "-c", guardScript, "mq-guard")
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := shell.StdinPipe()
	if err != nil {
		return nil
	}
	if err := shell.Start(); err != nil {
		return nil
	}
	return &guard{shell, input}
}

func (g *guard) watch(group int) (release func()) {
	if g == nil {
		return func() {}
	}
	fmt.Fprintln(g.input, "+", group)
	return func() { fmt.Fprintln(g.input, "-", group) }
}

func (g *guard) close() {
	if g != nil {
		_ = g.input.Close()
		_ = g.shell.Wait()
	}
}
