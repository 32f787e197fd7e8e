package printer

import (
	"context"
	"errors"
	"fmt"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/text/words"
	"example.com/mq/pkg/client"
)

// CutShort reports whether a signal or -W is the cause of a run's end.
func CutShort(cause error) bool {
	_, interrupted := errors.AsType[child.Interruption](cause)
	return interrupted || errors.Is(cause, consume.ErrTimedOut)
}

// Disconnect acknowledges the messages that were delayed, and leaves the broker. It fails only
// if something depended on a clean close, as a publish at QoS 0 does. The cause is what
// ended the run, or nil for a success.
func (p *Printer) Disconnect(cause error, publishedQoS0 bool) error {
	t := p.options.Target
	options := target.DisconnectOptions{Shutdown: t.Shutdown, Timeout: target.BriefDisconnectTimeout}
	options.Shutdown.SendWill = CutShort(cause) && t.Config.Version == client.V5 // as mosquitto_sub -V 5 does
	mustArrive := publishedQoS0 || t.Shutdown.SessionExpiry != 0
	if mustArrive || p.mustConfirm.Load() {
		options.Timeout = target.DisconnectTimeout
	}
	if p.loopEnded && len(p.out.delayed) > 0 {
		options.First = p.acknowledgeHeld
	}
	err := target.Disconnect(context.Background(), p.Client, options)
	switch {
	case err != nil && p.mustConfirm.Load():
		return fmt.Errorf("the connection did not close cleanly, so the last messages may come again: %w", err)
	case mustArrive:
		return err
	}
	return nil
}

// acknowledgeHeld leaves the groups first, since each acknowledgement invites another message.
func (p *Printer) acknowledgeHeld(ctx context.Context) error {
	err := p.Client.Unsubscribe(ctx, words.Strings(p.options.Filters)...)
	for _, d := range p.out.delayed {
		_ = d.Ack() // a lost connection shows in the close
	}
	return err
}
