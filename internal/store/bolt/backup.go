package bolt

import (
	"errors"
	"io"
	"os"

	"example.com/mq/internal/store"
)

// pieceSize is about how much of a backup is read and checked at once.
const pieceSize = 256 << 10

// A backup reads a snapshot from start to end, and checks each page before it hands that on. So
// the copy of a damaged store lacks its end, and does not open.
type backup struct {
	store    *Store
	snapshot *snapshot
	check    *copyCheck // nil before the first read
	at       int64      // where the next piece starts
	buffer   []byte
	unread   []byte // the rest of the last piece
	err      error
}

// Backup returns the bytes of a file that holds what the last commit has left.
func (s *Store) Backup() (store.Backup, error) {
	s.endBackup(errors.New("another backup has begun"))
	if s.damage != nil {
		return nil, s.damage
	}
	if s.old != nil { // on Windows, that closes the file
		if err := s.replaceOld(); err != nil {
			return nil, s.explain("back up", err)
		}
	}
	err := s.file.view(func(t *txn) (err error) {
		s.snapshot, err = newSnapshot(t, s.target)
		return err
	})
	if err != nil {
		return nil, s.explain("back up", err)
	}
	s.file.snapshot = s.snapshot
	return &backup{store: s, snapshot: s.snapshot}, nil
}

// endBackup may be called without one.
func (s *Store) endBackup(cause error) {
	s.snapshot.end(cause)
	s.snapshot, s.file.snapshot = nil, nil
}

// takeRoomFromBackup ends one that takes any, and reports whether it did.
func (s *Store) takeRoomFromBackup() bool {
	if !s.snapshot.takesRoom() {
		return false
	}
	s.endBackup(errors.New("its disk is full, and messages needed the room that the backup took there; try again"))
	return true
}

func (b *backup) Read(p []byte) (int, error) {
	if len(b.unread) == 0 && b.err == nil {
		if b.at == b.snapshot.size {
			return 0, io.EOF
		}
		b.err = b.store.explain("back up", b.readPiece())
	}
	n := copy(p, b.unread)
	b.unread = b.unread[n:]
	return n, b.err
}

func (b *backup) readPiece() (err error) {
	if b.check == nil {
		b.buffer = make([]byte, max(pieceSize, b.snapshot.pageSize))
		b.check, err = startCopyCheck(b.snapshot, b.snapshot.meta, b.snapshot.size)
	}
	if err != nil {
		return err
	}
	end := min(b.at+int64(len(b.buffer)), b.snapshot.size)
	if err := b.check.upTo(end); err != nil {
		return err
	}
	piece := b.buffer[:end-b.at]
	if _, err := b.snapshot.ReadAt(piece, b.at); err != nil {
		return err
	}
	b.snapshot.pass(end)
	b.at, b.unread = end, piece
	return nil
}

func (b *backup) Close() error {
	b.snapshot.end(os.ErrClosed)
	return nil
}
