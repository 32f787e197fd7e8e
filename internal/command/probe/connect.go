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

// A pace is the time limits of a run.
type pace struct {
	patience time.Duration // for an answer that should come
	grace    time.Duration // for a message that its control may have overtaken
	working  time.Duration // for all experiments, from the start
	cleaning time.Duration
}

func loopbackPace() pace {
	const patience = 2500 * time.Millisecond
	return pace{patience: patience, grace: patience / 12, working: 4 * patience, cleaning: patience}
}

// distant allows for a network, across which one connection took handshake.
func (p pace) distant(handshake time.Duration) pace {
	return pace{patience: 2 * p.patience, grace: p.grace + min(handshake, p.patience), working: 6 * p.working, cleaning: 6 * p.cleaning}
}

// makeContact finds the broker and the version that the experiments will use. Of a
// list it is the first that answers: the answers of several must not be mixed.
func (r *run) makeContact(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.working, fmt.Errorf("no answer within %v", r.working))
	defer cancel()
	t := *r.Target
	t.Config.ClientID, t.Config.NoReconnect, t.Config.ConnectTimeout = r.newClientID(), true, 2*r.patience
	if t.FailsOver() {
		t.Config.ConnectTimeout = r.patience
	}
	var remote net.Addr
	var dialed time.Time
	t.Wrap(func(conn net.Conn) net.Conn {
		remote, dialed = netio.Innermost(conn).RemoteAddr(), time.Now()
		return r.logged(conn)
	})
	c, err := t.Dial(ctx)
	if refusal, ok := errors.AsType[*client.RefusedError](err); ok && t.Config.Version == 0 && wire.ConnackCode(refusal.Code) == wire.UnsupportedVersion {
		t.Config.Version = client.V31 // which the client never falls back to
		c, err = t.Dial(ctx)
	}
	if err != nil {
		return err
	}
	if tcp, ok := remote.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() {
		r.pace = r.distant(time.Since(dialed))
	}
	r.version, r.server = wire.Version(c.Version()), r.Target.ServerAt(c.Address())
	leaving, cancel := context.WithTimeout(ctx, r.grace)
	defer cancel()
	_ = c.Shutdown(leaving) // it has nothing to lose
	return nil
}

// login returns a CONNECT with the user's credentials and a new client id.
func (r *run) login(v wire.Version) *wire.Connect {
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
