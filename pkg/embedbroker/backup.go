package embedbroker

import (
	"context"
	"errors"
	"io"
)

var (
	// ErrNoDataDir is returned for the backup of a broker that stores nothing.
	ErrNoDataDir = errors.New("the broker has no data directory, so it stores nothing to back up")
	// ErrBackupRunning is returned for a backup while another is under way.
	ErrBackupRunning = errors.New("another backup is under way; try again when it has finished")
)

// Backup writes a copy of the store that [Config.DataDir] can open, into a directory that has none.
// It is [SaveBackup] of [Broker.WriteBackup].
func (b *Broker) Backup(ctx context.Context, dir string) error {
	return b.runBackup(ctx, func(run *backupRun) error {
		_, err := SaveBackup(ctx, dir, run.writeTo)
		return err
	})
}

// WriteBackup writes that copy to w, as the bytes of its one file. It writes nothing if it cannot begin.
//
// The copy is the store as it was at the call, and traffic goes on meanwhile. While the store cannot be
// written, the copy has all that was confirmed. What has been written before an error does not open.
//
// One backup runs at a time, and one whose Write blocks for a minute is given up. When ctx ends or the
// broker shuts down, WriteBackup returns even if a Write stays blocked. So put an [io.Pipe] before a
// writer that must not be in use then, such as an HTTP handler's.
func (b *Broker) WriteBackup(ctx context.Context, w io.Writer) error {
	return b.runBackup(ctx, func(run *backupRun) error { return run.writeTo(w) })
}

// SaveBackup makes dir a data directory from what write writes, which must come from
// [Broker.WriteBackup]. It calls write only once dir is known to be fit. It checks the whole copy, and
// leaves none after an error. It returns the size of the copy.
//
// It makes dir if that is missing, and only their owner can read either. For a dir that has a
// store, the error wraps [io/fs.ErrExist]. Once ctx has ended, write's writer fails.
func SaveBackup(ctx context.Context, dir string, write func(io.Writer) error) (bytes int64, err error) {
	return saveBackend(ctx, dir, write)
}
