package embedbroker

import (
	"context"
	"errors"
	"io"
)

// ErrNoDataDir is returned for the backup of a broker that stores nothing.
var ErrNoDataDir = errors.New("the broker has no data directory, so it stores nothing to back up")

// Backup writes a copy of the store that [Config.DataDir] can open, into a directory that has none.
func (b *Broker) Backup(ctx context.Context, dir string) error {
	return errors.ErrUnsupported
}

// WriteBackup writes that copy to w, as the bytes of its one file. It writes nothing if it cannot begin.
func (b *Broker) WriteBackup(ctx context.Context, w io.Writer) error {
	return errors.ErrUnsupported
}

// SaveBackup makes dir a data directory from what write writes, which must come from
// [Broker.WriteBackup]. It calls write only once dir is known to be fit. It checks the whole copy, and
// leaves none after an error. It returns the size of the copy.
func SaveBackup(ctx context.Context, dir string, write func(io.Writer) error) (bytes int64, err error) {
	return 0, errors.ErrUnsupported
}
