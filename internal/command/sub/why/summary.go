package why

import (
	"fmt"

	"example.com/mq/pkg/match"
)

func (q *Inquiry) summarize() {
	var silent []*subject
	for _, s := range q.subjects {
		got := s.got.all.Load()
		switch {
		case !s.granted:
			q.Notices.Warn("%s was not granted %s%s", quote(s.filter), q.place(), nearWords(s))
			continue
		case got > 0:
			q.Notices.Status("%s got %s%s%s", quote(s.filter), messages(got), hiddenWords(s), nearWords(s))
		case q.Sub.SubscribeOnly:
			q.Notices.Status("%s got nothing, since -E exits once subscribed%s", quote(s.filter), nearWords(s))
		case q.refused:
			q.Notices.Status("%s got nothing, since a refused filter ends the run%s", quote(s.filter), nearWords(s))
		case q.hasNoGroup(s):
			q.Notices.Warn("%s got nothing %s: %s%s", quote(s.filter), q.place(), noGroups, nearWords(s))
		case q.watched == 0:
			q.Notices.Warn("%s got nothing %s; without a watcher, the cause is unknown", quote(s.filter), q.place())
		case s.seen != sightings{} || s.near > 0:
			q.Notices.Warn("%s got nothing in %v %s%s", quote(s.filter), roughly(q.watched), q.place(), nearWords(s))
		default:
			q.Notices.Warn("%s got nothing in %v %s: %s", quote(s.filter), roughly(q.watched), q.place(), q.surroundings(s))
			silent = append(silent, s)
			if s.inBranch > 0 {
				q.Notices.Hint("list those topics with: mq tree %s", quote(s.branch))
			}
		}
		q.reportRetained(s, false)
		q.reportShortfall(s)
	}
	if len(silent) > 0 {
		q.explainSilence(silent)
	}
}

// surroundings describes the traffic around a filter that nothing matched or came near.
func (q *Inquiry) surroundings(s *subject) string {
	branch := s.branch
	if !q.scout.covers(branch) {
		branch = plain(s.filter)
	}
	switch {
	case s.inBranch > 0:
		return fmt.Sprintf("%s had %s, on no topic like it", quote(s.branch), messages(s.inBranch))
	case !q.scout.covers(branch):
		return "the watcher could not subscribe to its branch"
	case s.elsewhere > 0:
		return fmt.Sprintf("%s was silent, while other branches had %s", quote(branch), messages(s.elsewhere))
	case branch.String() != match.MultiLevel && q.scout.covers(match.MustParse(match.MultiLevel)):
		return fmt.Sprintf("%s was silent, and so was '#'", quote(branch))
	}
	return quote(branch) + " was silent"
}

// reportShortfall compares the live messages of the two connections.
func (q *Inquiry) reportShortfall(s *subject) {
	seen, got := s.seen.live(), int(s.got.live.Load())
	sure := min(s.missed, seen-got)
	switch {
	case q.hasNoGroup(s): // the summary has given the cause
	case sure > 0 && (sure == seen-got || !s.filter.Shared()):
		q.Notices.Warn("%d of %s that matched %s did not come here: %s", sure, messages(seen), quote(s.filter), q.whereElse(s))
	case seen > got && s.filter.Shared() && !q.Sub.SubscribeOnly && !q.refused:
		doubt := ""
		if usesQueue(s.filter) && s.got.all.Load() == 0 {
			doubt = "; or else this broker does not know $queue/"
		}
		q.Notices.Status("%d of %s that matched %s went to other members, or came too late to be counted%s", seen-got, messages(seen), quote(s.filter), doubt)
	case seen > 0 && s.got.all.Load() == 0:
		q.Notices.Status("%s matched %s as the watch ended, too late to be counted", messages(seen), quote(s.filter))
	}
}

func nearWords(s *subject) string {
	switch {
	case s.near == 0:
		return ""
	case s.nearUnshown > 0:
		return fmt.Sprintf("; %s nearly matched, %d with a fix that was not shown", messages(s.near), s.nearUnshown)
	}
	return fmt.Sprintf("; %s nearly matched", messages(s.near))
}

// hiddenWords tells of messages that came, but that the user may not have seen.
func hiddenWords(s *subject) (words string) {
	if n := s.got.skippedTopic.Load(); n > 0 {
		words += fmt.Sprintf("; -T left out %d", n)
	}
	if n := s.got.skippedRetained.Load(); n > 0 {
		words += fmt.Sprintf("; -R left out %d that the broker had retained", n)
	}
	if n := s.got.empty.Load(); n > 0 {
		words += fmt.Sprintf("; %d had an empty payload, which may print nothing without -v", n)
	}
	return words
}
