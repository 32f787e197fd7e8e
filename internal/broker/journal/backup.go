package journal

import (
	"context"

	"example.com/mq/internal/store"
)

// A Backup is the answer to [Journal.RequestBackup].
type Backup struct {
	store.Backup
	// Unstored says why the changes since the last commit are missing, or is nil. None of those was confirmed.
	Unstored error
	// Err says why there is no backup.
	Err error
}

type backupRequest struct {
	ctx      context.Context
	batch    store.Batch // the changes up to the request
	unstored error
	answer   chan Backup
}

// RequestBackup asks for a backup of the state of this moment, which is closed when ctx ends. It takes
// the place of any earlier one. The journal must not be frozen.
//
// The next commit will also have what is done until it starts, such as the removal of a message
// that waits now. So the changes so far get a commit of their own.
func (j *Journal) RequestBackup(ctx context.Context) <-chan Backup {
	answer := make(chan Backup, 1)
	if j.damage != nil {
		answer <- Backup{Err: j.damage}
		return answer
	}
	j.backup = &backupRequest{ctx: ctx, batch: j.batch.Fork(), answer: answer}
	j.Request()
	return answer
}

// Frozen returns a channel that Freeze closes. It needs no lock.
func (j *Journal) Frozen() <-chan struct{} { return j.stop }

// noteFailure is for a commit that was under way at the request, and without which the request's
// changes must not be stored. It may be called on nil.
func (r *backupRequest) noteFailure(err error) {
	if r != nil {
		r.unstored = err
	}
}

// beginBackup comes right before the commit of the batch that was forked. It may be given nil.
func (j *Journal) beginBackup(r *backupRequest) {
	if r == nil || r.ctx.Err() != nil {
		return
	}
	if r.unstored == nil {
		r.unstored = j.backend.Commit(r.batch)
	}
	backup, err := j.backend.Backup()
	if err == nil {
		context.AfterFunc(r.ctx, func() { _ = backup.Close() })
	}
	r.answer <- Backup{Backup: backup, Unstored: r.unstored, Err: err}
}
