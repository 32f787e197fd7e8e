// Package child runs the commands that users hand to mq, and catches the signals
// that end both.
package child

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A Process is a command that has started.
type Process struct {
	command *exec.Cmd
	done    chan struct{}
	grouped bool
}

// An ExitError is a command's failure, with the status that a shell would report.
type ExitError struct {
	Status int
	cause  error // nil when the command ran
}

func (e *ExitError) Error() string {
	if e.cause != nil {
		return e.cause.Error()
	}
	return fmt.Sprint("exit status ", e.Status)
}

// Ran reports whether the command started. If it did, it has had the chance to print its own error.
func (e *ExitError) Ran() bool { return e.cause == nil }

// Foreground starts a command with mq's own standard streams, and more environment.
func Foreground(argv, env []string) (*Process, error) {
	command := exec.Command(argv[0], argv[1:]...)
	command.Stdin, command.Stdout = os.Stdin, os.Stdout
	return start(&Process{command: command}, env)
}

// Background starts a line in the shell, with no input, and all its output on
// standard error. It gets a process group, so that a whole pipeline can be stopped.
func Background(line string, env []string) (*Process, error) {
	command := shell(line)
	command.Stdout = os.Stderr
	return start(&Process{command: command, grouped: true}, env)
}

func start(p *Process, env []string) (*Process, error) {
	p.command.Stderr = os.Stderr
	p.command.Env = append(os.Environ(), env...)
	p.done = make(chan struct{})
	if err := p.command.Start(); err != nil {
		status := 126 // as in a shell: 126 for a command that cannot run, and 127 for one that is not found
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			status = 127
		}
		return nil, &ExitError{status, err}
	}
	go func() {
		_ = p.command.Wait() // Process.Wait takes the result from ProcessState
		close(p.done)
	}()
	return p, nil
}

// Done returns a channel that closes when the command has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait returns nil, or an [*ExitError].
func (p *Process) Wait() error {
	<-p.done
	state := p.command.ProcessState
	if state.Success() {
		return nil
	}
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return &ExitError{Status: 128 + int(status.Signal())}
	}
	return &ExitError{Status: state.ExitCode()}
}

// Stop asks the command to end, and kills it if it has not within two seconds.
func (p *Process) Stop() {
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.done:
	case <-time.After(killDelay):
		p.Signal(syscall.SIGKILL)
		<-p.done
	}
}

// Forward sends the command the signal that mq got. After Ctrl-C the terminal has
// done that already, and a second SIGINT would cut short the command's cleaning up.
func (p *Process) Forward(stop Interruption) {
	if stop.Signal != syscall.SIGINT || !p.getsCtrlC() {
		p.Signal(stop.Signal)
	}
}

// Signal sends the command a signal, unless it has ended.
func (p *Process) Signal(s syscall.Signal) {
	select {
	case <-p.done:
	default:
		p.signal(s)
	}
}
