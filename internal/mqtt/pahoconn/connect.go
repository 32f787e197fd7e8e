package pahoconn

import (
	"context"

	"github.com/eclipse/paho.golang/paho"

	"example.com/mq/internal/mqtt/wire"
)

// A RefusedError is a CONNACK that refuses the connection.
type RefusedError struct {
	Code       wire.Code // an MQTT 5 code on every version
	Properties wire.Properties
}

func (e *RefusedError) Error() string { return "the broker refused the connection: " + e.Code.String() }

// Connect sends the CONNECT and waits for the CONNACK. After an error the connection is
// closed. A refusal is a [*RefusedError].
//
// The packet should have a session expiry on MQTT 3 too, if the session is to last. There
// it never reaches the network, but tells the Session to keep its state.
func (c *Conn) Connect(ctx context.Context, p *wire.Connect) error {
	c.connect = p
	c.reader.maxAlias = p.Properties.Int(wire.TopicAliasMaximum, 0)
	connack, err := c.paho.Connect(ctx, pahoConnect(p))
	if err == nil {
		return nil
	}
	<-c.writerDone
	if connack == nil || !wire.Code(connack.ReasonCode).Failed() {
		return err
	}
	return &RefusedError{c.reader.connack.Code, c.reader.connack.Properties}
}

// pahoConnect converts all but the will. paho would drop most of a will's properties, so
// the adapter adds the will to the packet that paho writes.
func pahoConnect(p *wire.Connect) *paho.Connect {
	converted := &paho.Connect{
		ClientID:     p.ClientID,
		CleanStart:   p.CleanStart,
		KeepAlive:    p.KeepAlive,
		Password:     p.Password,
		PasswordFlag: p.Password != nil,
		Properties:   pahoConnectProperties(p.Properties),
	}
	if p.Username != nil {
		converted.Username = *p.Username
		converted.UsernameFlag = true
	}
	return converted
}

func pahoConnectProperties(properties wire.Properties) *paho.ConnectProperties {
	p := &paho.ConnectProperties{RequestProblemInfo: true} // MQTT's default
	for id, v := range properties.All() {
		switch id {
		case wire.SessionExpiry:
			p.SessionExpiryInterval = new(v.Int)
		case wire.ReceiveMaximum:
			p.ReceiveMaximum = new(uint16(v.Int))
		case wire.MaximumPacketSize:
			p.MaximumPacketSize = new(v.Int)
		case wire.TopicAliasMaximum:
			p.TopicAliasMaximum = new(uint16(v.Int))
		case wire.RequestProblemInfo:
			p.RequestProblemInfo = v.Int == 1
		case wire.RequestResponseInfo:
			p.RequestResponseInfo = v.Int == 1
		case wire.AuthenticationMethod:
			p.AuthMethod = string(v.Bytes)
		case wire.AuthenticationData:
			p.AuthData = v.Bytes
		case wire.UserProperty:
			p.User.Add(string(v.Name), string(v.Bytes))
		}
	}
	return p
}
