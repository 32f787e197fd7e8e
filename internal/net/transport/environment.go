package transport

import (
	"net"
	"strconv"
	"strings"
)

// The variables that hold more of a connection than MQ_URL does.
const (
	ContextVariable   = "MQ_CONTEXT"
	InheritedVariable = "MQ_INHERITED"
)

// Environment tells a child process how to reach the brokers from this machine. MQ_HOST and MQ_PORT
// are those of the first. It clears MQ_CONTEXT, which would win over MQ_URL, and what this process inherited.
func Environment(brokers ...Broker) []string {
	urls := make([]string, len(brokers))
	for i, b := range brokers {
		urls[i] = b.ChildURL()
	}
	host, port := "", ""
	if e := brokers[0].Endpoint.Reachable(); e.Socket == "" {
		host, port = e.Host, strconv.Itoa(e.Port)
	}
	return []string{
		"MQ_URL=" + strings.Join(urls, ","), "MQ_HOST=" + host, "MQ_PORT=" + port,
		ContextVariable + "=", InheritedVariable + "=",
	}
}

// Environment tells a child process how to reach the endpoint from this machine.
func (e Endpoint) Environment() []string { return Environment(Broker{Endpoint: e}) }

// ChildURL returns the broker's entry in a child's MQ_URL.
func (b Broker) ChildURL() string {
	b.Endpoint = b.Endpoint.Reachable()
	return b.URL()
}

// maxSocketPath is the longest path of a socket that every system can dial.
const maxSocketPath = 103

// Reachable returns e as a child can dial it. Loopback replaces a wildcard address, which can
// only be listened on, and a socket's path becomes absolute unless that makes it too long.
func (e Endpoint) Reachable() Endpoint {
	if e.Host == "" || net.ParseIP(e.Host).IsUnspecified() {
		e.Host = "127.0.0.1"
	}
	if absolute := e.Absolute(); len(absolute.Socket) <= maxSocketPath {
		return absolute
	}
	return e
}
