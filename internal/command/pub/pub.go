// Package pub is the work of mq pub: it publishes without waiting between
// messages, and checks the broker's verdict on every one.
package pub

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/ui"
)

// Options says what to publish.
type Options struct {
	Target *target.Target
	ui.Streams
	// Log is nil without -d.
	Log *debuglog.Log

	// Clients, unless zero, is the size of a fleet, in which each client sends Repeat
	// messages. With -d, NewLog gives each its own log.
	Clients int
	NewLog  func() *debuglog.Log

	// Template gives Repeat messages, unless Lines or Replay is set.
	Template
	Repeat      int
	RepeatDelay time.Duration
	// PayloadWasRead says that the payload came from a file or standard input, and so may be large.
	PayloadWasRead bool
	// Lines sends Message once for each line of Stdin, with that as its payload.
	Lines bool
	// Replay sends the recording on Stdin. A Speed keeps its gaps, that many times faster.
	Replay bool
	Speed  float64
}

// ErrLinesSkipped ends a run that published all but the lines that it has reported.
var ErrLinesSkipped = errors.New("some lines were not messages")

const (
	// maxOutage is how long a stream of messages waits for its broker to come back.
	maxOutage = 10 * time.Second
	// maxClusterOutage is longer, since a cluster may have to elect a leader.
	maxClusterOutage = 30 * time.Second
)

// Run returns nil only when every message was confirmed. It stops at the first
// that was not, and names it.
func Run(ctx context.Context, options Options) error {
	options.configureReconnect()
	if options.Clients > 0 {
		return runFleet(ctx, options)
	}
	r := &run{
		Options: options, attempts: make(chan attempt, maxAttempts),
		progress: new(ui.Progress), unmatched: &unmatched{warn: options.Stderr.Warn},
	}
	var skipped atomic.Bool
	err := r.chooseSource(func(err error) {
		skipped.Store(true)
		r.Stderr.Error(err)
	})
	if err != nil {
		return err
	}
	if r.showsProgress() {
		stop := r.Stderr.ShowProgress(r.progress)
		defer stop()
	}
	err = r.publishAll(ctx)
	err = r.Log.Finish(ctx, err)
	if err == nil && skipped.Load() {
		return ErrLinesSkipped
	}
	return err
}

func (o *Options) readsLines() bool { return o.Lines || o.Replay }

// configureReconnect does not retry a single message unless there is another
// broker. The script that sent it is told instead.
func (o *Options) configureReconnect() {
	config := &o.Target.Config
	if o.Target.FailsOver() {
		config.NoReconnect = false
		config.ReconnectTimeout = maxClusterOutage
		return
	}
	single := !o.readsLines() && o.Repeat == 1
	config.NoReconnect = config.NoReconnect || single
	config.ReconnectTimeout = maxOutage
}

// showsProgress is false where it would get in the way of typing, of the packet
// log, or of a wait for subscribers.
func (o *Options) showsProgress() bool {
	mayTakeLong := o.readsLines() && !ui.IsTerminal(o.Stdin) || o.PayloadWasRead
	return mayTakeLong && o.Log == nil && o.Target.Hosted == nil
}

// chooseSource also arranges for the progress to be measured. It fails if it can tell that the first message would.
func (r *run) chooseSource(skipped func(error)) error {
	if !r.readsLines() {
		first, err := r.message(1, 1)
		r.source = repeatSource(r.messages(1, first), r.Repeat, r.RepeatDelay)
		r.progress.Total = int64(len(first.Payload)) * int64(r.Repeat)
		r.Target.Wrap(func(conn net.Conn) net.Conn {
			return transport.Tap(conn, func(b []byte) { _, _ = r.progress.Write(b) }, nil)
		})
		return err
	}
	if info, err := r.Stdin.Stat(); err == nil && info.Mode().IsRegular() {
		r.progress.Total = info.Size()
	}
	in := io.TeeReader(r.Stdin, r.progress)
	switch {
	case r.Replay:
		r.source = replaySource(in, r.Speed, skipped)
	case r.Encoder == nil:
		r.source = lineSource(r.Message, in)
	default:
		r.source = encodedLineSource(&r.Template, in, skipped)
		return r.Encoder.Check(r.Message.Topic, r.Message.Properties.ContentType)
	}
	return nil
}
