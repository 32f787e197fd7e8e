package wire

import "fmt"

// Connect opens a session.
type Connect struct {
	Version    Version
	Bridge     bool // the client is another broker, and has set mosquitto's flag on the protocol level
	ClientID   string
	CleanStart bool
	KeepAlive  uint16
	Username   *string
	Password   []byte   // nil when absent
	Will       *Publish // nil when absent
	Properties Properties
}

const (
	cleanStartFlag = 0x02
	willFlag       = 0x04
	willQoSShift   = 3
	willRetainFlag = 0x20
	passwordFlag   = 0x40
	usernameFlag   = 0x80
	// bridgeFlag is what a mosquitto bridge adds to the protocol level.
	bridgeFlag = 0x80
)

func (v Version) protocolName() string {
	if v == V31 {
		return "MQIsdp"
	}
	return "MQTT"
}

// ConnectVersion returns the version in which to answer a CONNECT, from as much of
// the packet as has arrived. It is zero unless that names MQTT and a level. A level
// that mq lacks gives 3.1.1, whose form of refusal every client understands.
func ConnectVersion(start []byte) Version {
	d := decoder{rest: start}
	first := d.byte()
	if TypeOf(first) != TypeConnect {
		return 0
	}
	d.varint()
	name, v, _ := d.protocol()
	switch {
	case d.err != nil || name != V31.protocolName() && name != V5.protocolName():
		return 0
	case v == V31 || v == V5:
		return v
	}
	return V311
}

func (d *decoder) protocol() (name string, v Version, bridge bool) {
	name = d.string()
	level := d.byte()
	return name, Version(level &^ bridgeFlag), level&bridgeFlag != 0
}

// Decode fills in c, for the version that the packet names. After an error, c
// has the fields that came before the fault.
func (c *Connect) Decode(f Frame, _ Version) *Error {
	var d decoder
	d.open(f, 0)
	name, v, bridge := d.protocol()
	if v < V31 || v > V5 || name != v.protocolName() { // [MQTT-3.1.2-1], [MQTT-3.1.2-2]
		d.fail(UnsupportedVersion, fmt.Sprintf("protocol %.16q, level %d", name, v))
	}
	c.Version, c.Bridge = v, bridge
	d.version = v
	flags := d.byte()
	willQoS := flags >> willQoSShift & 3
	switch {
	case flags&1 != 0: // [MQTT-3.1.2-3]
		d.fail(MalformedPacket, "the reserved flag is set")
	// [MQTT-3.1.2-11] to [MQTT-3.1.2-13]
	case willQoS == 3, flags&willFlag == 0 && (willQoS != 0 || flags&willRetainFlag != 0):
		d.fail(MalformedPacket, "the will flags are wrong")
	case v != V5 && flags&passwordFlag != 0 && flags&usernameFlag == 0:
		d.fail(MalformedPacket, "a password without a user name")
	}
	c.CleanStart = flags&cleanStartFlag != 0
	c.KeepAlive = d.uint16()
	c.Properties = d.properties(TypeConnect)
	c.ClientID = d.string()
	if flags&willFlag != 0 {
		c.Will = &Publish{QoS: willQoS, Retain: flags&willRetainFlag != 0}
		c.Will.Properties = d.properties(TypeWill)
		c.Will.Topic = d.string()
		c.Will.Payload = d.binary()
	}
	if flags&usernameFlag != 0 {
		c.Username = new(d.string())
	}
	if flags&passwordFlag != 0 {
		c.Password = d.binary()
	}
	return d.finish()
}

// Append implements [Packet]. It writes version v, whatever c.Version is.
func (c *Connect) Append(dst []byte, v Version) []byte {
	flags := bit(c.CleanStart, cleanStartFlag) | bit(c.Username != nil, usernameFlag) | bit(c.Password != nil, passwordFlag)
	if c.Will != nil {
		flags |= willFlag | c.Will.QoS<<willQoSShift | bit(c.Will.Retain, willRetainFlag)
	}
	body := appendField(nil, v.protocolName())
	body = append(body, byte(v)|bit(c.Bridge, bridgeFlag), flags)
	body = appendUint16(body, c.KeepAlive)
	body = c.Properties.appendTo(body, v)
	body = appendField(body, c.ClientID)
	if c.Will != nil {
		body = c.Will.Properties.appendTo(body, v)
		body = appendField(body, c.Will.Topic)
		body = appendField(body, c.Will.Payload)
	}
	if c.Username != nil {
		body = appendField(body, *c.Username)
	}
	if c.Password != nil {
		body = appendField(body, c.Password)
	}
	return appendFrame(dst, TypeConnect, body)
}

// Connack answers a Connect. Code is an MQTT 5 code on every version.
type Connack struct {
	SessionPresent bool
	Code           Code
	Properties     Properties
}

// Decode fills in c.
func (c *Connack) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	flags := d.byte()
	c.SessionPresent = flags&1 != 0 && v != V31
	// A broker that turns MQTT 5 down answers in the older form, with a return
	// code and no properties.
	c.Code = ConnackCode(d.byte())
	if d.more() {
		c.Properties = d.properties(TypeConnack)
	}
	return d.finish()
}

// Append implements [Packet].
func (c *Connack) Append(dst []byte, v Version) []byte {
	body := []byte{bit(c.SessionPresent && v != V31, 1), byte(c.Code)}
	if v != V5 {
		body[1] = c.Code.ReturnCode()
	}
	return appendFrame(dst, TypeConnack, c.Properties.appendTo(body, v))
}

// Disconnect ends a connection.
type Disconnect struct {
	Code       Code
	Properties Properties
}

// Decode fills in p.
func (p *Disconnect) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	p.Code, p.Properties = d.outcome()
	return d.finish()
}

// Append implements [Packet].
func (p *Disconnect) Append(dst []byte, v Version) []byte {
	if v != V5 || p.Code == Success && len(p.Properties) == 0 {
		return appendFrame(dst, TypeDisconnect, nil)
	}
	return appendFrame(dst, TypeDisconnect, p.Properties.appendTo([]byte{byte(p.Code)}, v))
}

// Ping is a PINGREQ or a PINGRESP.
type Ping struct{ Type Type }

// Decode fills in p.
func (p *Ping) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	p.Type = f.Type()
	return d.finish()
}

// Append implements [Packet].
func (p *Ping) Append(dst []byte, _ Version) []byte { return appendFrame(dst, p.Type, nil) }
