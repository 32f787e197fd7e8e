package bench

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestInterruptionDoesNotWaitForABacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFlow(Options{Load: Load{Duration: time.Hour}}, nil, "")
		f.tracker = newTracker(1)
		f.sent = 1000
		f.limit = 2000
		f.began = time.Now()
		ctx, interrupt := context.WithCancel(t.Context())
		interrupt()
		for over := f.poll(ctx); !over; over = f.poll(ctx) {
			<-time.After(tick)
			f.lastEvent = f.now() // Deliveries keep trickling in.
		}
		if f.now() > 2*time.Second {
			t.Errorf("it ended %v after the signal", f.now())
		}
	})
}
