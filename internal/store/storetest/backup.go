package storetest

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"testing"

	"example.com/mq/internal/store"
)

// A Restorer makes new storage from the bytes of a [store.Backup].
type Restorer func(t *testing.T, backup io.Reader) Opener

// backsUpOneMoment begins each backup as a journal does, from a fork of a batch that goes on
// changing. It reads a little of the backup after each later commit.
func backsUpOneMoment(s *subject, restore Restorer) {
	u := &randomUser{subject: s, Rand: rand.New(rand.NewPCG(3, 0))}
	for range 5 {
		u.active = append(u.active, u.newAccount())
	}
	for range 3 {
		u.change()
		fork := u.batch.Fork()
		u.change()
		u.batch, fork = fork, u.batch
		u.commit()
		u.batch = fork
		restored := &subject{T: s.T, queues: maps.Clone(s.queues)}
		restored.copyModel(&s.model)
		backup, err := s.backend.Backup()
		s.must("Backup", err)

		var copied bytes.Buffer
		for range 8 {
			u.change()
			u.commitOrFail()
			if _, err := io.CopyN(&copied, backup, 100_000); !errors.Is(err, io.EOF) {
				s.must("the backup's Read", err)
			}
		}
		u.commit()
		restored.open = restore(s.T, io.MultiReader(&copied, backup))
		s.must("the backup's Close", backup.Close())
		restored.openAndCompare()
		restored.addWaiting(u.batch.Last()+1, 1)
		restored.commit()
		restored.restart()
		restored.close()
	}
	u.compareAccounts(u.restart())
}

// copyModel gives the subject a model that has what another has now.
func (s *subject) copyModel(from *Memory) {
	s.model.last, s.model.records = from.last, maps.Clone(from.records)
	s.model.queues = map[store.Number][]kept{}
	for queue, deliveries := range from.queues {
		s.model.queues[queue] = append([]kept(nil), deliveries...)
	}
}

func endsAnUnreadBackup(s *subject) {
	s.addWaiting(1, 10)
	s.commit()
	for cause, end := range map[string]func(store.Backup){
		"its Close":            func(b store.Backup) { s.must("Close", errors.Join(b.Close(), b.Close())) },
		"the back end's Close": func(store.Backup) { s.restart() },
		"the next backup": func(store.Backup) {
			_, err := s.backend.Backup()
			s.must("the next Backup", err)
		},
	} {
		backup, err := s.backend.Backup()
		s.must("Backup", err)
		s.addWaiting(1, 10)
		s.commit()
		end(backup)
		if _, err := io.ReadAll(backup); err == nil {
			s.Errorf("a backup was read to its end after %s", cause)
		}
	}
	s.restart()
}
