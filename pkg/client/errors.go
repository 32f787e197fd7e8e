package client

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"
	"unicode"

	"example.com/mq/internal/mqtt/pahoconn"
	"example.com/mq/internal/mqtt/wire"
)

var (
	// ErrClosed is the error of a client that was shut down or closed.
	ErrClosed = errors.New("the client is closed")
	// ErrConnectionLost is in the chain of an error when the connection ended
	// first, and so the broker may or may not have acted.
	ErrConnectionLost = errors.New("the connection was lost")
	// ErrAuthChallenge is in the chain of an error when the broker answered a CONNECT
	// with an AUTH packet. The client cannot take part in such an exchange; see [ConnectProperties].
	ErrAuthChallenge = errors.New("the broker wants enhanced authentication, and this client cannot answer its AUTH challenge")
	// ErrHungUp is in the chain of an error when the broker closed the connection and
	// gave no reason. On MQTT 3 that is also how it refuses a publish.
	ErrHungUp = errors.New("it hung up")
	// ErrInboxFull is in the chain of an error when the client has ended because a reply
	// was behind more unread deliveries than [Config.MaxUnread] allows.
	ErrInboxFull = errors.New("too many deliveries are unread")
	// ErrNoQoS2 is in the chain of an error when the broker answered a publish at QoS 2 as
	// one at QoS 1, as RabbitMQ does on MQTT 3. The client ends, and does not send it again.
	ErrNoQoS2 = errors.New("the broker has no QoS 2: it answered with a PUBACK, and so has probably published the message at QoS 1")
)

// An Operation is what a broker can refuse.
type Operation string

// The operations of a [RefusedError]. OpConnection means that the broker ended the
// connection, with a DISCONNECT.
const (
	OpConnect     Operation = "connect"
	OpPublish     Operation = "publish"
	OpSubscribe   Operation = "subscribe"
	OpUnsubscribe Operation = "unsubscribe"
	OpConnection  Operation = "connection"
)

// A RefusedError is the broker's "no". It may also follow from a limit that the
// broker announced, without anything being sent.
type RefusedError struct {
	Op      Operation
	Subject string // the broker's address, or the topic or filter
	// Code is an MQTT 5 reason code of 0x80 or more, or 1 to 5 from an MQTT 3 CONNACK.
	Code   byte
	Detail string // the broker's reason string, or the limit; it may be empty

	referred []int // the indexes, in the server list, of the brokers that a Server Reference named
}

func (e *RefusedError) Error() string {
	var what string
	switch e.Op {
	case OpConnect:
		what = e.Subject + " refused the connection"
	case OpConnection:
		what = e.Subject + " ended the connection"
	case OpUnsubscribe:
		what = fmt.Sprintf("the broker refused to unsubscribe from %.200q", e.Subject)
	case OpSubscribe:
		what = fmt.Sprintf("the broker refused the subscription to %.200q", e.Subject)
	default:
		what = fmt.Sprintf("the broker refused the publish to %.200q", e.Subject)
	}
	text := fmt.Sprintf("%s: %s (code %d)", what, e.meaning().Words(), e.Code)
	if e.Detail != "" {
		// The detail comes from the network, so it must not be able to start a line of its own.
		text += ": " + strings.Join(strings.FieldsFunc(e.Detail, unicode.IsControl), " ")
	}
	return text
}

// meaning returns the MQTT 5 code, also for an MQTT 3 return code.
func (e *RefusedError) meaning() wire.Code { return wire.ConnackCode(e.Code) }

// isTemporary reports whether trying again later can help, and would not hide a loss of messages.
func (e *RefusedError) isTemporary() bool {
	switch e.meaning() {
	case wire.UnspecifiedError, wire.ImplementationError, wire.ServerUnavailable, wire.ServerBusy, wire.ServerShuttingDown,
		wire.KeepAliveTimeout, wire.AdministrativeAction, wire.ConnectionRateExceeded, wire.MaximumConnectTime:
		return true
	case wire.QuotaExceeded:
		return e.Op == OpConnect // on an open connection, it means that messages were dropped
	}
	return false
}

// redirects reports whether only another broker can help.
func (e *RefusedError) redirects() bool {
	return e.meaning() == wire.UseAnotherServer || e.meaning() == wire.ServerMoved
}

func refused(op Operation, subject string, code wire.Code, detail string) *RefusedError {
	return &RefusedError{Op: op, Subject: subject, Code: byte(code), Detail: detail}
}

// A NoReplyError is a reply that the broker has not sent. It may have acted all the same.
type NoReplyError struct {
	Op      Operation
	Address string
	Reply   string // the packet that is due, such as "SUBACK"
	Subject string // the topic, or the request's first filter
	QoS     byte   // of the publish, or the highest that a subscribe asked for
	Waited  time.Duration
}

func (e *NoReplyError) Error() string {
	return fmt.Sprintf("%s has sent no %s for %.200q in %v", e.Address, e.Reply, e.Subject, roughly(e.Waited))
}

func roughly(d time.Duration) time.Duration {
	if d < time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Truncate(time.Second)
}

// A lossError is ErrConnectionLost with its cause.
type lossError struct {
	address string
	cause   error
}

func (e *lossError) Error() string {
	if refusal, ok := errors.AsType[*RefusedError](e.cause); ok {
		return refusal.Error()
	}
	if errors.Is(e.cause, ErrNoQoS2) {
		return fmt.Sprintf("at %s, %v", e.address, e.cause)
	}
	return fmt.Sprintf("lost the connection to %s: %v", e.address, e.cause)
}

func (e *lossError) Unwrap() []error { return []error{ErrConnectionLost, e.cause} }

func tooLarge(op Operation, subject string, size, limit int) *RefusedError {
	return refused(op, subject, wire.PacketTooLarge, fmt.Sprintf("it has %d bytes and the limit is %d", size, limit))
}

func errWrongReply(got, due wire.Type) error {
	return pahoconn.ProtocolErrorf("a %v where a %v was due", got, due)
}

// trimNetworkError strips from a network error the operation and the address, which the
// sentence around it gives already. Every way of being hung up on becomes ErrHungUp.
func trimNetworkError(err error) error {
	for _, hangUp := range []error{io.EOF, io.ErrClosedPipe, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, hangUp) {
			return ErrHungUp
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

func errNeedsV5(feature string, v Version) error {
	return fmt.Errorf("%s needs MQTT 5, but the connection is MQTT %v", feature, v)
}
