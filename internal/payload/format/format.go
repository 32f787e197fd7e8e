package format

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ncruces/go-strftime"

	"example.com/mq/pkg/client"
)

// A Format writes messages.
type Format struct {
	Template  Template // nil for the payload, after the topic when Verbose
	Verbose   bool
	NoNewline bool
	Pretty    bool // indent %j and %J
	// ShowEmpty gives an empty payload its line, where mosquitto prints nothing or (null).
	ShowEmpty bool
	// Escape and EscapeJSON, if set, make what came from the network safe for a
	// terminal. The template's own escape sequences are the user's, and stay.
	Escape, EscapeJSON func(string) string
	// Warn is called for a payload that does not suit its field.
	Warn func(format string, args ...any)
	// OnOmit, if set, is called in place of Warn when such a payload is left out altogether.
	OnOmit func(reason error)
}

// Write writes one message. Any error is kept by w.
func (f *Format) Write(w *bufio.Writer, d *client.Delivery) {
	switch {
	case f.Template != nil:
		m := message{f, w, d, time.Now()}
		for _, field := range f.Template {
			m.write(field)
		}
	case len(d.Payload) > 0 || f.ShowEmpty:
		if f.Verbose {
			f.writeText(w, d.Topic)
			w.WriteByte(' ')
		}
		f.writeBytes(w, d.Payload)
	case f.Verbose && !f.NoNewline:
		f.writeText(w, d.Topic+" (null)")
	default:
		return
	}
	if !f.NoNewline {
		w.WriteByte('\n')
	}
}

func (f *Format) writeText(w *bufio.Writer, text string) {
	if f.Escape != nil {
		text = f.Escape(text)
	}
	w.WriteString(text)
}

func (f *Format) writeBytes(w *bufio.Writer, b []byte) {
	if f.Escape != nil {
		f.writeText(w, string(b))
	} else {
		w.Write(b)
	}
}

// A message is one delivery on its way through a template.
type message struct {
	*Format
	w   *bufio.Writer
	d   *client.Delivery
	now time.Time
}

func (m message) write(f field) {
	switch {
	case f.kind == literal:
		m.w.WriteString(f.text)
	case f.kind == conversion:
		m.convert(f)
	case f.verb == 'N':
		fmt.Fprintf(m.w, "%09d", m.now.Nanosecond())
	default:
		m.w.WriteString(strftime.Format(f.text, m.now))
	}
}

// convert writes a % field. It follows mosquitto in which fields heed a width, and which stay blank.
func (m message) convert(f field) {
	d, p := m.d, &m.d.Properties
	switch f.verb {
	case '%':
		m.w.WriteByte('%')
	case 't':
		m.text(f, d.Topic)
	case 'p':
		m.payload(f)
	case 'x':
		m.hex(f, "0123456789abcdef")
	case 'X':
		m.hex(f, "0123456789ABCDEF")
	case 'f', 'd':
		m.float(f)
	case 'j', 'J':
		m.json(f.verb == 'J')
	case 'l':
		m.number(f, int64(len(d.Payload)))
	case 'm':
		m.number(f, int64(d.PacketID))
	case 'q':
		m.w.WriteByte('0' + d.QoS)
	case 'r':
		if d.Retain {
			m.w.WriteByte('1')
		} else {
			m.w.WriteByte('0')
		}
	case 'I':
		m.text(f, m.now.Format("2006-01-02T15:04:05-0700"))
	case 'U':
		fmt.Fprintf(m.w, "%d.%09d", m.now.Unix(), m.now.Nanosecond())
	case 'C':
		if p.ContentType == "" {
			m.blank(f)
		} else {
			m.text(f, p.ContentType)
		}
	case 'R':
		if p.ResponseTopic != "" {
			m.text(f, p.ResponseTopic)
		}
	case 'D':
		m.writeBytes(m.w, p.CorrelationData)
	case 'P':
		var pairs []string
		for _, user := range p.User {
			pairs = append(pairs, user.Name+":"+user.Value)
		}
		m.writeText(m.w, strings.Join(pairs, " "))
	default:
		if n, found := numericProperty(d, f.verb); found {
			m.number(f, n)
		} else {
			m.blank(f)
		}
	}
}

func numericProperty(d *client.Delivery, verb byte) (n int64, found bool) {
	switch p := &d.Properties; {
	case verb == 'A' && p.TopicAlias != 0:
		return int64(p.TopicAlias), true
	case verb == 'E' && p.MessageExpiry != nil:
		return int64(*p.MessageExpiry), true
	case verb == 'F' && p.PayloadFormat != nil:
		return int64(*p.PayloadFormat), true
	case verb == 'S' && len(d.SubscriptionIDs) > 0:
		return int64(d.SubscriptionIDs[0]), true
	}
	return 0, false
}

func (f field) padding() byte {
	if f.zeros {
		return '0'
	}
	return ' '
}

func (m message) repeat(c byte, n int) {
	for range n {
		m.w.WriteByte(c)
	}
}

func (m message) blank(f field) { m.repeat(f.padding(), f.width) }

// aligned writes text with padding up to the width, which counts bytes as in C.
func (m message) aligned(f field, pad byte, text string) {
	if !f.left {
		m.repeat(pad, f.width-len(text))
	}
	m.writeText(m.w, text)
	if f.left {
		m.repeat(' ', f.width-len(text))
	}
}

func (m message) text(f field, text string) {
	if f.precision >= 0 {
		text = text[:min(len(text), f.precision)]
	}
	m.aligned(f, ' ', text)
}

func (m message) number(f field, n int64) { m.aligned(f, f.padding(), strconv.FormatInt(n, 10)) }

// clipped is the payload, cut to the width if there is one.
func (m message) clipped(f field) []byte {
	if f.width > 0 {
		return m.d.Payload[:min(len(m.d.Payload), f.width)]
	}
	return m.d.Payload
}

// payload writes %p. Like mosquitto, it follows a left-aligned field that has no
// width with as many spaces as the payload has bytes.
func (m message) payload(f field) {
	payload := m.clipped(f)
	spare := f.width - len(payload)
	if !f.left {
		m.repeat(f.padding(), spare)
	}
	m.writeBytes(m.w, payload)
	if f.left {
		m.repeat(' ', max(spare, -spare))
	}
}

// hex writes %x and %X, with a separator after each group of precision digits. Padding counts as digits.
func (m message) hex(f field, digits string) {
	payload := m.clipped(f)
	spare := -len(payload)
	if f.width > 0 {
		spare = f.width - 2*len(payload)
	}
	written := 0
	put := func(c byte, last bool) {
		m.w.WriteByte(c)
		written++
		if f.precision > 0 && written%f.precision == 0 && !last {
			m.w.WriteByte(f.separator)
		}
	}
	if !f.left {
		for range spare {
			put(f.padding(), false)
		}
	}
	for i, b := range payload {
		put(digits[b>>4], false)
		put(digits[b&15], i == len(payload)-1)
	}
	if f.left {
		m.repeat(' ', max(spare, -spare))
	}
}

func (m message) omit(reason error) {
	if m.OnOmit != nil {
		m.OnOmit(reason)
	} else {
		m.Warn("%v", reason)
	}
}

// float writes %f and %d, which take the payload as a C float or double.
func (m message) float(f field) {
	var value float64
	switch payload := m.d.Payload; {
	case f.verb == 'f' && len(payload) == 4:
		value = float64(math.Float32frombits(binary.NativeEndian.Uint32(payload)))
	case f.verb == 'd' && len(payload) == 8:
		value = math.Float64frombits(binary.NativeEndian.Uint64(payload))
	default:
		m.omit(fmt.Errorf("the payload on %.200q has %d bytes, but %%f takes 4 and %%d takes 8", m.d.Topic, len(payload)))
		return
	}
	if f.precision < 0 {
		f.precision = 6
	}
	sign := ""
	if math.Signbit(value) {
		sign = "-"
	}
	switch {
	case math.IsNaN(value):
		m.aligned(f, ' ', sign+"nan")
	case math.IsInf(value, 0):
		m.aligned(f, ' ', sign+"inf")
	case f.zeros && !f.left:
		m.w.WriteString(sign)
		f.width -= len(sign)
		m.aligned(f, '0', strconv.FormatFloat(math.Abs(value), 'f', f.precision, 64))
	default:
		m.aligned(f, ' ', strconv.FormatFloat(value, 'f', f.precision, 64))
	}
}
