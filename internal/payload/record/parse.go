package record

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"example.com/mq/pkg/client"
)

// An input is a line as it is read: a recording's, or one of mq tree --json, or
// one of mosquitto_sub's %j and %J.
type input struct {
	Time          *string         `json:"time"`
	Topic         string          `json:"topic"`
	QoS           byte            `json:"qos"`
	Retain        *flag           `json:"retain"`
	Properties    inputProperties `json:"properties"`
	Payload       json.RawMessage `json:"payload"`
	PayloadBase64 []byte          `json:"payload_base64"`

	Decoding

	// These are mq tree's.
	Retained       *flag `json:"retained"`
	PayloadOmitted bool  `json:"payload_omitted"`
	Count          int64 `json:"count"`
	Bytes          int64 `json:"bytes"`

	// These are mosquitto's.
	Timestamp     json.RawMessage `json:"tst"`
	PayloadLength *int            `json:"payloadlen"`
	PacketID      uint16          `json:"mid"`
}

type inputProperties struct {
	PayloadFormat   *byte      `json:"payload-format-indicator"`
	MessageExpiry   *uint32    `json:"message-expiry-interval"`
	ContentType     string     `json:"content-type"`
	ResponseTopic   string     `json:"response-topic"`
	CorrelationData string     `json:"correlation-data"`
	User            [][]string `json:"user-property"`
	MosquittoUser   userObject `json:"user-properties"`
	SubscriptionIDs any        `json:"subscription-identifier"`
	TopicAlias      any        `json:"topic-alias"`
}

// Parse reads one line. The time is zero when the line has none.
func Parse(text []byte) (client.Message, time.Time, error) {
	var in input
	if err := in.decode(text); err != nil {
		return client.Message{}, time.Time{}, err
	}
	at, err := in.time()
	if err != nil {
		return client.Message{}, time.Time{}, err
	}
	m, err := in.message()
	return m, at, err
}

func (in *input) message() (client.Message, error) {
	payload, err := in.payload()
	if err != nil {
		return client.Message{}, err
	}
	properties, err := in.properties()
	if err != nil {
		return client.Message{}, err
	}
	retain := cmp.Or(in.Retain, in.Retained, new(flag))
	m := client.Message{Topic: in.Topic, Payload: payload, QoS: in.QoS, Retain: bool(*retain), Properties: properties}
	return m, m.Check()
}

func (in *input) decode(text []byte) error {
	// encoding/json would silently replace what is not Unicode.
	if !utf8.Valid(text) || hasLoneSurrogate(text) {
		return errors.New("it is not valid Unicode; a binary payload goes in payload_base64")
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(in)
	mismatch, isMismatch := errors.AsType[*json.UnmarshalTypeError](err)
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case isMismatch && mismatch.Field == "":
		return errors.New("it is not a JSON object")
	case isMismatch:
		return fmt.Errorf("%q cannot be the %s that it is", mismatch.Field, mismatch.Value)
	case isSyntax || errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is not one whole JSON object: %w", err)
	case err != nil:
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return errors.New("something follows the object; each needs a line of its own")
	case in.Topic == "":
		return errors.New(`it has no "topic"`)
	case in.Retain != nil && in.Retained != nil && *in.Retain != *in.Retained:
		return errors.New(`its "retain" and "retained" disagree; leave one out`)
	}
	return nil
}

func isAbsent(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// payload takes a string for its text, and any other JSON value as it is written.
func (in *input) payload() ([]byte, error) {
	var payload []byte
	switch {
	case in.PayloadOmitted:
		// An empty payload in its place would clear a retained message.
		return nil, errors.New("mq tree did not keep its payload; record this topic with 'mq sub --json'")
	case in.Retained != nil && bool(*in.Retained) && in.Count > 1 && string(in.Payload) == `""`:
		return nil, errors.New("mq tree's last payload here was an empty live one, which would clear the retained message; " +
			"record this topic with 'mq sub --json'")
	case string(in.Payload) == "null" && in.PayloadBase64 == nil && in.PayloadLength != nil && *in.PayloadLength > 0:
		return in.Payload, nil // %J writes null both for the text "null" and for no payload
	case isAbsent(in.Payload):
		payload = in.PayloadBase64
	case in.PayloadBase64 != nil:
		return nil, errors.New(`it has both "payload" and "payload_base64"`)
	case in.Payload[0] != '"':
		return in.Payload, nil // %J changes the spacing, so "payloadlen" cannot be checked
	default:
		var text string
		if err := json.Unmarshal(in.Payload, &text); err != nil {
			return nil, err
		}
		payload = []byte(text)
	}
	return in.checkLength(payload)
}

// checkLength refuses a payload that mosquitto's formats have changed. What %j does to
// binary data can look the same as what %J does to a JSON string, so neither is undone.
func (in *input) checkLength(payload []byte) ([]byte, error) {
	if in.PayloadLength == nil || *in.PayloadLength == len(payload) {
		return payload, nil
	}
	return nil, fmt.Errorf(`its payload has %d bytes and "payloadlen" says %d: `+
		`%%j does not keep a binary payload, nor %%J the quotes of a JSON string; `+
		`record with 'mq sub --json', or remove "payloadlen" to publish it as it is`, len(payload), *in.PayloadLength)
}

func (in *input) properties() (client.Properties, error) {
	from := &in.Properties
	p := client.Properties{
		PayloadFormat: from.PayloadFormat,
		MessageExpiry: from.MessageExpiry,
		ContentType:   from.ContentType,
		ResponseTopic: from.ResponseTopic,
	}
	for _, pair := range from.User {
		if len(pair) != 2 {
			return p, errors.New(`each "user-property" must be a pair, ["NAME", "VALUE"]`)
		}
		p.User = append(p.User, client.UserProperty{Name: pair[0], Value: pair[1]})
	}
	p.User = append(p.User, from.MosquittoUser...)
	// mosquitto writes correlation data as text, and mq in base64.
	if in.isFromMosquitto() {
		p.CorrelationData = []byte(from.CorrelationData)
		return p, nil
	}
	var err error
	p.CorrelationData, err = base64.StdEncoding.DecodeString(from.CorrelationData)
	if err != nil {
		return p, fmt.Errorf(`"correlation-data": %w`, err)
	}
	return p, nil
}

func (in *input) isFromMosquitto() bool { return in.Timestamp != nil || in.PayloadLength != nil }

// A flag is true or false, which mosquitto 2.0 writes as 1 and 0.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	switch string(text) {
	case "true", "1":
		*f = true
	case "false", "0":
		*f = false
	default:
		return fmt.Errorf("the retain flag is %.20s, but must be true or false", text)
	}
	return nil
}

// A userObject is mosquitto's user properties: in 2.0 one object, whose names may
// repeat, and in 2.1 a list of objects.
type userObject []client.UserProperty

func (u *userObject) UnmarshalJSON(text []byte) error {
	errShape := errors.New(`"user-properties" must be an object of strings, or a list of such objects`)
	objects := []json.RawMessage{text}
	if text[0] == '[' || isAbsent(text) {
		objects = nil
		if err := json.Unmarshal(text, &objects); err != nil {
			return err
		}
	}
	for _, object := range objects {
		// A map would lose the order and the repeats. The text is known to be valid JSON.
		tokens := json.NewDecoder(bytes.NewReader(object))
		start, _ := tokens.Token()
		if start != json.Delim('{') {
			return errShape
		}
		for tokens.More() {
			name, _ := tokens.Token()
			value, _ := tokens.Token()
			text, isText := value.(string)
			if !isText {
				return errShape
			}
			*u = append(*u, client.UserProperty{Name: name.(string), Value: text})
		}
	}
	return nil
}

// hasLoneSurrogate reports whether text has a \u escape that is half of a UTF-16 pair.
func hasLoneSurrogate(text []byte) bool {
	// unit returns the value of the \uXXXX at an offset, or zero.
	unit := func(at int) rune {
		if at+6 > len(text) || text[at] != '\\' || text[at+1] != 'u' {
			return 0
		}
		n, _ := strconv.ParseUint(string(text[at+2:at+6]), 16, 16)
		return rune(n)
	}
	for at := 0; at < len(text); at++ {
		if text[at] != '\\' {
			continue
		}
		if first := unit(at); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, unit(at+6)) == utf8.RuneError {
				return true
			}
			at += 6
		}
		at++
	}
	return false
}
