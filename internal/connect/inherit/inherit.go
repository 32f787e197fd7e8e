// Package inherit hands the credentials and settings of mq's connection down to the mq
// in a job or an --on-ready command. They travel in one environment variable, and hold
// only for the brokers that it names.
package inherit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/net/transport"
)

// formatVersion lets a child of another release tell that it cannot read the variable.
const formatVersion = 1

// A Connection is what the parent connected with.
type Connection struct {
	Version       int                   `json:"version"`
	Brokers       []Broker              `json:"brokers"`
	Settings      []contextfile.Setting `json:"settings,omitempty"`
	KeyPassphrase []byte                `json:"key_passphrase,omitempty"`
	// Variables has the parent's MQ_USERNAME and MQ_PASSWORD. The parent has already weighed
	// those against its flags, so in the child only another value counts.
	Variables map[string][]byte `json:"variables,omitempty"`
}

// A Broker is one of the parent's brokers, with the secrets that the parent sent it.
type Broker struct {
	URL      string `json:"url"` // as it is in the child's MQ_URL
	Query    string `json:"query,omitempty"`
	Username string `json:"username,omitempty"`
	Password []byte `json:"password"` // nil for none, which is not the same as an empty one
}

// Encode returns the value of [transport.InheritedVariable].
func (c Connection) Encode() string {
	c.Version = formatVersion
	text, _ := json.Marshal(c) // None of its types can fail.
	return string(text)
}

// Decode is the reverse of [Connection.Encode]. Its error quotes nothing, since the text holds secrets.
func Decode(text string) (*Connection, error) {
	var c Connection
	err := json.Unmarshal([]byte(text), &c)
	isUnknown := func(s contextfile.Setting) bool {
		_, found := contextfile.KindOf(s.Flag)
		return !found
	}
	if err != nil || c.Version != formatVersion || slices.ContainsFunc(c.Settings, isUnknown) {
		return nil, fmt.Errorf("%s was not set by this release of mq; run the same mq as the parent process, or unset it",
			transport.InheritedVariable)
	}
	return &c, nil
}

// Find returns the parent's broker at an endpoint, or nil if it has none there. c is nil without a parent.
func (c *Connection) Find(e transport.Endpoint) *Broker {
	if c == nil {
		return nil
	}
	for i, b := range c.Brokers {
		if own, _, err := transport.ParseURL(b.URL); err == nil && own.IsSameBroker(e) {
			return &c.Brokers[i]
		}
	}
	return nil
}

// HasInURL reports whether these are the credentials that the parent put in MQ_URL.
func (b *Broker) HasInURL(c transport.Credentials) bool {
	_, own, _ := transport.ParseURL(b.URL)
	return own.Username == c.Username && bytes.Equal(own.Password, c.Password)
}
