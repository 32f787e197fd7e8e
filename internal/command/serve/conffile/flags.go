package conffile

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/net/wsconn"
)

// applyFlags applies the flags that replace whole listeners, and refuses those that would have no effect.
func (r *reader) applyFlags() error {
	flags := &r.flags
	if len(flags.Endpoints) > 0 {
		if err := r.replaceListeners(); err != nil {
			return err
		}
	}
	var hasTLS, hasWebSocket, asksForCertificates, takesLogins bool
	for i := range r.Host.Listeners {
		l := &r.Host.Listeners[i]
		hasTLS = hasTLS || l.Endpoint.TLS
		hasWebSocket = hasWebSocket || l.Endpoint.WebSocket
		asksForCertificates = asksForCertificates || l.TLS.RequireCert
		takesLogins = takesLogins || l.Admission.NameFrom == ""
		if flags.Broker.MaxConnections > 0 {
			l.MaxConnections = 0
		}
		if len(flags.Origins) > 0 {
			l.Origins = originsOf(flags.Origins)
		}
	}
	switch {
	case flags.TLS != (transport.TLSOptions{}) && !hasTLS:
		return errors.New("the TLS flags need a listener with TLS, and there is none; add --listen mqtts://HOST:PORT")
	case flags.TLS.CAFile != "" && !asksForCertificates:
		return errors.New("with --config, a listener asks for a certificate only if it requires one; add --require-cert to --cafile")
	case (flags.AllowAnonymous || flags.PasswordFile != "") && !takesLogins:
		return errors.New("every listener takes user names from certificates, so --allow-anonymous and --password-file would have no effect")
	case len(flags.Origins) > 0 && !hasWebSocket:
		return errors.New("--allow-origin needs a WebSocket listener, and there is none; add --listen ws://HOST:PORT")
	}
	return nil
}

// originsOf returns none for all.
func originsOf(flags []string) (origins []string) {
	if slices.Contains(flags, "*") {
		return nil
	}
	for _, origin := range flags {
		origins = append(origins, wsconn.CanonicalOrigin(origin))
	}
	return origins
}

// replaceListeners is for -p and --listen. Each gets the settings of the file's listeners that are most like it.
func (r *reader) replaceListeners() error {
	var replaced []host.Listener
	for _, e := range r.flags.Endpoints {
		models := preferring(r.Host.Listeners, func(l host.Listener) bool { return l.Endpoint.TLS == e.TLS })
		models = preferring(models, func(l host.Listener) bool { return l.Endpoint.WebSocket == e.WebSocket })
		l := models[0]
		if slices.ContainsFunc(models, func(m host.Listener) bool { return !admitsAlike(l, m) }) {
			return fmt.Errorf("the listeners of %s let in different clients, so mq cannot tell whose rules %v should have; "+
				"change the listeners in the file, and drop -p and --listen", r.Files[0], e)
		}
		switch {
		case e.TLS && !l.Endpoint.TLS:
			l.TLS = r.flags.TLS
			l.TLS.Passphrase = r.flags.Passphrase(l.TLS.KeyFile)
		case !e.TLS && l.TLS.RequireCert && !r.flags.AllowAnonymous && r.flags.PasswordFile == "":
			return fmt.Errorf("%s lets in only clients with certificates, and %v has no TLS; "+
				"listen on mqtts://, or say who may connect with --password-file or --allow-anonymous", r.Files[0], e)
		case !e.TLS && l.Endpoint.TLS:
			l.Admission.Anonymous = r.flags.AllowAnonymous || l.Admission.Anonymous && !l.TLS.RequireCert
			l.Admission.NameFrom = ""
			l.TLS = transport.TLSOptions{}
		}
		l.Binding = host.Binding{Endpoint: e, MaxConnections: l.MaxConnections}
		replaced = append(replaced, l)
	}
	r.Host.Listeners = replaced
	needed := r.Host.Files()
	r.inputs = slices.DeleteFunc(r.inputs, func(line mosquittoconf.Setting) bool { return !slices.Contains(needed, line.Value.Text) })
	return nil
}

// preferring returns the listeners that fit, or all of them if none does.
func preferring(all []host.Listener, fits func(host.Listener) bool) []host.Listener {
	if !slices.ContainsFunc(all, fits) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), func(l host.Listener) bool { return !fits(l) })
}

func admitsAlike(a, b host.Listener) bool {
	return a.Admission == b.Admission && a.TLS == b.TLS && slices.Equal(a.Origins, b.Origins)
}

// isExposed takes any name but localhost for one that other machines can reach.
func isExposed(e transport.Endpoint) bool {
	ip, err := netip.ParseAddr(e.Host)
	return e.Socket == "" && !strings.EqualFold(e.Host, host.LocalOnly) && (err != nil || !ip.IsLoopback())
}
