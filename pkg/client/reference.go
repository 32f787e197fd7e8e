package client

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/wire"
)

// refusal returns the error for a broker's refusal of a connection, or for its ending of one.
// A Server Reference in it can only pick among the listed brokers: to dial what it says would
// hand the credentials to any host that a broker names.
func (l *serverList) refusal(op Operation, address string, code wire.Code, properties wire.Properties) *RefusedError {
	refusal := refused(op, address, code, properties.Text(wire.ReasonString))
	if !refusal.redirects() {
		return refusal
	}
	var unlisted []string
	for reference := range strings.FieldsSeq(properties.Text(wire.ServerReference)) {
		reference = authority(reference)
		listed := false
		for i, s := range l.all {
			if !refersTo(reference, s.config.Address) {
				continue
			}
			listed = true
			if !slices.Contains(refusal.referred, i) {
				refusal.referred = append(refusal.referred, i)
			}
		}
		if !listed {
			unlisted = append(unlisted, reference)
		}
	}
	if len(unlisted) > 0 {
		if refusal.Detail != "" {
			refusal.Detail += "; "
		}
		refusal.Detail += fmt.Sprintf("it refers to %.200q, which is not a listed broker", strings.Join(unlisted, " "))
	}
	return refusal
}

// authority cuts a URL down to NAME[:PORT]. That is the form that section 4.11
// of MQTT 5 recommends for a reference, but it allows any.
func authority(reference string) string {
	if _, rest, isURL := strings.Cut(reference, "://"); isURL {
		reference = rest
	}
	reference, _, _ = strings.Cut(reference[strings.LastIndexByte(reference, '@')+1:], "/")
	return reference
}

// refersTo reports whether a reference names the broker at an address. It resolves no
// name, and a reference without a port suits any port.
func refersTo(reference, address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return false
	}
	name, wanted, err := net.SplitHostPort(reference)
	if err != nil {
		name, wanted = strings.Trim(reference, "[]"), port
	}
	return wanted == port && canonicalHost(name) == canonicalHost(host)
}

func canonicalHost(host string) string {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}
