package embedbroker

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// This file has what the operator's methods share: Clients, Group, Peek, Kick, Forget and Purge.

// operate runs one of them under the lock, which that may give up for a while.
func (b *Broker) operate(ctx context.Context, operation func() error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.checkRunning(ctx); err != nil {
		return err
	}
	return operation()
}

// checkRunning follows each pause in an operation. Shutdown ends every session in memory, so
// a list that went on would pass for a complete one.
func (b *Broker) checkRunning(ctx context.Context) error {
	if b.stopping {
		return ErrClosed
	}
	return context.Cause(ctx)
}

// awaitStored returns once what has been dropped so far is out of memory, and every change is on disk.
func (b *Broker) awaitStored(ctx context.Context) error {
	b.mu.Lock()
	isDisposed := b.router.UntilDisposed()
	b.mu.Unlock()
	if err := b.mu.await(ctx, isDisposed); err != nil || b.journal == nil {
		return err
	}

	b.mu.Lock()
	commit, isTooLate := b.journal.Request(), b.journal.IsFrozen()
	b.mu.Unlock()
	if isTooLate {
		return fmt.Errorf("%w: %w", ErrNotStored, ErrClosed)
	}
	if err := b.mu.await(ctx, func() bool { return b.journal.WasTried(commit) }); err != nil {
		return err
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.journal.IsDone(commit) {
		return fmt.Errorf("%w: %w", ErrNotStored, b.journal.Err())
	}
	return nil
}

// sortedBy returns one value for each name. A listing can meet a name twice, if it ends and begins again meanwhile.
func sortedBy[T any](found []*T, nameOf func(*T) string) []T {
	slices.SortFunc(found, func(x, y *T) int { return strings.Compare(nameOf(x), nameOf(y)) })
	found = slices.CompactFunc(found, func(x, y *T) bool { return nameOf(x) == nameOf(y) })
	sorted := make([]T, len(found))
	for i, value := range found {
		sorted[i] = *value
	}
	return sorted
}
