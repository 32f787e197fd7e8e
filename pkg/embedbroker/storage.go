package embedbroker

import (
	"context"
	"errors"
	"fmt"
	"io"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
)

// openBackend is the one place that chooses a storage back end. It returns nil for none. Another
// back end needs a field of Config to be chosen by, and a flag for that in cmd/serve.go.
func openBackend(config *Config) (store.Backend, error) {
	if config.DataDir != "" {
		return bolt.Open(config.DataDir)
	}
	return nil, nil
}

// ErrStoreInUse is what [Check] returns for a data directory that it cannot read, because a broker has it open.
var ErrStoreInUse = errors.New("another process has the data directory open")

// checkBackend reads what openBackend would open.
func checkBackend(config *Config) error {
	if config.DataDir == "" {
		return nil
	}
	isLocked, err := bolt.Check(config.DataDir)
	if isLocked {
		return ErrStoreInUse
	}
	return err
}

// saveBackend makes what openBackend would open, from the bytes of a backup.
func saveBackend(ctx context.Context, dir string, write func(io.Writer) error) (int64, error) {
	return bolt.SaveBackup(ctx, dir, write)
}

// start assembles a new broker. With storage, it fills it with what an earlier run stored,
// and starts the journal.
func (b *Broker) start() error {
	backend, err := openBackend(&b.config)
	if err != nil {
		return err
	}
	if backend == nil {
		b.assemble(nil)
		return nil
	}
	if err := b.restore(backend); err != nil {
		_ = backend.Close()
		return err
	}
	hooks := journal.Hooks{Started: b.router.ResumeAfterDisk, Finished: b.flusher.CommitFinished}
	b.goroutines.Go(func() { b.journal.Run(&b.mu, hooks) })
	return nil
}

func (b *Broker) restore(backend store.Backend) error {
	j, snapshot, err := journal.Open(backend, b.clock, b.report, &b.budget.Disk)
	if err != nil {
		return err
	}
	b.assemble(j)
	b.mu.Lock()
	defer b.mu.Unlock()
	err = b.router.Restore(snapshot, routing.RestoreOptions{Authorize: b.config.Access.authorize, LimitExpiry: b.config.limitExpiry})
	if err != nil {
		return fmt.Errorf("%s was written under other rules for filters: %w", backend.Location(), err)
	}
	if err := j.Accept(); err != nil {
		b.router.BeginShutdown()
		j.Freeze()
		b.router.Close()
		b.report.Close()
		return err
	}
	return nil
}
