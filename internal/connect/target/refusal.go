package target

import (
	"context"
	"errors"
	"net"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/net/wsconn"
	"example.com/mq/pkg/client"
)

// An httpRefusal is a broker's "not authorized" that came before any MQTT.
type httpRefusal struct {
	*client.RefusedError
	status *wsconn.StatusError
}

func (e httpRefusal) Unwrap() []error { return []error{e.RefusedError, e.status} }

// withRefusals turns HTTP's 401 and 403 into the refusal that a CONNACK would have been.
// A client then gives up, and does not try an expired token again for ever.
func withRefusals(dialer *transport.Dialer, address string, v client.Version) dialFunc {
	code := byte(wire.NotAuthorized)
	if v == client.V31 || v == client.V311 {
		code = wire.NotAuthorized.ReturnCode()
	}
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dialer.Dial(ctx)
		if status, ok := errors.AsType[*wsconn.StatusError](err); ok && status.Denied() {
			refusal := &client.RefusedError{Op: client.OpConnect, Subject: address, Code: code, Detail: status.Error()}
			return nil, httpRefusal{refusal, status}
		}
		return conn, err
	}
}
