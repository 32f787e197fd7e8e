package child

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

const (
	// killDelay is the time between SIGTERM and SIGKILL.
	killDelay = 2 * time.Second
	// outputWait is how long output is still collected once a job has exited, since
	// a process that it left behind may hold the pipe for ever.
	outputWait = time.Second
)

// A Program is a command that is run many times, each time as a job: a process
// group that the terminal's Ctrl-C does not reach, and that ends if mq is killed.
type Program struct {
	path  string
	argv  []string
	guard *guard
}

// A StartError says that a program cannot be run at all.
type StartError struct {
	name  string
	cause error
}

func (e *StartError) Error() string { return fmt.Sprintf("cannot run %q: %v", e.name, e.cause) }
func (e *StartError) Unwrap() error { return e.cause }

// A Failure is the way in which a job ended badly.
type Failure struct{ state *os.ProcessState }

func (f Failure) Error() string { return f.state.String() }

// Interrupted reports whether SIGINT or SIGTERM ended the job. One that catches
// the signal, as a shell or a JVM may, says so with 128 more than its number.
func (f Failure) Interrupted() bool {
	signal := syscall.Signal(f.state.ExitCode() - 128)
	if status, ok := f.state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		signal = status.Signal()
	}
	return signal == syscall.SIGINT || signal == syscall.SIGTERM
}

// FindProgram returns a [*StartError] for whatever can be known without running
// the command. Close the program when its last job has ended.
func FindProgram(argv []string) (*Program, error) {
	path, err := exec.LookPath(argv[0])
	if err == nil {
		err = checkScript(path)
	}
	if err != nil {
		return nil, &StartError{argv[0], innermost(err)}
	}
	return &Program{path, argv, startGuard()}, nil
}

// innermost strips the layers of an error that only repeat the program's name.
func innermost(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// Close ends the guard, the helper process that would kill the jobs if mq died.
func (p *Program) Close() { p.guard.close() }

// Run runs one job, with exactly this environment. It returns nil, a [Failure], a
// [*StartError], the error of stdout, or the cause of ctx, whose end stops the
// job's whole process group.
func (p *Program) Run(ctx context.Context, env []string, payload []byte, stdout io.Writer) error {
	in, err := newInput(payload)
	if err != nil {
		return &StartError{p.argv[0], fmt.Errorf("cannot hold its input: %w", err)}
	}

	command := exec.CommandContext(ctx, p.path)
	command.Args = p.argv
	command.Env = env
	command.SysProcAttr = jobAttributes()
	command.Stdin, command.Stdout, command.Stderr = in.stdin, stdout, os.Stderr
	command.WaitDelay = outputWait
	stopped := false
	command.Cancel = func() error {
		stopped = true
		stopGroup(command.Process)
		return nil
	}
	err = command.Start()
	if err == nil {
		release := p.guard.watch(command.Process.Pid)
		defer release()
	}
	// This comes after watch, so that a job that has read its input to the end is already guarded.
	in.close()
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return &StartError{p.argv[0], innermost(err)}
	}

	err = command.Wait()
	switch exit, failed := errors.AsType[*exec.ExitError](err); {
	case stopped:
		return context.Cause(ctx)
	case failed:
		return Failure{exit.ProcessState}
	case errors.Is(err, exec.ErrWaitDelay):
		return nil
	}
	return err
}
