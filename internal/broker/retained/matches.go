package retained

import (
	"cmp"
	"math"
	"slices"

	"example.com/mq/internal/broker/message"
	"example.com/mq/pkg/match"
)

// searchStep is how many levels of the index are looked at under one hold of the lock.
const searchStep = 1024

// Matches are retained messages that a filter has matched, in no order.
type Matches []numbered

// numbered is a message with its place in the order of arrival.
type numbered struct {
	message  *message.Message
	sequence uint64
}

// MatchFew returns what a filter matches, if one step finds all of it. Otherwise the filter needs a [Lookup].
func (s *Store) MatchFew(f match.Filter) (found Matches, isAll bool) {
	switch {
	case s.Len() == 0:
		return nil, true
	case !f.HasWildcard() && f.Dots() == match.DotsAreText: // the usual case, made cheap
		if e, has := s.topics.Get(f.Pattern()); has {
			found = Matches{{e.message, e.sequence}}
		}
		return found, true
	}
	return s.match(f, searchStep)
}

// MatchAll returns what a filter matches, however long that takes.
func (s *Store) MatchAll(f match.Filter) Matches {
	found, _ := s.match(f, math.MaxInt)
	return found
}

func (s *Store) match(f match.Filter, levels int) (found Matches, isAll bool) {
	isAll = s.topics.Search(f).Step(levels, func(_ string, e entry) {
		found = append(found, numbered{e.message, e.sequence})
	})
	return found, isAll
}

// OldestFirst returns the messages that wanted accepts. Only those cost sorting, which matters
// to a client that may read few. The matches cannot be used again.
func (found Matches) OldestFirst(wanted func(*message.Message) bool) []*message.Message {
	found = slices.DeleteFunc(found, func(n numbered) bool { return !wanted(n.message) })
	slices.SortFunc(found, compareAge)
	messages := make([]*message.Message, len(found))
	for i, n := range found {
		messages[i] = n.message
	}
	return messages
}

func compareAge(x, y numbered) int { return cmp.Compare(x.sequence, y.sequence) }
