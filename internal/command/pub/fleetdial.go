package pub

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
)

// maxDials is how many clients connect at once. It is well below the 100 that mosquitto lets wait to be accepted.
const maxDials = 32

// connect connects every client, or none. The first goes alone, so that a wrong password is tried once.
func (f *fleet) connect(ctx context.Context) (err error) {
	first := f.runs[0]
	first.client, err = first.Target.Dial(ctx)
	if err != nil {
		return err
	}
	var connected atomic.Int64
	connected.Add(1)
	// A failure lets the dials that are under way finish. To drop one could have its will sent.
	dials, failed := errgroup.WithContext(ctx)
	dials.SetLimit(maxDials)
	for i, r := range f.runs[1:] {
		if !f.Target.FailsOver() { // the broker need not turn MQTT 5 down for each
			r.Target.Config.Version = first.client.Version()
		}
		dials.Go(func() (err error) {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			r.client, err = r.Target.Dial(ctx)
			if err != nil {
				return ofClient(i+2, err)
			}
			connected.Add(1)
			return nil
		})
	}
	err = dials.Wait()
	if err == nil {
		return nil
	}
	f.abandon(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("%w\nonly %d of %d clients connected, so nothing was published%s", err, connected.Load(), f.Clients, likelyLimit(err))
}

func (f *fleet) abandon(ctx context.Context) {
	var leaving sync.WaitGroup
	for _, r := range f.runs {
		if r.client != nil {
			leaving.Go(func() { r.abandon(ctx) })
		}
	}
	leaving.Wait()
}

// likelyLimit explains why a client could not connect where others have.
func likelyLimit(err error) string {
	refusal, refused := errors.AsType[*client.RefusedError](err)
	switch {
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return "; each needs a file descriptor, so raise the limit that 'ulimit -n' shows"
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return "; this machine has no more local ports, so run the rest from another"
	case refused && isAboutLogin(wire.ConnackCode(refusal.Code)):
		return ""
	}
	return "; the broker may have a limit on connections, such as max_connections or its own 'ulimit -n'"
}

func isAboutLogin(code wire.Code) bool {
	return code == wire.ClientIDNotValid || code == wire.BadUsernameOrPassword || code == wire.NotAuthorized
}
