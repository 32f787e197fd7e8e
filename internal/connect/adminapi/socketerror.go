package adminapi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"example.com/mq/pkg/embedbroker"
)

// PackagedSocket is where the service of mq's packages listens.
const PackagedSocket = "/run/mq/admin.sock"

// A Refusal is a broker's [Error], with the client or group that the request named.
type Refusal struct {
	Reason  *Error
	Subject embedbroker.Queue
}

func (r *Refusal) Error() string { return r.Reason.Message }
func (r *Refusal) Unwrap() error { return r.Reason }

// A SocketError says why a request got no whole answer from a broker.
type SocketError struct {
	Problem  string // names the socket
	NextStep string // empty if the caller gave up
	// MayBeDone says that a change had been sent.
	MayBeDone bool
	cause     error
}

func (e *SocketError) Error() string {
	if e.MayBeDone {
		return e.Problem + "; the change was sent, and may have been made"
	}
	return e.Problem
}

// Unwrap returns the cause of the context, if its end is what stopped the request.
func (e *SocketError) Unwrap() error { return e.cause }

const (
	nameTheSocket = "give the path that 'mq serve --admin' was given; the packaged service has " + PackagedSocket
	seeIfFrozen   = "see whether the broker is stopped or overloaded, with ps and its log, and that this is its --admin socket"
)

func (s *Socket) cannotConnect(err error) error {
	failure := func(problem, nextStep string) error {
		return &SocketError{Problem: fmt.Sprintf("cannot connect to %q: %s", s.path, problem), NextStep: nextStep}
	}
	info, statErr := os.Stat(s.path)
	switch {
	case errors.Is(statErr, fs.ErrNotExist):
		return failure("there is no such file", "start the broker, or "+nameTheSocket)
	case statErr == nil && info.Mode().Type() != fs.ModeSocket:
		return failure("it is not a socket", nameTheSocket)
	case errors.Is(err, fs.ErrPermission):
		return failure("permission denied", "only the broker's own user and root may use it; try sudo, with --socket, since sudo drops "+Variable)
	case errors.Is(err, syscall.ECONNREFUSED):
		return failure("nobody listens on it", "its broker has ended; start it again, or "+nameTheSocket)
	case errors.Is(err, syscall.EAGAIN), os.IsTimeout(err):
		return failure("it accepts no more connections", seeIfFrozen)
	case errors.Is(err, syscall.EINVAL):
		return failure("the path is too long for a socket", "go to its folder, and give a relative path")
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		err = call.Err
	}
	return failure(err.Error(), nameTheSocket)
}

// cutShort explains a connection that ended before the answer did.
func (s *Socket) cutShort(ctx context.Context, r request, conn *timedConn) error {
	e := &SocketError{MayBeDone: r.changes, NextStep: "see the broker's log: it may have stopped"}
	switch {
	case ctx.Err() != nil:
		e.cause = context.Cause(ctx)
		e.Problem = fmt.Sprintf("stopped waiting for %q: %v", s.path, e.cause)
		e.NextStep = ""
	case conn.timedOut():
		e.Problem = fmt.Sprintf("%q has sent nothing for %v", s.path, conn.timeout)
		e.NextStep = seeIfFrozen
	case conn.answered:
		e.Problem = fmt.Sprintf("the answer from %q broke off", s.path)
		e.NextStep += ", or given up on output that was not being read"
	case r.changes:
		e.Problem = fmt.Sprintf("%q hung up without an answer", s.path)
	default:
		e.Problem = fmt.Sprintf("%q hung up without an answer, as an MQTT listener would, or a broker that is stopping", s.path)
		e.NextStep = nameTheSocket
	}
	return e
}

func (s *Socket) foreign(r request, sign string) error {
	problem := fmt.Sprintf("%q is not the --admin socket of mq serve: %s", s.path, sign)
	return &SocketError{Problem: problem, NextStep: nameTheSocket, MayBeDone: r.changes}
}
