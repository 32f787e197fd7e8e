// Package condlock has a mutex whose holder can wait for a condition, as with a
// sync.Cond, and can give up when a context ends.
package condlock

import (
	"context"
	"sync"
)

// A Mutex is a sync.Mutex with a condition variable. The zero Mutex is ready to use.
// Whoever changes something that others may be waiting for calls Broadcast, or makes
// the change through Update.
type Mutex struct {
	sync.Mutex
	changed sync.Cond
}

// Await returns nil once ready is true, or the cause of ctx if that ends first. The
// caller holds the lock, which Await gives up while it waits. Ready runs under the lock.
func (m *Mutex) Await(ctx context.Context, ready func() bool) error {
	if ready() {
		return nil
	}
	stop := context.AfterFunc(ctx, func() { m.Update(func() {}) })
	defer stop()
	for !ready() {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		m.Wait()
	}
	return nil
}

// Wait gives up the lock until the next Broadcast. The caller holds the lock.
func (m *Mutex) Wait() {
	if m.changed.L == nil {
		m.changed.L = &m.Mutex
	}
	m.changed.Wait()
}

// Broadcast wakes all who wait, so that they check their conditions again.
func (m *Mutex) Broadcast() { m.changed.Broadcast() }

// Update runs change under the lock, and then wakes all who wait.
func (m *Mutex) Update(change func()) {
	m.Lock()
	defer m.Unlock()
	change()
	m.Broadcast()
}
