package embedbroker

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/store/bolt"
)

var (
	// ErrNoDataDir is returned for the backup of a broker that stores nothing.
	ErrNoDataDir = errors.New("the broker has no data directory, so it stores nothing to back up")
	// ErrBackupRunning is returned for a backup while another is under way.
	ErrBackupRunning = errors.New("another backup is under way; try again when it has finished")
)

const (
	// A writer has backupPatience to take each backupPiece.
	backupPiece    = 256 << 10
	backupPatience = time.Minute
	// writeGrace is how long a backup that has ended waits for its last Write.
	writeGrace = 250 * time.Millisecond
)

// Backup writes a copy of the store that [Config.DataDir] can open, into a directory that has none.
// It is [SaveBackup] of [Broker.WriteBackup].
func (b *Broker) Backup(ctx context.Context, dir string) error {
	return b.runBackup(func(run *backupRun) error {
		_, err := SaveBackup(ctx, dir, func(w io.Writer) error { return run.writeTo(ctx, w) })
		return err
	})
}

// WriteBackup writes that copy to w, as the bytes of its one file. It writes nothing if it cannot begin.
//
// The copy is the store as it was at the call, and traffic goes on meanwhile. While the store cannot be
// written, the copy has all that was confirmed. What has been written before an error does not open.
//
// It ends when ctx does, at [Broker.Shutdown], and when one Write has blocked for a minute. It does
// not wait for a Write that stays blocked, so close w after an error. One backup runs at a time.
func (b *Broker) WriteBackup(ctx context.Context, w io.Writer) error {
	return b.runBackup(func(run *backupRun) error { return run.writeTo(ctx, w) })
}

// SaveBackup makes dir a data directory from what write writes, which must come from
// [Broker.WriteBackup]. It calls write only once dir is known to be fit. It checks the whole copy, and
// leaves none after an error. It returns the size of the copy.
//
// It makes dir if that is missing, and only their owner can read either. For a dir that has a
// store, the error wraps [io/fs.ErrExist]. Once ctx has ended, write's writer fails.
func SaveBackup(ctx context.Context, dir string, write func(io.Writer) error) (bytes int64, err error) {
	return bolt.SaveBackup(ctx, dir, write)
}

// A backupRun is one backup, from the call to its line in the log.
type backupRun struct {
	broker   *Broker
	written  int64
	unstored error // see [journal.Backup]
}

// runBackup lets one run at a time, and counts and logs it.
func (b *Broker) runBackup(do func(*backupRun) error) error {
	run, start := &backupRun{broker: b}, time.Now()
	var err error
	switch {
	case b.journal == nil:
		err = ErrNoDataDir
	case b.backingUp.TryLock():
		defer b.backingUp.Unlock()
		err = do(run)
	default:
		err = ErrBackupRunning
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.report.LogAction("backup failed", "error", err.Error())
		return err
	}
	b.report.Backups++
	details := []any{"bytes", run.written, "took", time.Since(start).Round(time.Millisecond)}
	if run.unstored != nil {
		details = append(details, "note", "it has what was confirmed, and no later change: "+run.unstored.Error())
	}
	b.report.LogAction("backup taken", details...)
	return nil
}

func (r *backupRun) writeTo(ctx context.Context, w io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-r.broker.journal.Frozen():
			cancel(ErrClosed)
		case <-ctx.Done():
		}
	}()
	backup := r.broker.beginBackup(ctx)
	if backup.Err != nil {
		return backup.Err
	}
	defer backup.Close()
	written, err := io.CopyBuffer(impatientWriter{ctx, w}, backup, make([]byte, backupPiece))
	r.written, r.unstored = written, backup.Unstored
	if err == nil {
		return nil
	}
	select { // either of these closes the backup, and is the cause then
	case <-r.broker.journal.Frozen():
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	default:
		return err
	}
}

func (b *Broker) beginBackup(ctx context.Context) journal.Backup {
	b.mu.Lock()
	if b.journal.IsFrozen() {
		b.mu.Unlock()
		return journal.Backup{Err: ErrClosed}
	}
	answer := b.journal.RequestBackup(ctx)
	b.mu.Unlock()
	select {
	case backup := <-answer:
		return backup
	case <-ctx.Done():
		return journal.Backup{Err: context.Cause(ctx)}
	}
}

// An impatientWriter leaves a Write that blocks behind. It must not be used after an error, and nor must that Write's bytes.
type impatientWriter struct {
	ctx context.Context
	to  io.Writer
}

func (w impatientWriter) Write(p []byte) (int, error) {
	type result struct {
		n   int
		err error
	}
	done := make(chan result, 1)
	go func() {
		n, err := w.to.Write(p)
		done <- result{n, err}
	}()
	select {
	case r := <-done:
		return r.n, r.err
	case <-time.After(backupPatience):
		return 0, errors.New("the backup was given up, because its receiver took nothing for a minute")
	case <-w.ctx.Done():
	}
	select { // the caller may want to use a writer that was only slow
	case <-done:
	case <-time.After(writeGrace):
	}
	return 0, context.Cause(w.ctx)
}
