package cmd

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/host"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/process/heap"
	"example.com/mq/pkg/embedbroker"
)

const (
	loopback = "127.0.0.1"
	// logPatience is how long the log's reader may hold up the start, or the exit after a signal.
	logPatience = 2 * time.Second
)

type serveOptions struct {
	*streams
	host.Options
	urls      []string
	verbose   bool
	onReady   string
	logFormat string
	like      *dialect.Dialect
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

With a COMMAND, it takes a free port, runs COMMAND with MQ_URL, MQ_HOST and
MQ_PORT set, and exits with its status.`,
		Example: `  mq serve
  mq serve -- ./integration-test.sh
  mq serve --data-dir ./mq-data --strategy hash-topic
  mq serve -v -p 1883 --listen ws://127.0.0.1:9001 --listen unix:///tmp/mq.sock
  mq serve --listen mqtt://0.0.0.0:1883 --password-file passwords --acl-file rules.acl --metrics 9090
  mq serve --like aws -- ./integration-test.sh
  mq serve --max-packet-size 128KiB --max-qos 1 --no-retain
  mq serve --listen mqtts://0.0.0.0:8883 --cert server.pem --key server.key --cafile ca.pem --require-cert`,
		ValidArgsFunction: anyFile,
		RunE:              func(c *cobra.Command, args []string) error { return o.run(args, c.ArgsLenAtDash()) },
	}
	flags := command.Flags()
	flags.FuncP("port", "p", "listen on this loopback `port`; 0 picks a free one (default 1883)", o.addPort)
	flags.Func("listen", "listen on a `URL`: mqtt://HOST:PORT, mqtts://, ws://, wss:// or unix://PATH", o.addURL)
	flags.BoolVar(&o.AllowAnonymous, "allow-anonymous", false, "let in clients that prove no name, also beyond loopback or beside a password file")
	flags.Func("allow-origin", "let web pages from this `origin` connect, such as https://app.example; * for all", o.addOrigin)
	flags.Func("password-file", "check names and passwords against this `file`, as 'mq passwd' writes it", pathTo(&o.PasswordFile))
	flags.Func("acl-file", "take access rules from this `file`: mosquitto's, or artemis_roles", pathTo(&o.ACLFile))
	o.Broker.WhenDenied = embedbroker.CloseWhenDenied
	flags.Var(choice(&o.Broker.WhenDenied, embedbroker.CloseWhenDenied, embedbroker.DropWhenDenied), "when-denied",
		"the `action` on a denied will or MQTT 3 publish: close the connection, or drop the message and keep the client")
	o.registerTLS(flags)
	flags.StringVar(&o.onReady, "on-ready", "", "once listening, run this shell `command` with MQ_URL set")
	flags.BoolVarP(&o.verbose, "verbose", "v", false, "log every connection, subscription and publish")
	flags.Func("metrics", "serve /metrics and /healthz at this `address`: PORT for loopback, or HOST:PORT", o.setMetrics)
	flags.Func("log-format", "write standard error in this `format`: text or json (default text)", o.setLogFormat)
	flags.Func("data-dir", "keep retained messages, persistent sessions and backlogs in this `directory`", pathTo(&o.Broker.DataDir))
	o.registerLimits(flags)
	startGroup(flags, "port", "Listening")
	startGroup(flags, "allow-anonymous", "Access")
	startGroup(flags, "cert", "TLS")
	startGroup(flags, "on-ready", "Watching")
	startGroup(flags, "data-dir", "Storage and routing")
	startGroup(flags, "max-packet-size", "Limits")
	offer(flags, "log-format", []string{"text", "json"})
	return command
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
	count(&config.ReceiveMaximum, "receive-maximum", embedbroker.DefaultReceiveMaximum, math.MaxUint16, "let an MQTT 5 client have `n` publishes unacknowledged")
	flags.Var(keepAlive(&config.MaxKeepAlive), "max-keepalive", "the longest keep-alive `duration` of an MQTT 5 client")
	flags.Func("max-qos", "the highest `qos` (default 2)", func(text string) error {
		config.MaxQoS = new(0)
		return number(config.MaxQoS, 0, 2).Set(text)
	})
	flags.BoolVar(&config.NoRetain, "no-retain", false, "refuse retained messages")
	count(&config.MaxLevels, "max-levels", embedbroker.DefaultMaxLevels, noLimit, "allow `n` levels in a topic or filter")
	count(&config.MaxSubscriptions, "max-subscriptions", embedbroker.DefaultMaxSubscriptions, noLimit, "allow `n` subscriptions for each client")
	count(&config.MaxConnections, "max-connections", embedbroker.DefaultMaxConnections, noLimit, "allow `n` clients at once")
	size(&config.MaxQueueBytes, "max-queue-bytes", embedbroker.DefaultMaxQueueBytes, "the `size` at which a client's or group's queue is full")
	size(&config.MaxTotalQueueBytes, "max-total-queue-bytes", embedbroker.DefaultMaxTotalQueueBytes, "the `size` of all queues together")
	size(&config.MaxSubscriptionBytes, "max-subscription-bytes", embedbroker.DefaultMaxSubscriptionBytes, "the `size` of all subscriptions together")
	size(&config.MaxRetainedBytes, "max-retained-bytes", embedbroker.DefaultMaxRetainedBytes, "the `size` of all retained messages together")
	size(&config.MaxOfflineBytes, "max-offline-bytes", embedbroker.DefaultMaxOfflineBytes, "the `size` of all persistent sessions, without their queues")
	flags.Var(positiveDuration(&config.MaxSessionExpiry), "max-session-expiry", "keep an offline session for this `duration` at most")
	flags.VarPF(positiveDuration(&config.ConnectTimeout), "connect-timeout", "", "give a new connection this `duration` to be accepted").
		DefValue = embedbroker.DefaultConnectTimeout.String()
}

// setLogFormat acts at once, so that an error in a later flag has the format too.
func (o *serveOptions) setLogFormat(text string) error {
	err := choice(&o.logFormat, "text", "json").Set(text)
	o.openLog()
	return err
}

func (o *serveOptions) openLog() {
	level := slog.LevelWarn
	if o.verbose {
		level = slog.LevelDebug
	}
	if o.Broker.Logger, o.err.Notices = o.logger(level), nil; o.logFormat == "json" {
		lines := o.err.JSON(o.err)
		o.Broker.Logger = slog.New(slog.NewJSONHandler(lines, &slog.HandlerOptions{Level: level}))
		o.err.Notices = slog.New(slog.NewJSONHandler(lines, nil))
	}
}

// queueLog keeps the reader of standard error from holding up or ending the broker.
func (o *serveOptions) queueLog(ctx context.Context) {
	o.Log = host.NewLogQueue(o.err.Writer, func(lines uint64) {
		o.Broker.Logger.Warn("lost lines of this log, which was not being read", "count", lines)
	})
	o.err.Writer = o.Log
	o.beforeExit = func() {
		if _, signalled := errors.AsType[child.Interruption](context.Cause(ctx)); signalled {
			o.flushLogBriefly()
			return
		}
		o.Log.Flush(context.Background()) // as any program waits for a pager; a signal still ends it
	}
}

func (o *serveOptions) flushLogBriefly() {
	ctx, cancel := context.WithTimeout(context.Background(), logPatience)
	defer cancel()
	o.Log.Flush(ctx)
}

func (o *serveOptions) addPort(text string) error {
	var port int
	err := number(&port, 0, math.MaxUint16).Set(text)
	o.urls = append(o.urls, transport.Endpoint{Host: loopback, Port: port}.String())
	return err
}

// pathTo refuses what an unset shell variable gives, which would store or check nothing.
func pathTo(target *string) func(string) error {
	return func(path string) error {
		if *target = path; path == "" {
			return errors.New("the name is empty")
		}
		return nil
	}
}

func (o *serveOptions) setMetrics(address string) error {
	if !strings.Contains(address, ":") {
		address = net.JoinHostPort(loopback, address)
	}
	host, port, err := net.SplitHostPort(address)
	if o.Metrics = address; err != nil || strings.ContainsAny(host, "/@") || number(new(0), 0, math.MaxUint16).Set(port) != nil {
		return errors.New("give PORT for loopback, or HOST:PORT")
	}
	return nil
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
	u, err := url.Parse(origin)
	if origin != "*" && origin != "null" && (err != nil || u.Host == "" || u.RequestURI() != "/" || strings.Contains(u.Host, "*")) {
		return errors.New("give SCHEME://HOST[:PORT], as the browser's address bar has it, or *")
	}
	return nil
}

func (o *serveOptions) run(command []string, dashAt int) error {
	o.openLog()
	if err := o.parseURLs(); err != nil {
		return err
	}
	switch {
	case len(command) > 0 && dashAt != 0:
		return usagef("unexpected argument %q; a command to run goes after --", command[0])
	case len(command) == 0 && dashAt == 0:
		return usagef("no command follows --")
	case len(o.Endpoints) > 0:
	case len(command) > 0:
		o.Endpoints = []transport.Endpoint{{Host: loopback}}
	default:
		o.Endpoints = []transport.Endpoint{{Host: loopback, Port: transport.PlainPort}}
	}
	if o.like != nil {
		o.Broker.Like = o.like.Name
	}
	if err := o.prepareTLS(); err != nil {
		return err
	}
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	o.queueLog(ctx)
	heap.Pace()
	hangups := host.CatchHangups()
	s, err := host.Listen(o.Options)
	if err != nil {
		return err
	}
	s.Watch(ctx, hangups, o.err)
	if s.MetricsURL != "" {
		o.err.Status("metrics at %s", s.MetricsURL)
	}
	for _, e := range s.Endpoints {
		o.err.Status("listening on %v", e)
	}
	o.flushLogBriefly() // so that these lines come before a command's
	return s.Run(ctx, o.onReady, command)
}
