package adminserver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/mq/internal/connect/adminapi"
)

// maxWaiting is how many requests of one kind may wait for a slot.
const maxWaiting = 64

// slots bound the answers of one kind that are under way, and so their memory. A
// reader that has stalled loses its slot to a request that waits.
type slots struct {
	kind     string
	maxWait  time.Duration
	maxStall time.Duration // while a request waits
	taken    chan struct{}
	waiting  atomic.Int32

	mu      sync.Mutex
	holders []*answer
}

func newSlots(kind string, count int, maxWait, maxStall time.Duration) *slots {
	return &slots{kind: kind, maxWait: maxWait, maxStall: maxStall, taken: make(chan struct{}, count)}
}

func (s *slots) acquire(ctx context.Context, a *answer) error {
	waiting := s.waiting.Add(1)
	defer s.waiting.Add(-1)
	if waiting > maxWaiting {
		return s.busy()
	}
	timeout := time.After(s.maxWait)
	look := time.Tick(s.maxStall / 10)
	for {
		select {
		case s.taken <- struct{}{}:
			s.add(a)
			return nil
		case <-look:
			s.cutLongestStalled()
		case <-timeout:
			return s.busy()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *slots) busy() error {
	message := fmt.Sprintf("the limit of %s under way, %d, is reached; try again when one has ended", s.kind, cap(s.taken))
	return &adminapi.Error{Code: adminapi.CodeUnavailable, Message: message}
}

func (s *slots) add(a *answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holders = append(s.holders, a)
}

func (s *slots) release(a *answer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holders = slices.DeleteFunc(s.holders, func(holder *answer) bool { return holder == a })
	<-s.taken
}

func (s *slots) cutLongestStalled() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.holders) < cap(s.taken) {
		return
	}
	longest := slices.MaxFunc(s.holders, func(a, b *answer) int { return cmp.Compare(a.stalledFor(), b.stalledFor()) })
	if longest.stalledFor() >= s.maxStall {
		longest.cut()
	}
}
