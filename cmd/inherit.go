package cmd

import (
	"cmp"
	"os"
	"slices"

	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/connect/inherit"
	"example.com/mq/internal/net/transport"
)

// This file takes over the connection of a parent mq, and hands this one's down to a child.

// readInherited takes the parent's settings, if every broker of this command is one of the parent's.
func (o *addressOptions) readInherited(flags *pflag.FlagSet) error {
	variable := o.getenv(transport.InheritedVariable)
	if variable == "" || o.serve {
		return nil
	}
	parent, err := inherit.Decode(variable)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(o.brokers, func(b transport.Broker) bool { return parent.Find(b.Endpoint) == nil }) {
		return nil
	}
	o.parent = parent
	for i := range o.brokers {
		e := &o.brokers[i].Endpoint
		e.Query = cmp.Or(e.Query, parent.Find(*e).Query)
	}
	return o.applySettings(flags, parent.Settings, transport.InheritedVariable)
}

// exportedBrokers returns the brokers as a child's MQ_URL lists them. Any program can read that, and mq
// sends its secrets to other ports too, so it has only those that came from --brokers or MQ_URL.
func (o *addressOptions) exportedBrokers() []transport.Broker {
	brokers := slices.Clone(o.brokers)
	if o.context != nil || o.urlTopic != nil {
		for i, b := range brokers {
			brokers[i] = b.WithoutSecrets()
		}
	}
	return brokers
}

// withoutStreams leaves out the files that a child cannot read. A job would take its payload for /dev/stdin.
func withoutStreams(settings []contextfile.Setting) []contextfile.Setting {
	isOfPair := func(s contextfile.Setting) bool { return s.Flag == "cert" || s.Flag == "key" }
	losesPair := slices.ContainsFunc(settings, func(s contextfile.Setting) bool { return isOfPair(s) && isStream(s) })
	return slices.DeleteFunc(slices.Clone(settings), func(s contextfile.Setting) bool { return isStream(s) || losesPair && isOfPair(s) })
}

// forChild returns what a child inherits. The password command has run by now, and the key is unlocked.
func (o *addressOptions) forChild(flags *pflag.FlagSet) *inherit.Connection {
	c := &inherit.Connection{Settings: withoutStreams(o.settings), Variables: map[string][]byte{}}
	for i, b := range o.brokers {
		login := o.login(flags, b)
		c.Brokers = append(c.Brokers, inherit.Broker{
			URL: o.exported[i].ChildURL(), Query: b.Endpoint.Query, Username: login.Username, Password: login.Password,
		})
	}
	// The URL of a Unix socket cannot say what is spoken over it.
	if e := o.brokers[0].Endpoint; len(o.brokers) == 1 && e.Socket != "" {
		if e.WebSocket && !o.webSocket {
			c.Settings = append(c.Settings, contextfile.Setting{Flag: "ws", Value: "true"})
		}
		if t := o.dial.TLS; e.TLS && t.CAFile == "" && t.CAPath == "" && !t.SystemRoots {
			c.Settings = append(c.Settings, contextfile.Setting{Flag: "tls-use-os-certs", Value: "true"})
		}
	}
	if passphrase := o.dial.TLS.Passphrase; passphrase != nil {
		c.KeyPassphrase = []byte(passphrase.Text)
	}
	for _, name := range []string{"MQ_USERNAME", "MQ_PASSWORD"} {
		if text := os.Getenv(name); text != "" {
			c.Variables[name] = []byte(text)
		}
	}
	return c
}
