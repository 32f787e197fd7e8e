// Package deadletter publishes a message that could not be dealt with, along with the
// reason. It is --dead-letter, for mq work and mq bridge.
package deadletter

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/client"
)

// A Sender publishes dead letters to one topic.
type Sender struct {
	Topic  string
	Client *client.Client
	// Publish returns once Client's broker has confirmed a message, and says if it found no subscriber.
	Publish func(client.Message) (unmatched bool, err error)
}

// A Failure is why a message could not be dealt with.
type Failure struct {
	Cause    error
	Attempts int
}

// A form is one way to write a dead letter. Every form has the whole payload, since
// its message is acknowledged once the letter is taken.
type form struct {
	payload    []byte
	properties client.Properties
	omitted    []string // what it goes without
}

// Send publishes the fullest form that the broker takes. It says what became of the
// message, in words that follow "it".
func (s Sender) Send(d *client.Delivery, failed Failure) (fate string, err error) {
	forms, isTooLarge := formsWithProperties(d, failed), isRefusedForSize
	if s.Client.Version() != client.V5 { // an MQTT 3 broker can refuse only by hanging up
		forms, isTooLarge = formsWithEnvelope(d, failed), s.isHangUp
	}
	var sent form
	var unmatched bool
	for _, sent = range forms {
		unmatched, err = s.publish(sent, d.QoS)
		if !isTooLarge(err) {
			break
		}
	}
	if err != nil {
		return "", err
	}
	fate = fmt.Sprintf("went to %.200q", s.Topic)
	if len(sent.omitted) > 0 {
		fate += ", without what did not fit (" + strings.Join(sent.omitted, ", ") + ")"
	}
	if unmatched {
		fate += ", where no subscriber keeps it"
	}
	return fate, nil
}

func (s Sender) publish(letter form, receivedAt byte) (unmatched bool, err error) {
	m := client.Message{Topic: s.Topic, Payload: letter.payload, QoS: max(receivedAt, 1), Properties: letter.properties}
	unmatched, err = s.Publish(m)
	if isRefusedWith(err, wire.QoSNotSupported) && receivedAt == 0 {
		m.QoS = 0 // the broker takes no higher QoS
		return s.Publish(m)
	}
	return unmatched, err
}

// isHangUp reports whether err is a lost connection that the client is making again.
func (s Sender) isHangUp(err error) bool {
	return errors.Is(err, client.ErrConnectionLost) && s.Client.Err() == nil
}

func isRefusedForSize(err error) bool { return isRefusedWith(err, wire.PacketTooLarge) }

func isRefusedWith(err error, code wire.Code) bool {
	refusal, ok := errors.AsType[*client.RefusedError](err)
	return ok && refusal.Op == client.OpPublish && wire.Code(refusal.Code) == code
}

// reason returns the cause for a dead letter. It is cut short, since it may quote the broker at any length.
func (f Failure) reason() string { return validText(fmt.Sprintf("%.1000s", f.Cause.Error())) }

// validText replaces what no MQTT string may hold, since the whole letter would be refused for it.
func validText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\ufffd"), "\x00", "\ufffd")
}

// formsWithProperties returns the whole letter, and then ever smaller ones. It drops
// the expiry, which would lose the letter, and sets the Response Topic aside, or a
// worker that reads dead letters would answer it.
func formsWithProperties(d *client.Delivery, failed Failure) (forms []form) {
	p := d.Properties
	notes := []client.UserProperty{
		{Name: "mq-topic", Value: validText(d.Topic)},
		{Name: "mq-error", Value: failed.reason()},
		{Name: "mq-attempts", Value: strconv.Itoa(failed.Attempts)},
	}
	if p.ResponseTopic != "" {
		notes = append(notes, client.UserProperty{Name: "mq-response-topic", Value: p.ResponseTopic})
	}
	own := client.Properties{PayloadFormat: p.PayloadFormat, ContentType: p.ContentType, CorrelationData: p.CorrelationData}
	own.User = slices.DeleteFunc(slices.Clone(p.User), func(user client.UserProperty) bool {
		return user.Name == omittedNote || slices.ContainsFunc(notes, named(user.Name))
	})
	var omitted []string
	add := func(more ...client.UserProperty) {
		letter := form{d.Payload, own, slices.Clone(omitted)}
		letter.properties.User = slices.Concat(own.User, notes, more)
		forms = append(forms, letter)
	}
	// Each shortened form comes twice: with the note of what it omits, and without.
	addShortened := func() {
		add(client.UserProperty{Name: omittedNote, Value: strings.Join(omitted, ",")})
		add()
	}
	add()
	for _, name := range []string{"mq-error", "mq-attempts", "mq-response-topic", "mq-topic"} {
		if slices.ContainsFunc(notes, named(name)) {
			notes = slices.DeleteFunc(notes, named(name))
			omitted = append(omitted, name)
			addShortened()
		}
	}
	if own.PayloadFormat != nil || own.ContentType != "" || len(own.CorrelationData)+len(own.User) > 0 {
		own = client.Properties{}
		omitted = append(omitted, "properties")
		addShortened()
	}
	return forms
}

// omittedNote is the user property that lists what a shortened letter omits.
const omittedNote = "mq-omitted"

func named(name string) func(client.UserProperty) bool {
	return func(p client.UserProperty) bool { return p.Name == name }
}

// formsWithEnvelope is for MQTT 3, which has no properties. It returns a letter that wraps the
// payload and the failure in JSON, and then the bare payload.
func formsWithEnvelope(d *client.Delivery, failed Failure) []form {
	envelope := struct {
		Topic         string  `json:"topic"`
		Error         string  `json:"error"`
		Attempts      int     `json:"attempts"`
		Payload       *string `json:"payload,omitempty"`
		PayloadBase64 []byte  `json:"payload_base64,omitempty"`
	}{Topic: d.Topic, Error: failed.reason(), Attempts: failed.Attempts}
	envelope.Payload, envelope.PayloadBase64 = record.TextOrBinary(d.Payload)
	return []form{{payload: []byte(record.Compact(envelope))}, {payload: d.Payload, omitted: []string{"the JSON envelope"}}}
}
