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
		f.books, f.sent, f.limit, f.began = newBooks(1), 1000, 2000, time.Now()
		ctx, interrupt := context.WithCancel(t.Context())
		for interrupt(); !f.finished(ctx); f.lastEvent = f.now() { // deliveries keep trickling in
			<-time.After(tick)
		}
		if f.now() > 2*time.Second {
			t.Errorf("it ended %v after the signal", f.now())
		}
	})
}
