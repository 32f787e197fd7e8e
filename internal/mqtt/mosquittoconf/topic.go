package mosquittoconf

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A Direction says which way a bridge forwards.
type Direction byte

// The directions.
const (
	Out  Direction = 1 // to the remote broker
	In   Direction = 2 // from the remote broker
	Both           = Out | In
)

// A Topic is a bridge's line "topic pattern [[[out|in|both] qos] local-prefix remote-prefix]".
// A part that is absent or written as "" has no text. The filters have not been checked.
type Topic struct {
	Pattern, LocalPrefix, RemotePrefix textfile.Value
	Direction                          Direction
	QoS                                int
}

// Local returns the filter for the messages on this broker.
func (t Topic) Local() string { return t.LocalPrefix.Text + t.Pattern.Text }

// Remote returns the filter for the messages on the other broker.
func (t Topic) Remote() string { return t.RemotePrefix.Text + t.Pattern.Text }

const emptyWord = `""`

func parseTopic(value textfile.Value) (Topic, error) {
	if value.Text == "" {
		return Topic{}, errors.New(`nothing follows "topic"`)
	}
	pattern, rest, err := cutPattern(value)
	if err != nil {
		return Topic{}, err
	}
	direction, rest := cutWord(rest)
	qos, rest := cutOptional(rest)
	t := Topic{Pattern: pattern, Direction: directionOf(direction.Text), QoS: LeadingNumber(qos.Text)}
	t.LocalPrefix, rest = cutOptional(rest)
	t.RemotePrefix, _ = cutOptional(rest)
	switch {
	case t.Direction == 0:
		return Topic{}, fmt.Errorf("the direction %.40q is not out, in or both", direction.Text)
	case t.QoS < 0 || t.QoS > 2:
		return Topic{}, fmt.Errorf("the QoS %.40q is not 0, 1 or 2", qos.Text)
	case strings.ContainsAny(t.LocalPrefix.Text+t.RemotePrefix.Text, "+#"):
		return Topic{}, errors.New("a prefix cannot hold + or #")
	case pattern.Text == "" && (t.LocalPrefix.Text == "" || t.RemotePrefix.Text == ""):
		return Topic{}, errors.New(`the pattern "" needs both a local and a remote prefix`)
	}
	return t, nil
}

// cutPattern takes quotes around a pattern with spaces, as mosquitto 2.1 does. Quotes
// around a single word are part of the pattern in 2.0, and 2.1 cannot read them.
func cutPattern(value textfile.Value) (pattern, rest textfile.Value, err error) {
	pattern, rest = cutWord(value)
	if pattern.Text == emptyWord {
		pattern.Text = ""
	}
	if !strings.HasPrefix(pattern.Text, `"`) || strings.Count(pattern.Text, `"`) > 1 {
		return pattern, rest, nil
	}
	pattern = from(value, 1)
	end := strings.IndexByte(pattern.Text, '"')
	if end < 0 {
		return pattern, rest, errors.New("the pattern has no closing quote")
	}
	rest = from(pattern, end+1)
	pattern.Text = pattern.Text[:end]
	return pattern, rest, nil
}

// cutOptional cuts a word that follows the direction. From there on a # starts a comment.
func cutOptional(text textfile.Value) (word, rest textfile.Value) {
	word, rest = cutWord(text)
	if strings.HasPrefix(word.Text, "#") {
		word.Text, rest.Text = "", ""
	}
	if word.Text == emptyWord {
		word.Text = ""
	}
	return word, rest
}

func directionOf(word string) Direction {
	switch strings.ToLower(word) {
	case "", "out":
		return Out
	case "in":
		return In
	case "both":
		return Both
	}
	return 0
}

// LeadingNumber reads a word as C's atoi does, so one that starts with no number is zero.
func LeadingNumber(word string) int {
	after := strings.TrimLeft(strings.TrimLeft(word, "+-"), "0123456789")
	n, _ := strconv.Atoi(word[:len(word)-len(after)])
	return n
}
