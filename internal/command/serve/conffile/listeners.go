package conffile

import (
	"math"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/transport"
)

func (r *reader) planListeners() error {
	isLocalOnly := r.chooseListeners()
	for _, s := range r.listeners {
		l := host.Listener{Binding: r.bindingOf(s, isLocalOnly), Admission: r.admissionOf(s, isLocalOnly)}
		r.planTLS(s, &l)
		for _, line := range s.lines["websockets_origin"] {
			l.Origins = append(l.Origins, line.Value.Text)
		}
		r.Host.Listeners = append(r.Host.Listeners, l)
	}
	r.planACL()
	return r.applyFlags()
}

// chooseListeners leaves in r.listeners those that are to open. With no listener, port or bind_address
// line, mosquitto is local only: it listens on loopback, and lets in anonymous clients unless told not to.
func (r *reader) chooseListeners() (isLocalOnly bool) {
	isNamed := r.unnamed.has("port") || r.unnamed.has("bind_address")
	isLocalOnly = len(r.listeners) == 0 && !isNamed
	opener, isImplied := r.lineThatOpensDefault()
	switch {
	case isLocalOnly && r.unnamed.has("certfile"):
		r.stop(r.unnamed.line("certfile"), "there is no listener for it, so mosquitto 2.0 would serve without TLS; add 'listener 8883' above")
	case isLocalOnly && r.unnamed.has("protocol") && r.unnamed.word("protocol") != "mqtt":
		r.note(r.unnamed.line("protocol"), "there is no listener for it, so as in mosquitto 2.0 it has no effect")
		delete(r.unnamed.lines, "protocol")
	case isLocalOnly || isNamed:
	case isImplied:
		r.note(opener, "no listener line comes before it in its file, so as in mosquitto it opens another listener, on port 1883 of every address")
	default:
		r.remarkOnIdleDefault()
	}
	if isLocalOnly || isNamed || isImplied {
		r.listeners = slices.Insert(r.listeners, 0, r.unnamed)
	}
	first := r.listeners[0]
	r.listeners = slices.DeleteFunc(r.listeners, func(s *section) bool {
		isAPI := s.word("protocol") == "http_api"
		if isAPI {
			r.note(s.line("protocol"), "mq has no HTTP API, and does not open this listener; see --metrics")
		}
		return isAPI
	})
	if len(r.listeners) == 0 {
		r.stop(first.line("protocol"), "that leaves no listener; add one")
		r.listeners = []*section{newSection()}
	}
	return isLocalOnly
}

// lineThatOpensDefault finds a line that makes mosquitto open its default listener beside the others.
func (r *reader) lineThatOpensDefault() (line mosquittoconf.Setting, found bool) {
	s := r.unnamed
	for name := range strings.FieldsSeq("bind_interface cafile capath certfile keyfile ciphers ciphers_tls1.3 crlfile dhparamfile " +
		"mount_point password_file psk_file psk_hint socket_domain tls_engine tls_engine_kpass_sha1") {
		if s.has(name) {
			return s.last(name)
		}
	}
	for name := range strings.FieldsSeq("require_certificate use_identity_as_username use_subject_as_username use_username_as_clientid") {
		if s.isTrue(name) {
			return s.last(name)
		}
	}
	switch {
	case s.has("max_connections") && s.number("max_connections") >= 0:
		return s.last("max_connections")
	case s.has("max_qos") && s.number("max_qos") != 2:
		return s.last("max_qos")
	case s.word("protocol") == "websockets":
		return s.last("protocol")
	case s.isFalse("allow_zero_length_clientid"):
		return s.last("allow_zero_length_clientid")
	}
	return line, false
}

// remarkOnIdleDefault is for the lines of a default listener that does not open.
func (r *reader) remarkOnIdleDefault() {
	const text = "no listener line comes before it in its file, so it applies to no listener, in mosquitto too; move it below one"
	for name, lines := range r.unnamed.lines {
		switch name {
		case "acl_file", "accept_protocol_versions", "enable_proxy_protocol", "websockets_origin":
			r.stop(lines[0], text)
		case "tls_version":
			if r.unnamed.word(name) == "tlsv1.3" { // every listener has the others' minimum anyway
				r.stop(lines[0], text)
			}
		case "allow_anonymous", "listener_allow_anonymous":
			r.note(lines[0], text)
		}
	}
}

func (r *reader) bindingOf(s *section, isLocalOnly bool) host.Binding {
	b := host.Binding{
		Endpoint:  transport.Endpoint{Host: s.text("bind_address"), Port: transport.PlainPort},
		Interface: s.text("bind_interface"), MaxConnections: max(s.number("max_connections"), 0),
	}
	e := &b.Endpoint
	switch {
	case s.has("listener"):
		*e = r.endpointOf(s.line("listener"))
	case s.has("port"):
		e.Port = s.number("port")
	case isLocalOnly && r.flags.FreePort:
		*e = transport.Endpoint{Host: host.LocalOnly}
	case isLocalOnly:
		e.Host = host.LocalOnly
	}
	if s.has("bind_address") && !transport.IsHost(e.Host) {
		r.stop(s.line("bind_address"), "%.80q is not one host name or address", e.Host)
	}
	e.WebSocket = s.word("protocol") == "websockets"
	if s.has("socket_domain") {
		b.Network = "ip" + strings.TrimPrefix(s.word("socket_domain"), "ipv")
	}
	return b
}

// endpointOf reads "listener PORT [HOST]" or "listener 0 PATH".
func (r *reader) endpointOf(line mosquittoconf.Setting) transport.Endpoint {
	parts := append(line.Words(), "")
	port, where := mosquittoconf.LeadingNumber(parts[0]), parts[1]
	switch {
	case !isNumber(parts[0]) || port < 0 || port > math.MaxUint16:
		r.stop(line, "%.40q is not a port; write 'listener PORT' or 'listener PORT ADDRESS'", parts[0])
	case port == 0 && where == "":
		r.stop(line, "port 0 needs the path of a Unix socket after it")
	case port == 0 && where[0] == '@': // To Go that is a socket with no file, and so with no mode.
		return transport.Endpoint{Socket: "./" + where}
	case port == 0:
		return transport.Endpoint{Socket: where}
	case !transport.IsHost(where):
		r.stop(line, "%.80q is not a host name or an address", where)
	}
	return transport.Endpoint{Host: where, Port: port}
}

func (r *reader) admissionOf(s *section, isLocalOnly bool) host.Admission {
	security := r.securityOf(s)
	a := host.Admission{
		Anonymous:      security.isTrue("allow_anonymous"),
		PasswordFile:   r.input(security, "password_file", r.flags.PasswordFile),
		NameAsClientID: s.isTrue("use_username_as_clientid"),
		NeedsClientID:  security.isFalse("allow_zero_length_clientid"),
		ClientIDPrefix: r.broker.text("clientid_prefixes"),
		Refused:        r.refusedVersions(s),
	}
	switch {
	case r.flags.AllowAnonymous:
		a.Anonymous = true
	case s.has("listener_allow_anonymous"): // with per_listener_settings, the two lines set the same thing
		a.Anonymous = s.isTrue("listener_allow_anonymous") && !s.isFalse("allow_anonymous")
	case isLocalOnly && !security.has("allow_anonymous"):
		a.Anonymous = r.flags.PasswordFile == "" && !slices.ContainsFunc(r.flags.Endpoints, isExposed)
	}
	if r.flags.Broker.MaxKeepAlive == 0 {
		a.MaxKeepAlive = time.Duration(r.broker.number("max_keepalive")) * time.Second
	}
	return a
}

func (r *reader) refusedVersions(s *section) (refused uint8) {
	line, found := s.last("accept_protocol_versions")
	if !found {
		return 0
	}
	refused = 1<<wire.V31 | 1<<wire.V311 | 1<<wire.V5
	for _, word := range strings.FieldsFunc(strings.Join(line.Words(), ","), func(r rune) bool { return r == ',' || r == '\t' }) {
		if word != "3" && word != "4" && word != "5" {
			r.stop(line, "%.40q is not 3, 4 or 5", word)
			continue
		}
		refused &^= 1 << mosquittoconf.LeadingNumber(word)
	}
	return refused
}

// planACL needs one ACL for all listeners, since a session keeps its rights while it is connected to none.
func (r *reader) planACL() {
	first := r.securityOf(r.listeners[0])
	r.Host.ACLFile = r.input(first, "acl_file", r.flags.ACLFile)
	r.Host.ExactACL = r.flags.ACLFile == ""
	for _, s := range r.listeners {
		other := r.securityOf(s)
		if r.flags.ACLFile != "" || other.text("acl_file") == first.text("acl_file") {
			continue
		}
		line, found := other.last("acl_file")
		if !found {
			line = first.line("acl_file")
		}
		r.stop(line, "mq has one ACL for all listeners, and with per_listener_settings these differ; give every listener the same acl_file")
	}
	if r.broker.isTrue("check_retain_source") && r.Host.ACLFile != "" {
		r.stop(r.broker.line("check_retain_source"), "mq goes on sending a retained message after the ACL has ceased to allow its publisher; "+
			"clear such messages when you change the ACL, and set this to false")
	}
}
