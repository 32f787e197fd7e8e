// Package wait has a pause that a context can cut short.
package wait

import (
	"context"
	"time"
)

// For returns nil after d, or the cause of ctx if that ends first.
func For(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
