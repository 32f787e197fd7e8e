package spelling

import (
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/pkg/match"
)

// This file compares a topic with a filter where one of them, long, has a level more than the other.

// compareWithoutSlash finds two levels, the second at i, that short has as one.
func compareWithoutSlash(long, short *spelling, i int, words *vocabulary) *difference {
	if i == 0 || i > len(short.levels) || !isName(long.levels[i-1]) || !isName(long.levels[i]) {
		return nil
	}
	joined := short.levels[i-1]
	// lamp/set and lamp_set are as near as any, but 1/2 and 12 are not.
	if _, g := gradeLevels(long.levels[i-1]+"_"+long.levels[i], joined, words); g == meant || fold(long.levels[i-1]+long.levels[i]) != fold(joined) {
		return nil
	}
	mended := replaced(long.levels, i-1, i+1, joined)
	d := align(mended, short.levels, words)
	if d == nil || len(d.causes) > 0 {
		return nil
	}
	d.add(missingSlash, doubtful)
	d.at = [2]levelSet{3 << (i - 1), 1 << (i - 1)}
	d.mended = [2][]string{mended, replaced(short.levels, i-1, i, long.levels[i-1], long.levels[i])}
	return d
}

// compareWithoutLevel finds the level of long without which the two would match.
func compareWithoutLevel(long, short *spelling, words *vocabulary) (found *difference) {
	for i, level := range long.levels {
		// An unknown prefix is often one that a bridge or a library adds for the other side too.
		if level == match.MultiLevel || level == "" || i > len(short.levels) || i == 0 && model.HasUnknown(level) {
			continue
		}
		mended := replaced(long.levels, i, i+1)
		d := align(mended, short.levels, words)
		if d == nil || len(d.causes) > 0 {
			continue
		}
		// Where a + could take either of two levels, one that is plainly meant settles it.
		if isDirection(fold(level)) {
			return nil
		}
		if isReport(long, short, i) || isPart(long, short, i) || isSetting(long, short, i) {
			continue
		}
		added, besideWildcard := level, isBesideWildcard(long, short, i)
		if short.role == model.Subscribe && (besideWildcard || !isPlain(level)) {
			added = match.SingleLevel
		}
		// One name in common is enough only where it is all that the filter has.
		if enough := d.shared >= 2 || d.shared == 1 && besideWildcard && d.shared == countNames(long, short); found == nil && enough {
			d.add(oneLevel, doubtful)
			d.at = [2]levelSet{1 << i, 0}
			d.mended = [2][]string{mended, slices.Insert(slices.Clone(short.levels), i, added)}
			d.meantInOneFile = !besideWildcard
			found = d
		}
	}
	return found
}

// isReport reports whether level i of long is one under which a device answers what it is sent
// on short. Whoever publishes to lamp often hears back on lamp/state, lamp/+ or status/lamp.
func isReport(long, short *spelling, i int) bool {
	if isBesideWildcard(long, short, i) {
		return false
	}
	if i == len(long.levels)-1 {
		return long.role == model.Subscribe
	}
	return isState(fold(long.levels[i]))
}

// isPart reports whether level i of long names a part that has the same leaf as the whole, as in hall/status and hall/lamp/status.
func isPart(long, short *spelling, i int) bool {
	last := len(long.levels) - 1
	leaf := fold(long.levels[last])
	return i == last-1 && (isState(leaf) || isDirection(leaf)) && !isBesideWildcard(long, short, i)
}

// isSetting reports whether level i of long names one thing under a direction, as in lamp/config and lamp/config/colour.
func isSetting(long, short *spelling, i int) bool {
	return i > 0 && i == len(long.levels)-1 && isDirection(fold(long.levels[i-1])) && !isBesideWildcard(long, short, i)
}

// isBesideWildcard reports whether level i of long is a second one where the filter, or the other text, has a +.
func isBesideWildcard(long, short *spelling, i int) bool {
	isOpen := func(levels []string, at int) bool {
		return at >= 0 && at < len(levels) && levels[at] == match.SingleLevel
	}
	if long.role == model.Subscribe {
		return isOpen(long.levels, i) && (isOpen(long.levels, i-1) || isOpen(long.levels, i+1))
	}
	return isOpen(short.levels, i-1) || isOpen(short.levels, i)
}

// countNames returns how many names the filter among two spellings has.
func countNames(a, b *spelling) (n int) {
	if b.role == model.Subscribe {
		a = b
	}
	for _, level := range a.levels {
		if isName(level) {
			n++
		}
	}
	return n
}
