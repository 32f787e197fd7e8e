package cmd

import (
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/transport"
	"example.com/mq/pkg/client"
)

// A bridgeEnd is --from or --to. It has connection flags of its own, which are not on the
// command line: the bridge's flags set them.
type bridgeEnd struct {
	flag, broker string
	connect      connectOptions
}

// forBothEnds are the connection flags that mq bridge passes to both of its ends. None is a secret, which would be for one broker.
var forBothEnds = []string{"protocol-version", "keepalive", "session-expiry-interval"}

func registerForBothEnds(flags *pflag.FlagSet) {
	flags.StringP("protocol-version", "V", "", "MQTT `version`: 5, 311 or 31 (default 5, or else 311)")
	flags.StringP("keepalive", "k", "", "ping after this `duration` of silence; 0 for never (default 1m0s)")
	flags.StringP("session-expiry-interval", "x", "", "keep the sessions for this `duration` (default for ever)")
	startGroup(flags, "protocol-version", "Both connections")
	offer(flags, "protocol-version", []string{"5", "311", "31"})
}

func (e *bridgeEnd) open(io *streams, bridgeFlags *pflag.FlagSet, id string) (*target.Target, error) {
	own := pflag.NewFlagSet(e.flag, pflag.ContinueOnError)
	e.connect.register(io, own)
	for _, name := range forBothEnds {
		f := bridgeFlags.Lookup(name)
		if !f.Changed {
			continue
		}
		if err := own.Set(name, f.Value.String()); err != nil {
			return nil, usageError{explainFlagError(own, err)}
		}
	}
	if err := e.choose(own); err != nil {
		return nil, err
	}
	e.connect.clientID, e.connect.persistent = id, bridgeFlags.Changed("id")
	e.connect.ignoresEnvironment = true // MQ_PASSWORD does not say which of the two brokers it is for
	err := e.connect.prepare(nil)
	if err != nil && !own.Changed("brokers") {
		return nil, fmt.Errorf("%w\na broker's URL starts with its scheme, as in mqtt://HOST", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", e.flag, err)
	}
	return e.connect.open()
}

// choose takes the broker for a context's name, unless it has a sign that only a URL can.
func (e *bridgeEnd) choose(own *pflag.FlagSet) error {
	if !strings.ContainsAny(e.broker, ":/@") {
		e.connect.contextFlag = e.flag
		return own.Set("context", e.broker)
	}
	if _, err := transport.ParseList(e.broker); err != nil {
		return usagef("%s: %w", e.flag, err)
	}
	return own.Set("brokers", e.broker)
}

// bridgeHint replaces the hints that name flags which mq bridge does not have.
func bridgeHint(err error) string {
	if errors.Is(err, syscall.ECONNREFUSED) {
		return "nothing listens there; check --from and --to"
	}
	refusal, refused := errors.AsType[*client.RefusedError](err)
	if !refused {
		return ""
	}
	switch code := wire.ConnackCode(refusal.Code); {
	case code == wire.NotAuthorized && refusal.Op != client.OpConnect:
		return "check what that broker's access rules allow the bridge's user"
	case code == wire.NotAuthorized, code == wire.BadUsernameOrPassword:
		return "the bridge takes credentials only from each broker's URL or context, and not from MQ_USERNAME or MQ_PASSWORD"
	}
	return ""
}
