// Package wire encodes and decodes MQTT 3.1, 3.1.1 and 5 packets.
//
// It checks the form of a packet, and leaves the meaning of topics and filters
// to pkg/match. Decoding does not copy: byte slices, and the topic of a
// [Publish], point into the frame and last only as long as it does.
package wire

import "fmt"

// A Version is the protocol level of a CONNECT packet.
type Version byte

// The protocol versions.
const (
	V31  Version = 3
	V311 Version = 4
	V5   Version = 5
)

func (v Version) String() string {
	switch v {
	case V31:
		return "3.1"
	case V311:
		return "3.1.1"
	}
	return fmt.Sprint(byte(v))
}

// A Type is the kind of a packet.
type Type byte

// The packet types. TypeWill is not one, but has its own set of properties.
const (
	TypeConnect Type = iota + 1
	TypeConnack
	TypePublish
	TypePuback
	TypePubrec
	TypePubrel
	TypePubcomp
	TypeSubscribe
	TypeSuback
	TypeUnsubscribe
	TypeUnsuback
	TypePingreq
	TypePingresp
	TypeDisconnect
	TypeAuth
	TypeWill
)

func (t Type) String() string {
	return [...]string{
		"reserved packet type 0", "CONNECT", "CONNACK", "PUBLISH", "PUBACK", "PUBREC", "PUBREL", "PUBCOMP",
		"SUBSCRIBE", "SUBACK", "UNSUBSCRIBE", "UNSUBACK", "PINGREQ", "PINGRESP", "DISCONNECT", "AUTH", "a will",
	}[t]
}

// flags returns the fixed low bits of the first byte, for any type but PUBLISH.
func (t Type) flags() byte {
	if t == TypePubrel || t == TypeSubscribe || t == TypeUnsubscribe {
		return 2
	}
	return 0
}

// Limits of the protocol itself.
const (
	MaxVarint      = 1<<28 - 1
	MaxPacketSize  = 5 + MaxVarint
	MaxFieldLength = 1<<16 - 1 // of a string or of binary data
	MaxInFlight    = 1<<16 - 1
	NeverExpires   = 1<<32 - 1 // as a session expiry interval
)

// A Packet can be encoded for any version. What a version lacks is left out.
type Packet interface {
	// Append appends the encoded packet to dst.
	Append(dst []byte, v Version) []byte
}

// An Error is a reason to end a connection, with the code that says so.
type Error struct {
	Code   Code
	Detail string
}

func (e *Error) Error() string {
	if e.Detail == "" {
		return e.Code.String()
	}
	return e.Code.String() + ": " + e.Detail
}

// Errorf returns an [Error] with a formatted detail.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Decode decodes a frame. A CONNECT names its own version, and ignores v.
func Decode(f Frame, v Version) (Packet, *Error) {
	switch t := f.Type(); t {
	case TypeConnect:
		return decodeAs[Connect](f, v)
	case TypeConnack:
		return decodeAs[Connack](f, v)
	case TypePublish:
		return decodeAs[Publish](f, v)
	case TypePuback, TypePubrec, TypePubrel, TypePubcomp:
		return decodeAs[Ack](f, v)
	case TypeSubscribe:
		return decodeAs[Subscribe](f, v)
	case TypeUnsubscribe:
		return decodeAs[Unsubscribe](f, v)
	case TypeSuback, TypeUnsuback:
		return decodeAs[Results](f, v)
	case TypePingreq, TypePingresp:
		return decodeAs[Ping](f, v)
	case TypeDisconnect:
		return decodeAs[Disconnect](f, v)
	case TypeAuth:
		return nil, Errorf(ProtocolError, "AUTH without an authentication method")
	default:
		return nil, Errorf(MalformedPacket, "%v", t)
	}
}

type decodable[T any] interface {
	*T
	Packet
	Decode(Frame, Version) *Error
}

func decodeAs[T any, P decodable[T]](f Frame, v Version) (Packet, *Error) {
	p := P(new(T))
	if err := p.Decode(f, v); err != nil {
		return nil, err
	}
	return p, nil
}
