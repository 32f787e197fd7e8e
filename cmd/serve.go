package cmd

import (
	"errors"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/command/serve"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/embedbroker"
)

const loopback = "127.0.0.1"

type serveOptions struct {
	*streams
	serve.Options
	urls       []string
	logOptions serve.LogOptions
	like       *dialect.Dialect
	check      bool
}

func newServe(io *streams) *cobra.Command {
	o := &serveOptions{streams: io}
	command := &cobra.Command{
		Use:   "serve [flags] [-- COMMAND [ARG...]]",
		Short: "Run an MQTT broker",
		Long: `Run a broker for MQTT 3.1, 3.1.1 and 5, with shared subscriptions. It listens on
127.0.0.1:1883 unless told otherwise, and logs each refusal and dropped message.
Its state is in memory, and with --data-dir also on disk. SIGINT and SIGTERM
stop it cleanly. SIGHUP reloads the passwords, the ACL and the certificates.

With -c it runs a mosquitto.conf, and flags win over the file. It warns of each
line that it cannot honour, and does not start if one of those bears on access.

With a COMMAND, it takes a free port, runs COMMAND with MQ_URL, MQ_HOST, MQ_PORT
and MQ_ADMIN set, and exits with its status.`,
		Example: `  mq serve
  mq serve -- ./integration-test.sh
  mq serve -c /etc/mosquitto/mosquitto.conf --check
  mq serve --data-dir ./mq-data --strategy hash-topic --admin ./admin.sock
  mq serve -v -p 1883 --listen ws://127.0.0.1:9001 --listen unix:///tmp/mq.sock
  mq serve --listen mqtt://0.0.0.0:1883 --password-file passwords --acl-file rules.acl --metrics 9090
  mq serve --like aws -- ./integration-test.sh
  mq serve --max-packet-size 128KiB --max-qos 1 --no-retain
  mq serve --listen mqtts://0.0.0.0:8883 --cert server.pem --key server.key --cafile ca.pem --require-cert`,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(c.Flags(), args) },
	}
	flags := command.Flags()
	flags.FuncP("config", "c", "run this mosquitto.conf `file`; implies --when-full drop and --when-denied drop", pathTo(&o.Config))
	flags.BoolVar(&o.check, "check", false, "read every file, say what the broker would do and what it cannot, and exit")
	flags.FuncP("port", "p", "listen on this loopback `port`; 0 picks a free one (default 1883)", o.addPort)
	flags.Func("listen", "listen on a `URL`: mqtt://HOST:PORT, mqtts://, ws://, wss:// or unix://PATH", o.addURL)
	flags.BoolVar(&o.AllowAnonymous, "allow-anonymous", false,
		"let in clients that prove no name, also beyond loopback or beside a password file")
	flags.Func("allow-origin", "let web pages from this `origin` connect, such as https://app.example; * for all", o.addOrigin)
	flags.Func("password-file", "check names and passwords against this `file`, as 'mq passwd' writes it", pathTo(&o.PasswordFile))
	flags.Func("acl-file", "take access rules from this `file`: mosquitto's, or artemis_roles", pathTo(&o.ACLFile))
	o.Broker.WhenDenied = embedbroker.CloseWhenDenied
	flags.Var(choice(&o.Broker.WhenDenied, embedbroker.CloseWhenDenied, embedbroker.DropWhenDenied), "when-denied",
		"the `action` on a denied will or MQTT 3 publish: close the connection, or drop the message and keep the client")
	o.registerTLS(flags)
	flags.StringVar(&o.OnReady, "on-ready", "", "once listening, run this shell `command` with MQ_URL set")
	flags.BoolVarP(&o.logOptions.Verbose, "verbose", "v", false, "log every connection, subscription and publish")
	flags.Func("metrics", "serve /metrics and /healthz at this `address`: PORT for loopback, or HOST:PORT", o.setMetrics)
	flags.Func("admin", "serve 'mq admin' on a Unix `socket` that only this user can open", pathTo(&o.Admin))
	flags.Func("log-format", "write standard error in this `format`: text or json (default text)", o.setLogFormat)
	flags.Func("data-dir", "keep retained messages, persistent sessions and backlogs in this `directory`", pathTo(&o.Broker.DataDir))
	o.registerLimits(flags)
	startGroup(flags, "config", "Configuration")
	startGroup(flags, "port", "Listening")
	startGroup(flags, "allow-anonymous", "Access")
	startGroup(flags, "cert", "TLS")
	startGroup(flags, "on-ready", "Watching")
	startGroup(flags, "data-dir", "Storage and routing")
	startGroup(flags, "max-packet-size", "Limits")
	offer(flags, "log-format", []string{"text", "json"})
	return command
}

func (o *serveOptions) registerTLS(flags *pflag.FlagSet) {
	flags.Func("cert", "the `file` of the broker's TLS certificate", pathTo(&o.TLS.CertFile))
	flags.Func("key", keyUsage, pathTo(&o.TLS.KeyFile))
	flags.Func("cafile", "check clients' certificates against the authorities in this `file`", pathTo(&o.TLS.CAFile))
	flags.BoolVar(&o.TLS.RequireCert, "require-cert", false, "refuse a TLS client that has no certificate")
	flags.Func("ciphers", ciphersUsage, func(list string) error {
		if list == "" {
			return errors.New("the list is empty; in a script, look for an unset variable")
		}
		o.TLS.Ciphers = list
		return nil
	})
	offerFrom(flags, "ciphers", transport.CipherNames)
}

// registerLimits leaves each field zero unless its flag is given, so that --like can fill it in.
func (o *serveOptions) registerLimits(flags *pflag.FlagSet) {
	config := &o.Broker
	size := func(target *int, name string, fallback int, usage string) {
		flags.VarPF(byteSize(target), name, "", usage).DefValue = byteSize(&fallback).String()
	}
	count := func(target *int, name string, fallback, most int, usage string) {
		flags.VarPF(number(target, 1, most), name, "", usage).DefValue = strconv.Itoa(fallback)
	}
	registerLike(flags, &o.like)
	registerStrategy(flags, &config.Strategy)
	config.Strategy = ""
	size(&config.MaxPacketSize, "max-packet-size", embedbroker.DefaultMaxPacketSize, "the largest packet, as a `size`")
	count(&config.ReceiveMaximum, "receive-maximum", embedbroker.DefaultReceiveMaximum, math.MaxUint16,
		"let an MQTT 5 client have `n` publishes unacknowledged")
	flags.Var(keepAlive(&config.MaxKeepAlive), "max-keepalive", "the longest keep-alive `duration` of an MQTT 5 client")
	flags.Func("max-qos", "the highest `qos` (default 2)", func(text string) error {
		config.MaxQoS = new(0)
		return number(config.MaxQoS, 0, 2).Set(text)
	})
	flags.BoolVar(&config.NoRetain, "no-retain", false, "refuse retained messages")
	count(&config.MaxLevels, "max-levels", embedbroker.DefaultMaxLevels, noLimit, "allow `n` levels in a topic or filter")
	count(&config.MaxSubscriptions, "max-subscriptions", embedbroker.DefaultMaxSubscriptions, noLimit,
		"allow `n` subscriptions for each client")
	count(&config.MaxConnections, "max-connections", embedbroker.DefaultMaxConnections, noLimit, "allow `n` clients at once")
	size(&config.MaxQueueBytes, "max-queue-bytes", embedbroker.DefaultMaxQueueBytes,
		"the `size` at which a client's or group's queue is full; unless given, a quarter of --max-disk-bytes on disk")
	config.WhenFull = embedbroker.WaitWhenFull
	flags.Var(choice(&config.WhenFull, embedbroker.WhenFullModes()...), "when-full",
		"the `action` of a full queue: wait slows publishers, wait-all also for a slow QoS 0 subscriber, drop loses its own copy")
	size(&config.MaxTotalQueueBytes, "max-total-queue-bytes", embedbroker.DefaultMaxTotalQueueBytes,
		"the `size` of all queues together, in memory")
	flags.VarPF(byteSize(&config.MaxDiskBytes), "max-disk-bytes", "", "the `size` of all queues together, in --data-dir").
		DefValue = byteSize(new(embedbroker.DefaultMaxDiskBytes)).String()
	size(&config.MaxSubscriptionBytes, "max-subscription-bytes", embedbroker.DefaultMaxSubscriptionBytes,
		"the `size` of all subscriptions together")
	size(&config.MaxRetainedBytes, "max-retained-bytes", embedbroker.DefaultMaxRetainedBytes,
		"the `size` of all retained messages together")
	size(&config.MaxOfflineBytes, "max-offline-bytes", embedbroker.DefaultMaxOfflineBytes,
		"the `size` of all persistent sessions, without their queues")
	flags.Var(positiveDuration(&config.MaxSessionExpiry), "max-session-expiry", "keep an offline session for this `duration` at most")
	flags.Var(positiveDuration(&config.ConnectTimeout), "connect-timeout", "give a new connection this `duration` to be accepted")
	flags.Lookup("connect-timeout").DefValue = embedbroker.DefaultConnectTimeout.String()
}

// setLogFormat acts at once, so that an error in a later flag has the format too.
func (o *serveOptions) setLogFormat(text string) error {
	var format string
	if err := choice(&format, "text", "json").Set(text); err != nil {
		return err
	}
	o.logOptions.JSON = format == "json"
	o.Log = serve.OpenLog(o.err, o.logOptions)
	return nil
}

func (o *serveOptions) addPort(text string) error {
	var port int
	err := number(&port, 0, math.MaxUint16).Set(text)
	o.urls = append(o.urls, transport.Endpoint{Host: loopback, Port: port}.String())
	return err
}

// pathTo returns the setter of a flag that names a file. It refuses the empty name that
// an unset shell variable gives, with which the broker would store or check nothing.
func pathTo(target *string) func(string) error {
	return func(path string) error {
		if path == "" {
			return errors.New("the name is empty")
		}
		*target = path
		return nil
	}
}

func (o *serveOptions) setMetrics(address string) error {
	if !strings.Contains(address, ":") {
		address = net.JoinHostPort(loopback, address)
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil || strings.ContainsAny(host, "/@") || !isPort(port) {
		return errors.New("give PORT for loopback, or HOST:PORT")
	}
	o.Metrics = address
	return nil
}

func isPort(text string) bool {
	n, err := strconv.Atoi(text)
	return err == nil && n >= 0 && n <= math.MaxUint16
}

// addURL leaves the checks to parseURLs, since pflag would quote a password in its error.
func (o *serveOptions) addURL(text string) error {
	o.urls = append(o.urls, text)
	return nil
}

func (o *serveOptions) parseURLs() error {
	for _, text := range o.urls {
		e, credentials, err := transport.ParseURL(text)
		if err == nil && (credentials.Username != "" || credentials.Password != nil) {
			err = errors.New("a listener has no user name or password")
		}
		if err != nil {
			return usagef("--listen: %w", err)
		}
		o.Endpoints = append(o.Endpoints, e)
	}
	return nil
}

func (o *serveOptions) addOrigin(origin string) error {
	o.Origins = append(o.Origins, origin)
	if origin == "*" || origin == "null" {
		return nil
	}
	u, err := url.Parse(origin)
	if err != nil || u.Host == "" || u.RequestURI() != "/" || strings.Contains(u.Host, "*") {
		return errors.New("give SCHEME://HOST[:PORT], as the browser's address bar has it, or *")
	}
	return nil
}

func (o *serveOptions) run(flags *pflag.FlagSet, command []string) error {
	dashAt := flags.ArgsLenAtDash()
	o.Log = serve.OpenLog(o.err, o.logOptions)
	o.beforeExit = o.Log.Flush
	if err := o.parseURLs(); err != nil {
		return err
	}
	if o.Broker.MaxDiskBytes > 0 && o.Broker.DataDir == "" && o.Config == "" {
		return usagef("--max-disk-bytes needs --data-dir; without it, --max-total-queue-bytes bounds the queues")
	}
	switch {
	case len(command) > 0 && dashAt != 0:
		return usagef("unexpected argument %q; a command to run goes after --", command[0])
	case len(command) == 0 && dashAt == 0:
		return usagef("no command follows --")
	}
	o.Command = command
	if o.like != nil {
		o.Broker.Like = o.like.Name
	}
	if o.Config != "" {
		o.leaveDefaultsToConfig(flags)
	} else {
		o.fillInDefaults()
	}
	if o.check {
		return serve.Check(o.Options, o.out)
	}
	return serve.Run(o.Options)
}

func (o *serveOptions) leaveDefaultsToConfig(flags *pflag.FlagSet) {
	o.Passphrase = o.passphrase
	if !flags.Changed("when-full") {
		o.Broker.WhenFull = ""
	}
	if !flags.Changed("when-denied") {
		o.Broker.WhenDenied = ""
	}
}

func (o *serveOptions) fillInDefaults() {
	if len(o.Endpoints) == 0 {
		o.Endpoints = []transport.Endpoint{o.defaultEndpoint()}
	}
	o.TLS.Passphrase = o.passphrase(o.TLS.KeyFile)
	o.warnOfWeakCiphers(o.TLS)
}

// defaultEndpoint has a free port if there is a command, which learns it from MQ_URL.
func (o *serveOptions) defaultEndpoint() transport.Endpoint {
	if len(o.Command) > 0 {
		return transport.Endpoint{Host: loopback}
	}
	return transport.Endpoint{Host: loopback, Port: transport.PlainPort}
}
