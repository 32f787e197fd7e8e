package probe

import (
	"errors"
	"fmt"

	"example.com/mq/internal/mqtt/wire"
)

var errHungUp = errors.New("the broker hung up")

func protocolError(fault *wire.Error) error {
	return fmt.Errorf("the broker broke the protocol: %.200q", fault.Detail)
}

// A refusal is a reason code, in a reply or a DISCONNECT.
type refusal struct {
	code   wire.Code
	reason string
}

func refusalIn(code wire.Code, properties wire.Properties) error {
	if !code.Failed() {
		return nil
	}
	return refusal{code, properties.Text(wire.ReasonString)}
}

func (r refusal) Error() string {
	text := fmt.Sprintf("the broker said %q", r.code.Words())
	if r.reason != "" {
		text += fmt.Sprintf(", %.200q", r.reason)
	}
	return text
}

// A missing is the error for something that did not come in time. Its value names that thing.
type missing string

func (m missing) Error() string { return "no " + string(m) + " came" }

func isMissing(err error) bool {
	_, ok := errors.AsType[missing](err)
	return ok
}

// A connectError is a failure to dial, or to get a CONNACK that accepts the client.
type connectError struct{ error }

func (e connectError) Error() string { return "on connecting, " + e.error.Error() }
func (e connectError) Unwrap() error { return e.error }

// meansUnsupported reports whether err is one of the ways in which brokers say that they
// lack something. A refusal that is about this user or this moment is not.
func meansUnsupported(err error) bool {
	r, refused := errors.AsType[refusal](err)
	if !refused {
		return errors.Is(err, errHungUp) || isMissing(err)
	}
	switch r.code {
	case wire.UnspecifiedError, wire.MalformedPacket, wire.ProtocolError, wire.ImplementationError, wire.UnsupportedVersion,
		wire.TopicFilterInvalid, wire.RetainNotSupported, wire.QoSNotSupported, wire.SharedNotSupported, wire.WildcardsNotSupported:
		return true
	}
	return false
}

// mayHaveActed reports whether the broker may have acted on a publish in spite of err.
// RabbitMQ keeps or clears a retained message even when a subscriber's queue rejects
// its copy. It then answers with one of these codes, or on MQTT 3 not at all.
func mayHaveActed(err error) bool {
	r, refused := errors.AsType[refusal](err)
	if !refused {
		return isMissing(err)
	}
	return r.code == wire.UnspecifiedError || r.code == wire.ImplementationError || r.code == wire.QuotaExceeded
}

// during names the step that failed, if one did.
func during(step string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("on %s, %w", step, err)
}
