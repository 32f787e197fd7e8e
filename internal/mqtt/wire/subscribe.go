package wire

// Subscribe asks for subscriptions.
type Subscribe struct {
	PacketID      uint16
	Properties    Properties
	Subscriptions []Subscription
}

// A Subscription is one filter of a Subscribe, with its options.
type Subscription struct {
	Filter            string
	QoS               byte
	NoLocal           bool
	RetainAsPublished bool
	RetainHandling    RetainHandling
}

// RetainHandling says when a subscription gets the retained messages.
type RetainHandling byte

// The values of the Retain Handling option.
const (
	RetainedAlways RetainHandling = iota
	RetainedIfNew
	RetainedNever
)

const (
	noLocalFlag           = 0x04
	retainAsPublishedFlag = 0x08
	retainHandlingShift   = 4
)

// Options returns the byte that follows the filter in MQTT 5.
func (s Subscription) Options() byte {
	flags := bit(s.NoLocal, noLocalFlag) | bit(s.RetainAsPublished, retainAsPublishedFlag)
	return s.QoS | flags | byte(s.RetainHandling)<<retainHandlingShift
}

// Decode fills in s.
func (s *Subscribe) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	s.PacketID = d.packetID()
	s.Properties = d.properties(TypeSubscribe)
	d.needFilter()
	for d.more() {
		filter := d.string()
		options := d.byte()
		sub := Subscription{
			Filter:            filter,
			QoS:               options & 3,
			NoLocal:           options&noLocalFlag != 0,
			RetainAsPublished: options&retainAsPublishedFlag != 0,
			RetainHandling:    RetainHandling(options >> retainHandlingShift),
		}
		if options > 0x3f || v != V5 && options > 2 { // [MQTT-3.8.3-5]
			d.fail(MalformedPacket, "reserved option bits are set")
		} else if sub.QoS > 2 || sub.RetainHandling > RetainedNever {
			d.fail(ProtocolError, "QoS or Retain Handling is 3")
		}
		s.Subscriptions = append(s.Subscriptions, sub)
	}
	return d.err
}

func (d *decoder) needFilter() {
	if !d.more() { // [MQTT-3.8.3-2], [MQTT-3.10.3-2]
		d.fail(ProtocolError, "there is no filter")
	}
}

// Append implements [Packet].
func (s *Subscribe) Append(dst []byte, v Version) []byte {
	body := s.Properties.appendTo(appendUint16(nil, s.PacketID), v)
	for _, sub := range s.Subscriptions {
		options := sub.QoS
		if v == V5 {
			options = sub.Options()
		}
		body = append(appendField(body, sub.Filter), options)
	}
	return appendFrame(dst, TypeSubscribe, body)
}

// Unsubscribe ends subscriptions.
type Unsubscribe struct {
	PacketID   uint16
	Properties Properties
	Filters    []string
}

// Decode fills in u.
func (u *Unsubscribe) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	u.PacketID = d.packetID()
	u.Properties = d.properties(TypeUnsubscribe)
	d.needFilter()
	for d.more() {
		u.Filters = append(u.Filters, d.string())
	}
	return d.err
}

// Append implements [Packet].
func (u *Unsubscribe) Append(dst []byte, v Version) []byte {
	body := u.Properties.appendTo(appendUint16(nil, u.PacketID), v)
	for _, filter := range u.Filters {
		body = appendField(body, filter)
	}
	return appendFrame(dst, TypeUnsubscribe, body)
}

// Results is a SUBACK or an UNSUBACK, with one code for each filter. An MQTT 3
// UNSUBACK has none.
type Results struct {
	Type       Type
	PacketID   uint16
	Properties Properties
	Codes      []Code
}

// ResultsSize returns the size in MQTT 5 of [Results] with so many codes and no properties.
func ResultsSize(codes int) int {
	const packetID, noProperties = 2, 1
	body := packetID + noProperties + codes
	return 1 + varintSize(body) + body
}

// Decode fills in r.
func (r *Results) Decode(f Frame, v Version) *Error {
	var d decoder
	d.open(f, v)
	r.Type = f.Type()
	r.PacketID = d.packetID()
	r.Properties = d.properties(r.Type)
	for (v == V5 || r.Type == TypeSuback) && d.more() {
		r.Codes = append(r.Codes, Code(d.byte()))
	}
	return d.finish()
}

// Append implements [Packet].
func (r *Results) Append(dst []byte, v Version) []byte {
	body := r.Properties.appendTo(appendUint16(nil, r.PacketID), v)
	for _, code := range r.Codes {
		if v == V5 {
			body = append(body, byte(code))
		} else if r.Type == TypeSuback {
			body = append(body, byte(min(code, UnspecifiedError))) // the one refusal that MQTT 3 has
		}
	}
	return appendFrame(dst, r.Type, body)
}
