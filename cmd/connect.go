package cmd

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/payload/property"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// connectOptions are mosquitto's connection flags, for every command that connects.
type connectOptions struct {
	*streams
	flags *pflag.FlagSet
	addressOptions

	version       client.Version
	clientID      string
	idPrefix      string
	persistent    bool
	sessionExpiry time.Duration
	keepAlive     time.Duration
	replyTimeout  time.Duration
	maxInFlight   int
	will          client.Message
	willPayload   string
	propertyWords []string
	debug, quiet  bool

	allowAnonymous bool

	// These are set by prepare.
	properties property.Set
	log        *debuglog.Log // nil without -d

	lostConnections atomic.Int64
}

var versions = map[string]client.Version{
	"31": client.V31, "mqttv31": client.V31, "3.1": client.V31,
	"311": client.V311, "mqttv311": client.V311, "3.1.1": client.V311,
	"5": client.V5, "mqttv5": client.V5,
}

func parseVersion(text string) (client.Version, error) {
	if v, found := versions[text]; found {
		return v, nil
	}
	return 0, errors.New("choose from 5, 311 and 31")
}

func parseSessionExpiry(text string) (time.Duration, error) {
	if text == "-1" || text == "∞" {
		return property.SessionExpiry(math.MaxUint32), nil
	}
	d, err := parseDuration(text)
	// A whole number may be in any base, as mosquitto reads it.
	if n, parseErr := strconv.ParseUint(text, 0, 32); parseErr == nil {
		d, err = time.Duration(n)*time.Second, nil
	}
	if err != nil || d%time.Second != 0 || d > math.MaxUint32*time.Second {
		return 0, errors.New("give whole seconds up to 4294967295, or -1 for ever")
	}
	return property.SessionExpiry(uint32(d / time.Second)), nil
}

func (o *connectOptions) register(io *streams, flags *pflag.FlagSet) {
	o.streams = io
	o.flags = flags
	o.keepAlive = time.Minute
	o.ignoresContextInUse = io.calledAs != "" // An old script must not reach production by accident.
	o.addressOptions.register(flags)
	flags.VarP(value[client.Version]{target: &o.version, parse: parseVersion}, "protocol-version", "V",
		"MQTT `version`: 5, 311 or 31 (default 5, or else 311)")
	flags.StringVarP(&o.clientID, "id", "i", "", "client `id`")
	flags.StringVarP(&o.idPrefix, "id-prefix", "I", "", "make the client id from this `prefix` and the process id")
	flags.BoolVarP(&o.persistent, "disable-clean-session", "c", false, "resume and keep the session; needs -i")
	flags.VarP(value[time.Duration]{target: &o.sessionExpiry, parse: parseSessionExpiry}, "session-expiry-interval", "x",
		"keep the session for this `duration`; -1 for ever")
	flags.VarP(keepAlive(&o.keepAlive), "keepalive", "k", "ping after this `duration` of silence; 0 for never")
	flags.VarP(number(&o.maxInFlight, 1, noLimit), "max-inflight", "M", "have at most `n` publishes unconfirmed")
	flags.StringVar(&o.will.Topic, "will-topic", "", "the `topic` of a message that the broker sends if this client dies")
	flags.StringVar(&o.willPayload, "will-payload", "", "the will's `payload`")
	flags.Var(number(&o.will.QoS, 0, 2), "will-qos", "the will's `qos`")
	flags.BoolVar(&o.will.Retain, "will-retain", false, "retain the will")
	flags.StringArrayVarP(&o.propertyWords, propertyFlag, "D", nil, "an MQTT 5 property, as `PACKET NAME VALUE`")
	flags.BoolVarP(&o.debug, "debug", "d", false, "log each packet on standard output")
	flags.BoolVar(&o.quiet, "quiet", false, "print no errors or warnings after the command line's")
	flags.StringP(optionsFlag, "o", "", "read flags from a `file`, one a line, before the others")
	startGroup(flags, "protocol-version", "Session")
	startGroup(flags, "will-topic", "Will")
	startGroup(flags, propertyFlag, "More")
	offer(flags, "protocol-version", []string{"5", "311", "31"})
}

func (o *connectOptions) registerReplyTimeout() {
	o.flags.Var(positiveDuration(&o.replyTimeout), "reply-timeout",
		"give the broker this `duration` to answer a subscribe (default 10s)")
}

func (o *connectOptions) registerServe() {
	o.flags.BoolVar(&o.serve, "serve", false, "host a broker at the address, instead of connecting to one")
	o.flags.BoolVar(&o.allowAnonymous, "allow-anonymous", false, "let --serve listen beyond loopback")
}

// prepare checks the flags. needV5 names the command's own flags that need MQTT 5.
// unsent names the packets that the command never sends, for which -D is refused.
func (o *connectOptions) prepare(needV5 []string, unsent ...string) error {
	for _, words := range o.propertyWords {
		if err := o.properties.Add(strings.Split(words, wordSeparator)); err != nil {
			return usageError{err}
		}
	}
	for _, packet := range unsent {
		if o.properties.Has(packet) {
			return usagef("-D %s has no effect, since this command sends no %s", packet, strings.ToUpper(packet))
		}
	}
	selectV5 := given(o.flags, append(needV5, propertyFlag, "session-expiry-interval")...)
	if len(selectV5) > 0 && o.version != 0 && o.version != client.V5 {
		return usagef("%s needs MQTT 5, but -V asks for %v", selectV5[0], o.version)
	}

	needTopic := given(o.flags, "will-payload", "will-qos", "will-retain")
	if o.properties.Has("will") {
		needTopic = append(needTopic, "-D will")
	}
	switch {
	case len(needTopic) > 0 && !o.flags.Changed("will-topic"):
		return usagef("%s needs --will-topic", needTopic[0])
	case o.persistent && o.clientID == "" && (o.idPrefix == "" || o.sessionExpiry == 0):
		return usagef("-c keeps the session of a client id; give one with -i")
	case o.sessionExpiry != 0 && o.properties.Config.SessionExpiry != 0:
		return usagef("-x and -D connect session-expiry-interval cannot be used together")
	case o.allowAnonymous && !o.serve:
		return usagef("--allow-anonymous needs --serve")
	}
	if err := exclusive(o.flags, "id", "id-prefix"); err != nil {
		return err
	}
	if err := o.addressOptions.prepare(o.flags); err != nil {
		return err
	}
	if len(selectV5) > 0 { // Like -V, these flags win over the version of a context or a parent.
		o.version = client.V5
	}
	o.version = cmp.Or(o.version, o.defaultVersion)
	return nil
}

// open returns the broker to work with. Usage errors are over by then, so --quiet starts here.
func (o *connectOptions) open() (t *target.Target, err error) {
	o.dial.TLS.Passphrase = o.passphrase(o.dial.TLS.KeyFile)
	if o.parent != nil && o.dial.TLS.KeyFile != "" && !o.flags.Changed("key") {
		o.dial.TLS.Passphrase.Text = string(o.parent.KeyPassphrase)
	}
	if o.serve {
		t, err = o.host()
	} else {
		t, err = o.remote()
	}
	if err != nil {
		return nil, err
	}
	t.Shutdown = o.properties.Disconnect
	if o.quiet {
		o.err.Writer = io.Discard
	}
	o.noteLogins(o.flags)
	o.reportContext()
	o.warnOfWeakTLS()
	reportWarnings(t, o.err)
	if t.Hosted != nil {
		o.err.Status("listening on %v", t.Endpoint)
	}
	if o.debug {
		o.log = o.packetLog()
		t.Wrap(o.log.Tap)
	}
	return t, nil
}

func (o *connectOptions) warnOfWeakTLS() {
	if o.parent != nil && len(given(o.flags, tlsFlags...)) == 0 {
		return // The parent has warned, and each of its jobs would again.
	}
	o.warnOfWeakCiphers(o.dial.TLS)
	if o.dial.TLS.SkipsEveryCheck() {
		o.err.Warn("--insecure beside --ciphers or --tls-version takes any certificate, whoever signed it")
	}
}

// openWithOwnLogs is open for a command that makes several connections, each of which
// needs a packet log of its own. Without -d, newLog is nil.
func (o *connectOptions) openWithOwnLogs() (t *target.Target, newLog func() *debuglog.Log, err error) {
	if o.debug {
		o.debug = false // open would add one log for them all
		newLog = o.livePacketLog
	}
	t, err = o.open()
	return t, newLog, err
}

func (o *connectOptions) checkPorts() error {
	if slices.ContainsFunc(o.brokers, func(b transport.Broker) bool { return b.Endpoint.Port == 0 && b.Endpoint.Socket == "" }) {
		return usagef("port 0 is only for --serve, where it picks a free one")
	}
	return nil
}

func (o *connectOptions) remote() (*target.Target, error) {
	if err := o.checkPorts(); err != nil {
		return nil, err
	}
	if err := o.runPasswordCommand(o.flags); err != nil {
		return nil, err
	}
	var origin target.Origin
	if o.context != nil {
		origin = o.context.origin()
	}
	t, err := target.Remote(o.brokers[0].Endpoint, o.dial, o.config())
	if err != nil {
		return nil, origin.Explain(err)
	}
	for _, b := range o.brokers[1:] {
		if err := t.AddFallback(b.Endpoint, o.dial, o.login(o.flags, b).Credentials); err != nil {
			return nil, origin.Explain(err)
		}
	}
	t.Origin = origin
	t.Exported = o.exported
	t.Inherited = o.forChild(o.flags)
	return t, nil
}

// notForServe are the flags that only make sense for a remote broker.
var notForServe = []string{
	"brokers", "proxy", "ws-header", "bind-address", "srv", "capath", "insecure", "tls-alpn", "tls-keylog", "tls-use-os-certs",
	"context", "password-command",
}

func (o *connectOptions) host() (*target.Target, error) {
	if found := given(o.flags, notForServe...); len(found) > 0 {
		return nil, usagef("%s is for connecting to a broker, and cannot be used with --serve", found[0])
	}
	if len(o.brokers) > 1 {
		return nil, usagef("MQ_URL lists %d brokers, and --serve hosts one; choose its address with -h, -p or --unix", len(o.brokers))
	}
	return target.Host(host.Options{
		Broker:         embedbroker.Config{Logger: o.logger(slog.LevelWarn)},
		Endpoints:      []transport.Endpoint{o.brokers[0].Endpoint},
		TLS:            o.dial.TLS,
		AllowAnonymous: o.allowAnonymous,
	}, o.config())
}

// config returns the client's settings, with callbacks that report every outage on stderr.
func (o *connectOptions) config() client.Config {
	config := o.properties.Config
	config.Version = o.version
	config.ClientID = o.clientID
	config.Persistent = o.persistent
	credentials := o.login(o.flags, o.brokers[0])
	config.Username, config.Password = credentials.Username, credentials.Password
	config.SessionExpiry = cmp.Or(o.sessionExpiry, config.SessionExpiry)
	config.ReplyTimeout = o.replyTimeout
	config.KeepAlive = cmp.Or(o.keepAlive, -1) // For the client, never is a negative value.
	config.MaxInFlight = uint16(min(o.maxInFlight, math.MaxUint16))
	if o.flags.Changed("id-prefix") {
		config.ClientID = fmt.Sprintf("%s%d", o.idPrefix, os.Getpid())
	}
	if o.flags.Changed("will-topic") {
		o.will.Payload = []byte(o.willPayload)
		o.will.Properties = o.properties.Will
		config.Will = &o.will
	}
	config.OnRetry = o.reportRetry
	config.OnFailover = o.reportFailover
	config.OnReconnect = func(bool) {
		if len(o.brokers) == 1 {
			o.err.Status("reconnected to %s", o.brokers[0].Endpoint.Address())
		}
	}
	return config
}

func (o *connectOptions) reportRetry(cause error, pause time.Duration) {
	if pause == 0 {
		o.err.Warn("%v; trying another broker", cause)
		return
	}
	o.err.Warn("%v; trying again in %v", cause, pause.Round(100*time.Millisecond))
	if !errors.Is(cause, client.ErrConnectionLost) {
		return
	}
	// Two clients with one id keep disconnecting each other. Only MQTT 5 can give that
	// as the reason, and not every broker does, so guess it from a second loss.
	lost := o.lostConnections.Add(1)
	if lost == 2 && o.clientID != "" {
		o.err.Hint("another client may be using the id %q; each needs its own", o.clientID)
	}
}

func (o *connectOptions) reportFailover(f client.Failover) {
	for _, cause := range f.Skipped {
		o.err.Warn("%v", cause)
	}
	o.err.Status("failed over to %s", f.Address)
	switch {
	case f.Resent == 1:
		o.err.Warn("1 unconfirmed message is sent again, and may arrive twice")
	case f.Resent > 1:
		o.err.Warn("%d unconfirmed messages are sent again, and may arrive twice", f.Resent)
	}
	if f.LostQoS0 {
		o.err.Warn("the last messages at QoS 0 may be lost; -q 1 has them sent again")
	}
}
