package why

import (
	"fmt"

	"example.com/mq/pkg/match"
)

func (e *Explainer) summarize() {
	var silent []*evidence
	for _, ev := range e.evidence {
		got := ev.bySub.all.Load()
		switch {
		case !ev.granted:
			e.Notices.Warn("%s was not granted %s%s", quote(ev.filter), e.place(), nearWords(ev))
			continue
		case got > 0:
			e.Notices.Status("%s got %s%s%s", quote(ev.filter), messages(got), hiddenWords(ev), nearWords(ev))
		case e.run.SubscribeOnly:
			e.Notices.Status("%s got nothing, since -E exits once subscribed%s", quote(ev.filter), nearWords(ev))
		case e.refused:
			e.Notices.Status("%s got nothing, since a refused filter ends the run%s", quote(ev.filter), nearWords(ev))
		case e.hasNoGroup(ev):
			e.Notices.Warn("%s got nothing %s: %s%s", quote(ev.filter), e.place(), noGroups, nearWords(ev))
		case e.watched == 0:
			e.Notices.Warn("%s got nothing %s; without a watcher, the cause is unknown", quote(ev.filter), e.place())
		case ev.byWatcher != watcherCounts{} || ev.near > 0:
			e.Notices.Warn("%s got nothing in %v %s%s", quote(ev.filter), roughly(e.watched), e.place(), nearWords(ev))
		default:
			e.Notices.Warn("%s got nothing in %v %s: %s", quote(ev.filter), roughly(e.watched), e.place(), e.surroundings(ev))
			silent = append(silent, ev)
			if ev.inBranch > 0 {
				e.Notices.Hint("list those topics with: mq tree %s", quote(ev.branch))
			}
		}
		e.reportRetained(ev, false)
		e.reportShortfall(ev)
	}
	if len(silent) > 0 {
		e.explainSilence(silent)
	}
}

// surroundings describes the traffic around a filter that nothing matched or came near.
func (e *Explainer) surroundings(ev *evidence) string {
	branch := ev.branch
	if !e.search.covers(branch) {
		branch = withoutGroup(ev.filter)
	}
	switch {
	case ev.inBranch > 0:
		return fmt.Sprintf("%s had %s, on no topic like it", quote(ev.branch), messages(ev.inBranch))
	case !e.search.covers(branch):
		return "the watcher could not subscribe to its branch"
	case ev.elsewhere > 0:
		return fmt.Sprintf("%s was silent, while other branches had %s", quote(branch), messages(ev.elsewhere))
	case branch.String() != match.MultiLevel && e.search.covers(match.MustParse(match.MultiLevel)):
		return fmt.Sprintf("%s was silent, and so was '#'", quote(branch))
	}
	return quote(branch) + " was silent"
}

// reportShortfall compares the live messages of the two connections.
func (e *Explainer) reportShortfall(ev *evidence) {
	if e.hasNoGroup(ev) { // the summary has given the cause
		return
	}
	seen := ev.byWatcher.live()
	got := int(ev.bySub.live.Load())
	sure := min(ev.missed, seen-got)
	switch {
	case sure > 0 && (sure == seen-got || !ev.filter.Shared()):
		e.Notices.Warn("%d of %s that matched %s did not come here: %s", sure, messages(seen), quote(ev.filter), e.whereElse(ev))
	case seen > got && ev.filter.Shared() && !e.run.SubscribeOnly && !e.refused:
		doubt := ""
		if usesQueue(ev.filter) && ev.bySub.all.Load() == 0 {
			doubt = "; or else this broker does not know $queue/"
		}
		e.Notices.Status("%d of %s that matched %s went to other members, or came too late to be counted%s",
			seen-got, messages(seen), quote(ev.filter), doubt)
	case seen > 0 && ev.bySub.all.Load() == 0:
		e.Notices.Status("%s matched %s as the watch ended, too late to be counted", messages(seen), quote(ev.filter))
	}
}

func nearWords(ev *evidence) string {
	switch {
	case ev.near == 0:
		return ""
	case ev.nearUnshown > 0:
		return fmt.Sprintf("; %s nearly matched, %d with a fix that was not shown", messages(ev.near), ev.nearUnshown)
	}
	return fmt.Sprintf("; %s nearly matched", messages(ev.near))
}

// hiddenWords tells of messages that came, but that the user may not have seen.
func hiddenWords(ev *evidence) (words string) {
	if n := ev.bySub.skippedTopic.Load(); n > 0 {
		words += fmt.Sprintf("; -T left out %d", n)
	}
	if n := ev.bySub.rejected.Load(); n > 0 {
		words += fmt.Sprintf("; %d left out by --where, or as unreadable", n)
	}
	if n := ev.bySub.skippedRetained.Load(); n > 0 {
		words += fmt.Sprintf("; -R left out %d that the broker had retained", n)
	}
	if n := ev.bySub.empty.Load(); n > 0 {
		words += fmt.Sprintf("; %d had an empty payload, which may print nothing without -v", n)
	}
	return words
}
