package serve

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"example.com/mq/internal/command/serve/conffile"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume/forward"
	"example.com/mq/internal/process/wait"
	"example.com/mq/pkg/client"
)

// The pauses before a bridge that has failed starts again. An outage is no failure: its clients ride that out.
const (
	firstRestartPause   = time.Second
	longestRestartPause = 30 * time.Second
)

// A bridge is one connection of a mosquitto.conf. It forwards between this broker, in process, and a remote one.
type bridge struct {
	conffile.Bridge
	log     *Log
	options forward.Options
	state   *bridgeState
}

// newBridges reads the bridges' certificates. It needs a broker that listens.
func (r *run) newBridges() (bridges []*bridge, err error) {
	if r.config == nil {
		return nil, nil
	}
	for _, settings := range r.config.Bridges {
		b, err := r.newBridge(settings)
		if err != nil {
			return nil, err
		}
		bridges = append(bridges, b)
	}
	return bridges, nil
}

func (r *run) newBridge(settings conffile.Bridge) (*bridge, error) {
	remote, err := remoteOf(settings)
	if err != nil {
		return nil, err
	}
	b := &bridge{Bridge: settings, log: r.Log, state: newBridgeState(settings, !r.Broker.NoRetain)}
	remote.Config.Dial = r.refusingOwnListener(remote.Config.Dial)
	for i := range remote.Config.Fallbacks {
		remote.Config.Fallbacks[i].Dial = r.refusingOwnListener(remote.Config.Fallbacks[i].Dial)
	}
	remote.Config.Will = b.state.remote.message(false)
	remote.Config.OnRetry = b.onRetry
	remote.Config.OnWarning = func(err error) { b.warn("%v", err) }

	local := &target.Target{Config: settings.Local, Shutdown: client.ShutdownOptions{SendWill: true}}
	local.Config.Address, local.Config.Dial, local.Config.Version = "this broker", r.server.Broker.DialContext, client.V5
	local.Config.Will = b.state.local.message(false)

	b.options = forward.Options{
		From: forward.Side{Target: local, Routes: settings.Out, DropRetain: settings.NoRetain, OnConnect: b.state.useLocal},
		To: forward.Side{
			Target: remote, Routes: settings.In, DropRetain: r.Broker.NoRetain, NoBridgeFlag: !settings.TryPrivate, OnConnect: b.onConnect,
		},
		// As in mosquitto, a message or a subscription that the other broker refuses does not hold up the rest.
		KeepGoing: true, SkipRefusedRoutes: true, SkipOutsideRoutes: true, AwaitTo: true, Warn: b.warn,
	}
	return b, nil
}

// refusingOwnListener catches what the configuration could not show, such as a name that leads to this machine.
func (r *run) refusingOwnListener(dial func(context.Context) (net.Conn, error)) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := dial(ctx)
		if err != nil || !r.server.ListensAt(conn.RemoteAddr()) {
			return conn, err
		}
		_ = conn.Close()
		return nil, fmt.Errorf("%v is this broker's own listener, so the bridge would feed itself; name another broker", conn.RemoteAddr())
	}
}

func (b *bridge) warn(format string, args ...any) {
	b.log.stderr.Warn("bridge %s: %s", b.Name, fmt.Sprintf(format, args...))
}

func (b *bridge) onConnect(c *client.Client) {
	b.log.stderr.Status("bridge %s is connected to %s", b.Name, c.Address())
	b.state.onConnect(c)
}

func (b *bridge) onRetry(cause error, pause time.Duration) {
	b.warn("%v; trying again in %v", cause, pause.Round(time.Millisecond))
	b.state.onLoss()
}

// startBridges returns once each has subscribed at this broker, so that none misses a client's first message.
// The function that it returns stops them, after they have forwarded what they hold.
func startBridges(bridges []*bridge) (stop func()) {
	drain, startDrain := context.WithCancel(context.Background())
	var running, subscribing sync.WaitGroup
	for _, b := range bridges {
		subscribing.Add(1)
		running.Go(func() { b.keepRunning(drain, sync.OnceFunc(subscribing.Done)) })
		running.Go(func() { b.state.keepPublishing(drain) })
	}
	subscribing.Wait()
	return func() {
		var leaving sync.WaitGroup
		for _, b := range bridges {
			leaving.Go(b.state.leave)
		}
		leaving.Wait()
		startDrain()
		running.Wait()
	}
}

// keepRunning calls started when the first run has subscribed at this broker, or has failed.
func (b *bridge) keepRunning(drain context.Context, started func()) {
	b.options.OnSubscribed = func(local *client.Client) {
		b.state.useLocal(local)
		started()
	}
	pauses := backoff.ExponentialBackOff{
		InitialInterval: firstRestartPause, MaxInterval: longestRestartPause, Multiplier: 2, RandomizationFactor: 0.2,
	}
	for {
		began := time.Now()
		err := forward.Run(drain, context.Background(), b.options)
		started()
		if drain.Err() != nil { // Run has warned of any message that it left
			return
		}
		if time.Since(began) > longestRestartPause {
			pauses.Reset()
		}
		pause := pauses.NextBackOff()
		b.onRetry(err, pause)
		if err := wait.For(drain, pause); err != nil {
			return
		}
	}
}
