package bolt

import (
	"errors"

	"example.com/mq/internal/store"
)

// stepSize is about how many bytes one call of Tidy goes through.
const stepSize = 1 << 20

// Tidy does one step of the first task that has work left. Once it has found damage, it only reports that.
func (s *Store) Tidy() (more bool, err error) {
	if s.damage != nil {
		return false, s.damage
	}
	if err := s.finishReplacing(); err != nil {
		return false, s.explain("tidy", err)
	}
	for _, task := range tasks {
		hasWorked, err := task(s)
		switch {
		case errors.Is(err, errNoRoom): // it can wait, and a later task may make room
		case errors.Is(err, store.ErrDamaged):
			s.damage = s.explain("tidy", err)
			return false, s.damage
		case err != nil:
			return false, s.explain("tidy", err)
		case hasWorked:
			return true, nil
		}
	}
	return false, nil
}

// A compaction goes on before all else, since it must catch up with every write. It starts
// only when the file has been checked, and holds nothing that was dropped.
var tasks = []func(*Store) (hasWorked bool, err error){
	(*Store).continueCompaction,
	(*Store).packRecent,
	(*Store).deleteDropped,
	(*Store).continueCheck,
	(*Store).startCompaction,
}

func (s *Store) packRecent() (hasWorked bool, err error) {
	if s.recent == nil || s.recent.size < recentSize {
		return false, nil
	}
	return true, s.update(queues.packOldest)
}

func (s *Store) deleteDropped() (hasWorked bool, err error) {
	if s.file.header.Keys[droppedBucket] == 0 {
		return false, nil
	}
	return true, s.file.update((*txn).deleteDropped)
}

func (s *Store) continueCheck() (hasWorked bool, err error) {
	if s.file.check == nil {
		return false, nil
	}
	isDone, err := s.file.check.step(stepSize)
	if isDone {
		s.file.check = nil
	}
	return true, err
}
