package probe

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
	"example.com/mq/pkg/client"
)

// timeouts are the time limits of a run.
type timeouts struct {
	replyTimeout   time.Duration // for a reply or a message that should come
	grace          time.Duration // for a message that its control may have overtaken
	experimentTime time.Duration // for all experiments, from the start of the run
	cleanupTime    time.Duration // for removing all leftovers
}

func loopbackTimeouts() timeouts {
	const reply = 2500 * time.Millisecond
	return timeouts{replyTimeout: reply, grace: reply / 12, experimentTime: 4 * reply, cleanupTime: reply}
}

// forNetwork returns longer timeouts, for a network across which connecting took as long as handshake.
func (t timeouts) forNetwork(handshake time.Duration) timeouts {
	return timeouts{
		replyTimeout:   2 * t.replyTimeout,
		grace:          t.grace + min(handshake, t.replyTimeout),
		experimentTime: 6 * t.experimentTime,
		cleanupTime:    6 * t.cleanupTime,
	}
}

// findBroker picks the broker and the version that the experiments will use. From a list
// it takes the first that answers, since a report must not mix the answers of several.
func (r *run) findBroker(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.experimentTime, fmt.Errorf("no answer within %v", r.experimentTime))
	defer cancel()
	t := *r.Target
	t.Config.ClientID = r.newClientID()
	t.Config.NoReconnect = true
	t.Config.ConnectTimeout = 2 * r.replyTimeout
	if t.FailsOver() {
		t.Config.ConnectTimeout = r.replyTimeout
	}
	var remote net.Addr
	var dialed time.Time
	t.Wrap(func(conn net.Conn) net.Conn {
		remote = netio.Innermost(conn).RemoteAddr()
		dialed = time.Now()
		return r.withLog(conn)
	})
	c, err := t.Dial(ctx)
	refused, ok := errors.AsType[*client.RefusedError](err)
	if ok && t.Config.Version == 0 && wire.ConnackCode(refused.Code) == wire.UnsupportedVersion {
		t.Config.Version = client.V31 // The client never falls back to 3.1 by itself.
		c, err = t.Dial(ctx)
	}
	if err != nil {
		return err
	}
	if tcp, ok := remote.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		r.timeouts = r.forNetwork(time.Since(dialed))
	}
	r.version = wire.Version(c.Version())
	r.server = r.Target.ServerAt(c.Address())
	shutdownCtx, cancel := context.WithTimeout(ctx, r.grace)
	defer cancel()
	_ = c.Shutdown(shutdownCtx) // It has published nothing, so a failure loses nothing.
	return nil
}

// newLogin returns a CONNECT with the user's credentials and a new client id.
func (r *run) newLogin(v wire.Version) *wire.Connect {
	config := r.Target.Config
	p := &wire.Connect{
		Version: v, ClientID: r.newClientID(), CleanStart: true,
		KeepAlive: uint16(max(config.KeepAlive, 0) / time.Second), Password: r.server.Password,
	}
	if r.server.Username != "" {
		p.Username = &r.server.Username
	}
	if config.Connect.AuthMethod != "" {
		p.Properties = p.Properties.WithText(wire.AuthenticationMethod, config.Connect.AuthMethod)
	}
	if config.Connect.AuthData != nil {
		p.Properties = p.Properties.With(wire.AuthenticationData, wire.Value{Bytes: config.Connect.AuthData})
	}
	for _, u := range config.Connect.User {
		p.Properties = p.Properties.With(wire.UserProperty, wire.Value{Name: []byte(u.Name), Bytes: []byte(u.Value)})
	}
	return p
}
