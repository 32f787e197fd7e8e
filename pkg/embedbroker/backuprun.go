package embedbroker

import (
	"context"
	"errors"
	"io"
	"time"

	"example.com/mq/internal/broker/journal"
)

const (
	// A writer has backupPatience to take each backupPiece.
	backupPiece    = 256 << 10
	backupPatience = time.Minute
	// writeGrace is how long a backup that has been stopped waits for its last Write.
	writeGrace = 250 * time.Millisecond
)

// A backupRun is one backup, from the call to its line in the log.
type backupRun struct {
	broker *Broker
	ctx    context.Context // it also ends at Shutdown

	to       io.Writer
	writing  chan struct{} // closed once the last Write has returned; nil before the first
	written  int64
	unstored error // see [journal.Backup]
}

// runBackup lets one run at a time.
func (b *Broker) runBackup(ctx context.Context, do func(*backupRun) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	run, start := &backupRun{broker: b, ctx: ctx}, time.Now()
	if b.journal == nil {
		return run.report(start, ErrNoDataDir)
	}
	if !b.backingUp.TryLock() {
		return run.report(start, ErrBackupRunning)
	}
	go func() {
		select {
		case <-b.journal.Frozen():
			cancel(ErrClosed)
		case <-ctx.Done():
		}
	}()
	defer run.awaitWrite() // by then the backup holds nothing
	defer b.backingUp.Unlock()
	return run.report(start, do(run))
}

// report counts and logs how the backup has ended, and returns err.
func (r *backupRun) report(start time.Time, err error) error {
	b := r.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	if err != nil {
		b.report.LogAction("admin: a backup failed", "error", err.Error())
		return err
	}
	b.report.Backups++
	details := []any{"bytes", r.written, "took", time.Since(start).Round(time.Millisecond)}
	if r.unstored != nil {
		details = append(details, "note", "it has what was confirmed, and no later change: "+r.unstored.Error())
	}
	b.report.LogAction("admin: took a backup", details...)
	return nil
}

func (r *backupRun) writeTo(w io.Writer) error {
	backup := r.begin()
	if backup.Err != nil {
		return backup.Err
	}
	defer backup.Close()
	r.to, r.unstored = w, backup.Unstored
	written, err := io.CopyBuffer(r, backup, make([]byte, backupPiece))
	r.written = written
	if err == nil {
		return nil
	}
	select { // either of these closes the backup, and is the cause then
	case <-r.broker.journal.Frozen():
		return ErrClosed
	case <-r.ctx.Done():
		return context.Cause(r.ctx)
	default:
		return err
	}
}

func (r *backupRun) begin() journal.Backup {
	b := r.broker
	b.mu.Lock()
	if b.journal.IsFrozen() {
		b.mu.Unlock()
		return journal.Backup{Err: ErrClosed}
	}
	answer := b.journal.RequestBackup(r.ctx)
	b.mu.Unlock()
	select {
	case backup := <-answer:
		return backup
	case <-r.ctx.Done():
		return journal.Backup{Err: context.Cause(r.ctx)}
	}
}

// Write fails rather than wait for a writer that blocks. That one then still has p.
func (r *backupRun) Write(p []byte) (int, error) {
	if r.ctx.Err() != nil {
		return 0, context.Cause(r.ctx)
	}
	var n int
	var err error
	done := make(chan struct{})
	r.writing = done
	go func() {
		defer close(done)
		n, err = r.to.Write(p)
	}()
	select {
	case <-done:
		return n, err
	case <-time.After(backupPatience):
		return 0, errors.New("the backup was given up, because its receiver stalled for a minute")
	case <-r.ctx.Done():
		return 0, context.Cause(r.ctx)
	}
}

// awaitWrite keeps the caller from using its writer during a Write, unless that stays blocked after a stop.
func (r *backupRun) awaitWrite() {
	if r.writing == nil {
		return
	}
	select {
	case <-r.writing:
		return
	case <-r.ctx.Done():
	}
	select {
	case <-r.writing:
	case <-time.After(writeGrace):
	}
}
