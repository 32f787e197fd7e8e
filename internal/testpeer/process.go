package testpeer

import (
	"os"
	"os/exec"
	"testing"
	"time"
)

// A Process is a program that runs beside a test, and is killed when the test ends.
type Process struct {
	Stdout, Stderr Log
	command        *exec.Cmd
	exited         chan struct{}
}

// Start starts a command. It collects each output that has no destination yet.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{command: command, exited: make(chan struct{})}
	if command.Stdout == nil {
		command.Stdout = &p.Stdout
	}
	if command.Stderr == nil {
		command.Stderr = &p.Stderr
	}
	command.WaitDelay = waitLimit
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = command.Wait() // Process.Wait reports the status.
		p.Stdout.Close()
		p.Stderr.Close()
		close(p.exited)
	}()
	t.Cleanup(p.Kill)
	return p
}

// Signal sends a signal, unless the process has gone.
func (p *Process) Signal(s os.Signal) { _ = p.command.Process.Signal(s) }

// Kill ends the process, and waits until it has gone.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// Wait returns the exit status. That is -1 for a process that a signal killed,
// which Wait itself does to one that takes too long.
func (p *Process) Wait() int {
	select {
	case <-p.exited:
	case <-time.After(2 * waitLimit):
		p.Kill()
	}
	return p.command.ProcessState.ExitCode()
}
