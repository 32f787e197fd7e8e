package cmd

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/contextfile"
	"example.com/mq/internal/connect/inherit"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/net/wsconn"
)

// addressOptions are the flags, and the environment, that say where the broker
// is and who the client is.
type addressOptions struct {
	hostName, url, socket string
	list, contextName     string
	port                  int
	username, password    string
	passwordCommand       string
	webSocket, noTLS      bool
	keyForm               string
	headers               []string
	dial                  transport.DialOptions
	serve                 bool // the broker is hosted at the address

	// ignoresEnvironment leaves only the flags: no MQ_URL, MQ_CONTEXT, MQ_USERNAME or
	// MQ_PASSWORD, nothing from a parent mq, and no context in use.
	ignoresEnvironment  bool
	ignoresContextInUse bool
	takesNoTopic        bool   // -L may end after the port
	contextFlag         string // what the user typed in place of --context, if anything

	// These are set by prepare.
	brokers  []transport.Broker    // at least one, each with the credentials of its URL
	urlTopic []string              // from -L, if that is given
	urlFrom  string                // the flag, variable or context that gave the URLs
	withheld bool                  // MQ_URL's credentials are not sent, since the flags name another host
	context  *chosenContext        // nil unless the brokers are a context's
	parent   *inherit.Connection   // nil unless the brokers are a parent mq's
	settings []contextfile.Setting // from the flags, and then from the context or the parent
	exported []transport.Broker    // the brokers as a child's MQ_URL lists them
}

func (o *addressOptions) getenv(name string) string {
	if o.ignoresEnvironment {
		return ""
	}
	return os.Getenv(name)
}

// The help of the flags that clients and mq serve share.
const (
	keyUsage     = "its private key's `file`; a passphrase is asked for, or taken from MQ_KEY_PASSWORD"
	ciphersUsage = "the TLS 1.2 cipher `suites`, with colons between them; DEFAULT is all but the weak ones"
)

// tlsFlags are the flags that turn TLS on.
var tlsFlags = []string{
	"cafile", "capath", "cert", "key", "keyform", "ciphers", "insecure", "tls-alpn", "tls-keylog", "tls-use-os-certs", "tls-version",
}

// unsupportedFlags are mosquitto's flags for features that Go's TLS lacks, each with its feature.
var unsupportedFlags = map[string]string{
	"psk": "TLS-PSK", "psk-identity": "TLS-PSK", "tls-engine": "OpenSSL engines", "tls-engine-kpass-sha1": "OpenSSL engines",
}

func parseTLSVersion(text string) (uint16, error) {
	if v := map[string]uint16{"tlsv1.2": tls.VersionTLS12, "tlsv1.3": tls.VersionTLS13}[strings.ToLower(text)]; v != 0 {
		return v, nil
	}
	return 0, errors.New("choose tlsv1.2 or tlsv1.3")
}

func formatTLSVersion(v uint16) string {
	return "tlsv" + strings.TrimPrefix(tls.VersionName(v), "TLS ")
}

func (o *addressOptions) register(flags *pflag.FlagSet) {
	flags.StringVarP(&o.hostName, "host", "h", "", "the broker's `host` (default from MQ_URL, or localhost)")
	flags.VarP(number(&o.port, 0, math.MaxUint16), "port", "p",
		"the broker's `port` (default from MQ_URL, or 1883, or 8883 with TLS)")
	flags.StringVarP(&o.url, "url", "L", "", "broker and topic as one `URL`: mqtt://USER:PASSWORD@HOST:PORT/TOPIC")
	flags.StringVar(&o.list, "brokers", "", "fail over between these `URLs`, with commas between them (default MQ_URL)")
	flags.StringVar(&o.socket, "unix", "", "connect to the Unix socket at this `path`")
	flags.StringVar(&o.contextName, "context", "", "use the broker and credentials stored under this `name` (default MQ_CONTEXT)")
	flags.BoolVar(&o.webSocket, "ws", false, "connect over WebSocket")
	flags.StringArrayVar(&o.headers, "ws-header", nil,
		"send this `header`, as 'NAME: VALUE', when opening a WebSocket; it can be repeated")
	flags.StringVarP(&o.username, "username", "u", "", "user `name` (default MQ_USERNAME)")
	flags.StringVarP(&o.password, "pw", "P", "", "`password` (default MQ_PASSWORD)")
	flags.StringVar(&o.passwordCommand, "password-command", "", "take the password from the output of this shell `command`")
	flags.StringVar(&o.dial.Proxy, "proxy", "", "connect through the proxy at this `URL`: http://, https:// or socks5h://")
	flags.StringVarP(&o.dial.Bind, "bind-address", "A", "", "connect from this local `address`")
	flags.BoolVarP(&o.dial.SRV, "srv", "S", false, "find the broker in the DNS SRV records of -h")
	flags.Bool("nodelay", false, "send at once, without Nagle's delay, as mq always does")

	t := &o.dial.TLS
	flags.StringVar(&t.CAFile, "cafile", "", "use TLS, and trust the authorities in this `file`")
	flags.StringVar(&t.CAPath, "capath", "", "use TLS, and trust the authorities in this `folder`")
	flags.BoolVar(&t.SystemRoots, "tls-use-os-certs", false, "use TLS, and trust the system's authorities")
	flags.StringVar(&t.CertFile, "cert", "", "the client certificate's `file`")
	flags.StringVar(&t.KeyFile, "key", "", keyUsage)
	flags.Var(choice(&o.keyForm, "pem", "engine"), "keyform", "the key's `form`, which must be pem")
	flags.BoolVar(&t.Insecure, "insecure", false, "use TLS, and do not check the host name in the broker's certificate")
	flags.StringVar(&t.ALPN, "tls-alpn", "", "ask for this ALPN `protocol`")
	flags.Var(value[uint16]{target: &t.MinVersion, parse: parseTLSVersion, format: formatTLSVersion}, "tls-version",
		"the oldest TLS `version`: tlsv1.2 or tlsv1.3")
	flags.StringVar(&t.Ciphers, "ciphers", "", ciphersUsage)
	flags.StringVar(&t.KeyLog, "tls-keylog", "", "append the TLS secrets to a `file`, for Wireshark")
	flags.BoolVar(&o.noTLS, "no-tls", false, "use no TLS, even on port 8883")
	startGroup(flags, "host", "Broker")
	startGroup(flags, "cafile", "TLS")
	offer(flags, "tls-version", []string{"tlsv1.2", "tlsv1.3"})
	offerFrom(flags, "ciphers", transport.CipherNames)
	for name := range unsupportedFlags {
		flags.String(name, "", "")
		_ = flags.MarkHidden(name)
	}
}

// prepare starts from --brokers or -L, or else a context or MQ_URL, and lets each flag replace its part.
func (o *addressOptions) prepare(flags *pflag.FlagSet) (err error) {
	if err := o.checkFlags(flags); err != nil {
		return err
	}
	o.context, err = o.chooseContext(flags)
	if err != nil {
		return err
	}
	if err := o.readURLs(flags); err != nil {
		return err
	}
	fromURL := o.brokers != nil
	if !fromURL {
		o.brokers = []transport.Broker{{}}
	}
	if len(given(flags, "host", "port", "unix")) > 0 {
		// These flags name one broker, so the others in MQ_URL are dropped.
		at := o.namedBroker()
		o.brokers = o.brokers[at : at+1]
	}
	for i, b := range o.brokers {
		o.applyFlags(flags, &o.brokers[i], fromURL && b.Endpoint.Socket == "")
	}
	o.exported = o.exportedBrokers()
	if err := o.readSettings(flags); err != nil {
		return err
	}
	return o.readHeaders(flags)
}

// readSettings fills in what the flags leave open, from the context or else from a parent mq.
func (o *addressOptions) readSettings(flags *pflag.FlagSet) (err error) {
	o.settings, err = typedSettings(flags)
	if err != nil {
		return err
	}
	if o.context == nil {
		return o.readInherited(flags)
	}
	err = o.applySettings(flags, o.context.Settings, o.context.Path)
	o.exported = o.exportedBrokers() // A setting may have changed their scheme.
	return err
}

func (o *addressOptions) readHeaders(flags *pflag.FlagSet) (err error) {
	if len(o.headers) == 0 {
		return nil
	}
	name := "--ws-header"
	if !flags.Changed("ws-header") {
		name = "ws-header in " + o.settingOrigin(flags, "ws-header")
	}
	o.dial.Header, err = wsconn.ParseHeader(o.headers)
	if err != nil {
		return usagef("%s: %w", name, err)
	}
	// A job may name only the plain broker in its parent's list.
	isInherited := o.parent != nil && !flags.Changed("ws-header")
	if !isInherited && !slices.ContainsFunc(o.brokers, func(b transport.Broker) bool { return b.Endpoint.WebSocket }) {
		return usagef("%s needs a WebSocket; add --ws, or give a ws:// or wss:// URL", name)
	}
	return nil
}

// namedBroker returns the index of the broker that -h, -p and --unix describe best, or else 0.
func (o *addressOptions) namedBroker() int {
	withPort := slices.IndexFunc(o.brokers, func(b transport.Broker) bool { return o.isNamed(b) && b.Endpoint.Port == o.port })
	if withPort >= 0 {
		return withPort
	}
	return max(0, slices.IndexFunc(o.brokers, o.isNamed))
}

// isNamed reports whether -h and --unix, as far as they are given, describe b.
func (o *addressOptions) isNamed(b transport.Broker) bool {
	return b.Endpoint.Socket == o.socket && (o.hostName == "" || strings.EqualFold(strings.Trim(o.hostName, "[]"), b.Endpoint.Host))
}

// applyFlags replaces each part of b for which a flag is given, and fills in the defaults.
func (o *addressOptions) applyFlags(flags *pflag.FlagSet, b *transport.Broker, hasPort bool) {
	e := &b.Endpoint
	host := cmp.Or(strings.Trim(o.hostName, "[]"), e.Host)
	if o.urlTopic == nil && (!strings.EqualFold(host, e.Host) || o.socket != "") {
		// The secrets in MQ_URL are for the host that it names, and must not go to another.
		o.withheld = b.Credentials.Username != "" || b.Credentials.Password != nil || e.Query != ""
		b.Credentials = transport.Credentials{}
		e.Query = ""
	}
	e.Host = cmp.Or(host, "localhost")
	e.WebSocket = e.WebSocket || o.webSocket
	if o.socket != "" || len(given(flags, "host", "port")) > 0 {
		e.Socket = o.socket
	}
	if flags.Changed("port") {
		e.Port = o.port
	}
	// Like mosquitto's clients, take the port of TLS to mean TLS, in -p or in -L.
	onTLSPort := o.port == transport.TLSPort || o.urlTopic != nil && e.Port == transport.TLSPort
	e.TLS = !o.noTLS && (e.TLS || len(given(flags, tlsFlags...)) > 0 || onTLSPort)
	if !hasPort && !flags.Changed("port") {
		e.Port = transport.PlainPort
		if e.TLS {
			e.Port = transport.TLSPort
		}
	}
}

// nonEmptyFlags are refused with an empty value, which an unset shell variable gives.
var nonEmptyFlags = []string{
	"host", "unix", "brokers", "cafile", "capath", "cert", "key", "proxy", "bind-address", "ciphers", "tls-alpn", "tls-keylog",
	"context", "password-command",
}

func (o *addressOptions) checkFlags(flags *pflag.FlagSet) error {
	for _, name := range slices.Sorted(maps.Keys(unsupportedFlags)) {
		if flags.Changed(name) {
			return fmt.Errorf("--%s: mq has no support for %s, which Go's TLS lacks; use --cert and --key with files",
				name, unsupportedFlags[name])
		}
	}
	if o.keyForm == "engine" {
		return errors.New("--keyform engine: mq has no support for OpenSSL engines, which Go's TLS lacks; use --key with a file")
	}
	for _, name := range nonEmptyFlags {
		if f := flags.Lookup(name); f.Changed && f.Value.String() == "" {
			return usagef("%s is empty; in a script, look for an unset variable", given(flags, name)[0])
		}
	}
	if o.username == "-P" || o.username == "--pw" {
		// The name is missing from "-u -P secret", and the password would be taken for a topic.
		return usagef("-u has no name after it; in a script, look for an unset variable")
	}
	// These errors do not quote the value, since it may be a URL with a password.
	switch {
	case !transport.IsHost(strings.Trim(o.hostName, "[]")):
		return usagef("-h takes only a host name or address; give a port with -p, or give a URL with -L, --brokers or MQ_URL")
	case !transport.IsHost(o.dial.Bind):
		return usagef("-A takes only a host name or address of this machine")
	case strings.Contains(o.socket, "://"):
		return usagef("--unix takes only a path; give a URL with --brokers or MQ_URL")
	}
	if found := given(flags, tlsFlags...); o.noTLS && len(found) > 0 {
		return usagef("--no-tls and %s cannot be used together", found[0])
	}
	if o.socket != "" && (o.hostName != "" || o.port != 0) {
		return usagef("--unix cannot be used with -h or -p")
	}
	if found := given(flags, "host", "port", "url", "unix"); o.list != "" && len(found) > 0 {
		return usagef("--brokers and %s cannot be used together; each URL says where its broker is", found[0])
	}
	return cmp.Or(exclusive(flags, "srv", "port"), exclusive(flags, "pw", "password-command"))
}

// readURLs sets brokers from a context, -L, --brokers or MQ_URL, and leaves it nil if none is given.
func (o *addressOptions) readURLs(flags *pflag.FlagSet) (err error) {
	switch variable := o.getenv("MQ_URL"); {
	case o.context != nil:
		o.readContext(flags)
	case flags.Changed("url"):
		if o.takesNoTopic && strings.Count(o.url, "/") == len("//") {
			o.url += "/"
		}
		e, credentials, topic, err := transport.ParseTopicURL(o.url)
		if err != nil {
			return usagef("-L: %w", err)
		}
		o.urlFrom = flagOrigin(flags, "url")
		if topic == "" && !o.takesNoTopic && usesURLTopic(flags) {
			return usagef("%s: the URL's topic, after the / that ends the host, is empty; "+
				"put a topic there, or name the broker with -h and -p, or --brokers", o.urlFrom)
		}
		o.brokers = []transport.Broker{{Endpoint: e, Credentials: credentials}}
		o.urlTopic = []string{topic}
	case o.list != "":
		o.urlFrom = flagOrigin(flags, "brokers")
		o.brokers, err = transport.ParseList(o.list)
		if err != nil {
			return usagef("--brokers: %w", err)
		}
	case variable != "":
		o.urlFrom = "MQ_URL"
		o.brokers, err = transport.ParseList(variable)
		if err != nil {
			return fmt.Errorf("MQ_URL: %w", err)
		}
	}
	return nil
}

// usesURLTopic reports whether the command needs a topic in -L. Those that subscribe add
// it to their filters, those that publish let -t replace it, and a prefix has a default.
func usesURLTopic(flags *pflag.FlagSet) bool {
	if flags.Lookup("prefix") != nil {
		return false
	}
	return addsTopics(flags) || !flags.Changed("topic") && !flags.Changed("json")
}

// addsTopics reports whether -t can be repeated.
func addsTopics(flags *pflag.FlagSet) bool {
	topic := flags.Lookup("topic")
	if topic == nil {
		return false
	}
	_, adds := topic.Value.(pflag.SliceValue)
	return adds
}
