package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"example.com/mq/internal/net/transport"
)

// A Listener is one with settings of its own, as in a mosquitto.conf. It opens a socket for each address of its host.
type Listener struct {
	Binding
	TLS       transport.TLSOptions
	Admission Admission
	// Origins are the only web pages that may connect. With none, all may.
	Origins []string
}

// A Binding is what cannot change while a listener is open.
type Binding struct {
	// Endpoint has no Host for every address of the machine.
	Endpoint transport.Endpoint
	// Network is "ip4" or "ip6" for one family of addresses, or "" for both.
	Network string
	// Interface keeps the listener to the addresses of one network interface.
	Interface      string
	MaxConnections int // or zero for no limit of its own
}

// String writes * for every address.
func (b Binding) String() string {
	e := b.Endpoint
	e.Host = cmp.Or(e.Host, "*")
	text := e.String()
	if b.Interface != "" {
		text += " on " + b.Interface
	}
	if b.Network != "" {
		text += " (IPv" + strings.TrimPrefix(b.Network, "ip") + " only)"
	}
	return text
}

// LocalOnly is the host of a listener on 127.0.0.1 and ::1, whatever the machine's resolver says.
const LocalOnly = "localhost"

// addresses returns what to bind. Unless mayResolve is set, it returns none for a host name.
func (b Binding) addresses(mayResolve bool) ([]netip.Addr, error) {
	host := b.Endpoint.Host
	var all []netip.Addr
	ip, err := netip.ParseAddr(host)
	switch {
	case err == nil:
		all = []netip.Addr{ip.Unmap()}
	case host == "":
		all = []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()}
	case host == LocalOnly:
		all = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	case !mayResolve:
		return nil, nil
	default:
		all, err = net.DefaultResolver.LookupNetIP(context.Background(), "ip", host)
		if err != nil {
			return nil, err
		}
	}
	for i := range all {
		all[i] = all[i].Unmap()
	}
	slices.SortFunc(all, netip.Addr.Compare)
	all = slices.DeleteFunc(slices.Compact(all), func(ip netip.Addr) bool { return b.Network != "" && ip.Is4() != (b.Network == "ip4") })
	if b.Interface != "" {
		all, err = onInterface(all, b.Interface)
		if err != nil {
			return nil, err
		}
	}
	if len(all) == 0 {
		return nil, errors.New("no address fits its host, socket_domain and bind_interface together")
	}
	return all, nil
}

// onInterface keeps the addresses that an interface has, and replaces a wildcard by the first one of its family.
func onInterface(wanted []netip.Addr, name string) (found []netip.Addr, err error) {
	card, err := net.InterfaceByName(name)
	if err != nil {
		return nil, fmt.Errorf("bind_interface %.40q: %w", name, err)
	}
	addresses, err := card.Addrs()
	own := ipsOf(addresses)
	for _, ip := range wanted {
		at := slices.IndexFunc(own, func(o netip.Addr) bool { return o == ip || ip.IsUnspecified() && o.Is4() == ip.Is4() })
		switch {
		case at < 0:
		case own[at].Is6() && own[at].IsLinkLocalUnicast():
			found = append(found, own[at].WithZone(name))
		default:
			found = append(found, own[at])
		}
	}
	return found, err
}

func ipsOf(addresses []net.Addr) (ips []netip.Addr) {
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil {
			ips = append(ips, prefix.Addr())
		}
	}
	return ips
}

// IsOwnAddress reports whether an address is one of this machine's.
func IsOwnAddress(ip netip.Addr) bool {
	if ip.IsLoopback() || ip.IsUnspecified() {
		return true
	}
	addresses, _ := net.InterfaceAddrs() // without them, only loopback is known
	return slices.Contains(ipsOf(addresses), ip.WithZone(""))
}

// open returns the sockets that it has opened, even with an error.
func (b Binding) open(secure *transport.ServerTLS, log *slog.Logger) (opened []*transport.Listener, err error) {
	options := transport.ListenOptions{OneFamily: true, Mode: 0o770, Limit: b.limit(log)}
	e := b.Endpoint
	if e.Socket != "" {
		l, err := transport.Listen(e, secure, options)
		if err != nil {
			return nil, err
		}
		return []*transport.Listener{l}, nil
	}
	addresses, err := b.addresses(true)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %v: %w", b, err)
	}
	for _, ip := range addresses {
		e.Host = ip.String()
		l, err := transport.Listen(e, secure, options)
		switch {
		case err == nil:
			opened = append(opened, l)
			e.Port = l.Endpoint.Port // so that a free port is the same one for each address
		case len(opened) == 0 || ip.Is4() || !lacksIPv6(err):
			return opened, err
		}
	}
	return opened, nil
}

// lacksIPv6 reports whether an error is that of a machine with IPv6 turned off, where IPv4 alone must do.
func lacksIPv6(err error) bool {
	return errors.Is(err, syscall.EAFNOSUPPORT) || errors.Is(err, syscall.EADDRNOTAVAIL)
}

// limit logs at most one refusal a second, with a count of all so far.
func (b Binding) limit(log *slog.Logger) *transport.ConnLimit {
	if b.MaxConnections == 0 {
		return nil
	}
	var refused, loggedAt atomic.Int64
	return &transport.ConnLimit{Max: b.MaxConnections, OnRefusal: func(from net.Addr) {
		count, now := refused.Add(1), time.Now().Unix()
		before := loggedAt.Swap(now)
		if before != now {
			reason := fmt.Sprintf("the limit of %d connections on %v is reached", b.MaxConnections, b)
			log.Warn("not connected", "address", from, "reason", reason, "so_far", count)
		}
	}}
}

// A socket is an open listener.
type socket struct {
	*transport.Listener
	listener int // its place in Options.Listeners
}

// listenerAt returns the place in Options.Listeners of the one that takes connections to an address of this machine.
func (s *Server) listenerAt(address net.Addr) (listener int, found bool) {
	for _, open := range s.sockets {
		if open.Addr().String() == address.String() {
			return open.listener, true
		}
	}
	to, isTCP := address.(*net.TCPAddr)
	for _, open := range s.sockets {
		own, ok := open.Addr().(*net.TCPAddr)
		if ok && isTCP && own.Port == to.Port && own.IP.IsUnspecified() && (own.IP.To4() == nil) == (to.IP.To4() == nil) {
			return open.listener, true
		}
	}
	return 0, false
}

// ListensAt reports whether a connection to an address leads to this broker. It needs Options.Listeners.
func (s *Server) ListensAt(address net.Addr) bool {
	if to, ok := address.(*net.TCPAddr); ok && !IsOwnAddress(to.AddrPort().Addr().Unmap()) {
		return false
	}
	_, found := s.listenerAt(address)
	return found
}
