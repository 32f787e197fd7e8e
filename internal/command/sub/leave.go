package sub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mq/internal/process/child"
	"example.com/mq/pkg/client"
)

// finish leaves the broker, and returns what matters most of all that went wrong.
func (r *run) finish(cause error) error {
	written := outcome{err: errors.New("cannot write the output: it is blocked")}
	quiet, patience := errors.Is(cause, errDone), parting/10
	if quiet {
		patience = parting
	}
	select {
	case written = <-r.written:
	case <-time.After(patience):
	}
	if r.Witness != nil && cause != nil { // its wait for a dead broker must not come on top of ours
		r.Witness.Ending()
	}
	if quiet { // the writer knows of a message that came at the last moment
		if cause = written.err; errors.Is(cause, errDone) {
			cause = nil
		}
	}
	_, interrupted := errors.AsType[child.Interruption](cause)
	cutShort := interrupted || errors.Is(cause, ErrTimedOut)
	removeErr := r.remover.wait()
	leaveErr := r.leave(written.held, cutShort)
	if cutShort { // the usual end of --remove-retained, which must not hide its failure
		return cmp.Or(removeErr, cause)
	}
	return cmp.Or(cause, removeErr, leaveErr)
}

// leave acknowledges what was written, and disconnects.
func (r *run) leave(held []*client.Delivery, cutShort bool) error {
	farewell := r.Target.Shutdown
	farewell.SendWill = cutShort && r.Target.Config.Version == client.V5 // as mosquitto_sub -V 5 does
	mustArrive, patience := r.publishes || farewell.SessionExpiry != 0, briefParting
	if mustArrive || r.wrote.Load() {
		patience = parting
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, errNoAnswer)
	defer cancel()
	var err error
	if len(held) > 0 {
		err = r.unsubscribe(ctx, r.Filters)
		for _, d := range held {
			_ = d.Ack()
		}
	}
	switch err = cmp.Or(r.client.ShutdownWith(ctx, farewell), err); {
	case err != nil && r.wrote.Load():
		return fmt.Errorf("the connection did not close cleanly, so the last messages may come again: %w", err)
	case mustArrive:
		return err
	}
	return nil // nothing depended on the close
}
