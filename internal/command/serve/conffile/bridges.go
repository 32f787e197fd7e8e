package conffile

import (
	"cmp"
	"crypto/tls"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/consume/forward"
	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// A Bridge is a connection line with its settings.
type Bridge struct {
	Name      string
	Endpoints []transport.Endpoint // of the remote broker, in the order to try them
	Dial      transport.DialOptions
	// Local and Remote are the bridge's two clients, without the means to dial.
	Local, Remote client.Config
	TryPrivate    bool
	Out, In       []forward.Route
	NoRetain      bool // the remote broker is to get no retain flag
	// These topics have a retained 1 while the bridge is connected, and else 0. Each may be empty.
	LocalState, RemoteState string
	LocalMaxQoS             byte
}

func (r *reader) planBridges() {
	for _, s := range r.bridges {
		line, found := s.last("connection")
		if !found { // it has no name, and has been refused for that
			continue
		}
		at := slices.IndexFunc(r.config.Bridges, func(b *mosquittoconf.Bridge) bool { return b.Name.Place == line.Value.Place })
		b := r.bridgeOf(s, r.config.Bridges[at].Topics)
		if slices.ContainsFunc(r.Bridges, func(o Bridge) bool { return o.Name == b.Name || o.Local.ClientID == b.Local.ClientID }) {
			r.stop(line, "an earlier bridge has the same name or local client id; give this one its own name and local_clientid")
		}
		r.Bridges = append(r.Bridges, b)
	}
}

func (r *reader) bridgeOf(s *section, topics []mosquittoconf.Topic) Bridge {
	b := Bridge{
		Name:        s.word("connection"),
		Dial:        transport.DialOptions{Bind: s.text("bridge_bind_address"), TLS: r.bridgeTLS(s)},
		Remote:      remoteClientOf(s),
		TryPrivate:  !s.isFalse("try_private"),
		NoRetain:    s.isFalse("bridge_outgoing_retain"),
		LocalMaxQoS: byte(*cmp.Or(r.Host.Broker.MaxQoS, new(2))),
	}
	b.Endpoints = r.remoteEndpoints(s, b.Dial.TLS.LikeOpenSSL)
	b.Local = client.Config{ClientID: cmp.Or(s.text("local_clientid"), "local."+b.Remote.ClientID), Persistent: b.Remote.Persistent}
	if s.has("local_cleansession") {
		b.Local.Persistent = s.isFalse("local_cleansession")
	}
	if !s.isFalse("notifications") {
		r.planState(s, &b)
	}
	if len(topics) == 0 {
		r.stop(s.line("connection"), "this bridge needs a topic line")
	}
	for _, t := range topics {
		t.QoS = min(t.QoS, int(b.LocalMaxQoS))
		if t.Direction&mosquittoconf.Out != 0 {
			b.Out = append(b.Out, r.routeOf(t, t.LocalPrefix.Text, t.RemotePrefix.Text))
		}
		if t.Direction&mosquittoconf.In != 0 {
			b.In = append(b.In, r.routeOf(t, t.RemotePrefix.Text, t.LocalPrefix.Text))
		}
	}
	return b
}

func (r *reader) planState(s *section, b *Bridge) {
	topic := cmp.Or(s.text("notification_topic"), host.StatePrefix+b.Remote.ClientID+"/state")
	if err := match.CheckTopic(topic); err != nil {
		r.stop(s.line("connection"), "its state cannot be published: %v; set another notification_topic", err)
	}
	if !s.isTrue("notifications_local_only") {
		b.RemoteState = topic
	}
	if strings.HasPrefix(topic, "$SYS/") && !strings.HasPrefix(topic, host.StatePrefix) {
		r.note(s.line("notification_topic"), "mq does not publish it at this broker, where under $SYS it must start with %s", host.StatePrefix)
		return
	}
	b.LocalState = topic
}

func (r *reader) routeOf(t mosquittoconf.Topic, strip, add string) forward.Route {
	filter, err := match.Parse(strip + t.Pattern.Text)
	if err != nil {
		r.Remarks = append(r.Remarks, Remark{Place: t.Pattern.Place, Text: "topic: " + err.Error(), Stops: true})
	}
	return forward.Route{Filter: filter, QoS: byte(t.QoS), Strip: strip, Add: add}
}

func remoteClientOf(s *section) client.Config {
	hostname, _ := os.Hostname() // without one, the id is still the bridge's own
	c := client.Config{
		Version:    client.V311,
		ClientID:   cmp.Or(s.text("remote_clientid"), hostname+"."+s.word("connection")),
		Username:   s.text("remote_username"),
		Persistent: !s.isTrue("cleansession"),
	}
	if s.has("remote_password") && c.Username != "" {
		c.Password = []byte(s.text("remote_password"))
	}
	if s.has("keepalive_interval") {
		c.KeepAlive = time.Duration(max(s.number("keepalive_interval"), 5)) * time.Second // mosquitto's least
	}
	switch s.word("bridge_protocol_version") {
	case "mqttv31":
		c.Version = client.V31
	case "mqttv50":
		c.Version = client.V5
		c.ReceiveMaximum = uint16(s.number("bridge_receive_maximum"))
		c.Connect.TopicAliasMaximum = uint16(s.number("bridge_max_topic_alias"))
		if s.has("bridge_session_expiry_interval") {
			seconds := min(int64(s.number("bridge_session_expiry_interval")), math.MaxUint32)
			c.SessionExpiry = cmp.Or(time.Duration(seconds)*time.Second, -1)
		}
	}
	return c
}

// remoteEndpoints reads "address HOST[:PORT]...", where the port follows the last colon even in an IPv6 address.
func (r *reader) remoteEndpoints(s *section, hasTLS bool) (endpoints []transport.Endpoint) {
	line := s.line("address")
	if len(line.Words()) == 0 {
		r.stop(s.line("connection"), "this bridge needs an address line")
	}
	for _, word := range line.Words() {
		e := transport.Endpoint{Host: word, Port: transport.PlainPort, TLS: hasTLS}
		if colon := strings.LastIndexByte(word, ':'); colon >= 0 {
			e.Host = strings.Trim(word[:colon], "[]")
			e.Port, _ = strconv.Atoi(word[colon+1:])
		}
		switch {
		case e.Host == "" || !transport.IsHost(e.Host) || e.Port < 1 || e.Port > math.MaxUint16:
			r.stop(line, "write each as HOST or HOST:PORT") // what is there may be a URL with a password
			continue
		case slices.ContainsFunc(r.Host.Listeners, func(l host.Listener) bool { return l.Takes(e) }):
			r.stop(line, "%s is this broker's own listener, so the bridge would feed itself; name another broker", e.Address())
		}
		endpoints = append(endpoints, e)
	}
	return endpoints
}

// bridgeTLS is zero for a bridge without TLS. As in mosquitto, naming the authorities is what turns it on.
func (r *reader) bridgeTLS(s *section) transport.TLSOptions {
	if !s.has("bridge_cafile") && !s.has("bridge_capath") && !s.isTrue("bridge_tls_use_os_certs") {
		if s.has("bridge_certfile") {
			r.stop(s.line("bridge_certfile"), "this bridge has no bridge_cafile, and so no TLS; add one, or take out this line")
		}
		return transport.TLSOptions{}
	}
	options := transport.TLSOptions{
		CAFile: r.input(s, "bridge_cafile", ""), CAPath: r.input(s, "bridge_capath", ""),
		CertFile: r.input(s, "bridge_certfile", ""), KeyFile: r.input(s, "bridge_keyfile", ""),
		SystemRoots: s.isTrue("bridge_tls_use_os_certs"), Insecure: s.isTrue("bridge_insecure"),
		ALPN: s.text("bridge_alpn"), MinVersion: r.minVersion(s, "bridge_tls_version"), LikeOpenSSL: true,
	}
	options.Passphrase = r.flags.Passphrase(options.KeyFile)
	if options.MinVersion < tls.VersionTLS13 {
		options.Ciphers = r.ciphers(s, "bridge_ciphers")
	}
	if s.has("bridge_certfile") != s.has("bridge_keyfile") {
		r.stop(s.line("connection"), "this bridge needs both bridge_certfile and bridge_keyfile, or neither")
	}
	return options
}
