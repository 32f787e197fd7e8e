package host

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/process/account"
	"example.com/mq/pkg/embedbroker"
)

// Check reads all that [Listen] would, and returns the [Server.Warnings] or why it would fail. It listens
// nowhere and changes nothing, so it cannot tell whether a port is free. It resolves no host of Options.Listeners.
func Check(options Options, maxRules int) (warnings []string, err error) {
	r, err := options.readRules()
	if err == nil {
		warnings = r.warnings(maxRules)
	}
	failures := []error{err}
	bindings := options.Bindings()
	for i, b := range bindings {
		if err := b.check(bindings[:i]); err != nil {
			failures = append(failures, fmt.Errorf("cannot listen on %v: %w", b, err))
		}
		if addresses, err := b.addresses(false); err == nil && addresses == nil && options.Listeners != nil {
			warnings = append(warnings, b.Endpoint.Host+" was not looked up; the broker starts only if it is a name of this machine")
		}
	}
	dir := options.Broker.DataDir
	err = embedbroker.Check(options.Broker)
	if errors.Is(err, embedbroker.ErrStoreInUse) {
		warnings = append(warnings, dir+" was not read, since a broker has it open; that one must stop before this one starts")
		err = nil
	}
	if err == nil && dir != "" {
		err = account.CheckFolder(dir)
	}
	return warnings, errors.Join(append(failures, err)...)
}

// Bindings returns where the broker listens, from flags or a mosquitto.conf.
func (o *Options) Bindings() (all []Binding) {
	for _, e := range o.Endpoints {
		all = append(all, Binding{Endpoint: e})
	}
	for _, l := range o.Listeners {
		all = append(all, l.Binding)
	}
	return all
}

// check finds what would keep a listener from opening after the earlier ones.
func (b Binding) check(earlier []Binding) error {
	if slices.ContainsFunc(earlier, b.overlaps) {
		return errors.New("an earlier listener has that address; drop one of the two")
	}
	if b.Endpoint.Socket != "" {
		return transport.CheckSocket(b.Endpoint.Socket)
	}
	addresses, err := b.addresses(false)
	for _, ip := range addresses {
		if !IsOwnAddress(ip) {
			return fmt.Errorf("%v is not an address of this machine", ip)
		}
	}
	return err
}

func (b Binding) overlaps(other Binding) bool {
	e, o := b.Endpoint, other.Endpoint
	if e.Socket != "" || o.Socket != "" {
		return e.Socket == o.Socket
	}
	if e.Port != o.Port || e.Port == 0 {
		return false
	}
	own, _ := b.addresses(false) // check reports the errors
	others, _ := other.addresses(false)
	return b == other || slices.ContainsFunc(own, func(x netip.Addr) bool {
		return slices.ContainsFunc(others, func(y netip.Addr) bool {
			return x == y || x.Is4() == y.Is4() && (x.IsUnspecified() || y.IsUnspecified())
		})
	})
}

// Takes reports whether the listener would take a connection to an endpoint, as far as that is known without resolving a name.
func (b Binding) Takes(e transport.Endpoint) bool {
	to := Binding{Endpoint: e}
	addresses, _ := to.addresses(false)
	isLocal := len(addresses) > 0 && IsOwnAddress(addresses[0])
	return isLocal && b.overlaps(to) || e.Host == b.Endpoint.Host && e.Port == b.Endpoint.Port
}
