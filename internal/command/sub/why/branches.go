package why

import (
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// maxRungs bounds the levels that a ladder goes down, since each may cost a connection.
const maxRungs = 6

// A ladder is the filters that could show one part of the traffic, widest first.
type ladder []match.Filter

// laddersFor returns what to watch for the near misses of f.
func laddersFor(f match.Filter) []ladder {
	all := ladder{match.MustParse(match.MultiLevel)}
	ladders := []ladder{slices.Concat(all, rungs(f), rungs(nearmiss.Fold(f)))}
	if match.Reserved(f.Pattern()) { // # leaves these out
		ladders = []ladder{rungs(f), all}
	}
	for _, root := range suggestedRoots(f) {
		ladders = append(ladders, ladder{below(root)})
	}
	for i := range ladders {
		ladders[i] = slices.DeleteFunc(ladders[i], func(rung match.Filter) bool { return !isHarmless(rung) })
	}
	return ladders
}

// rungs returns the branches that hold f, and then f without its group.
func rungs(f match.Filter) (l ladder) {
	levels := f.Levels()
	for i, level := range levels[:min(len(levels), maxRungs)] {
		if level != "" && !isWildcard(level) {
			l = append(l, below(levels[:i+1]...))
		}
	}
	return append(l, plain(f))
}

// suggestedRoots returns the brokers' own branches that f may have been meant for.
// No filter can list the $ branches, so they have to be named.
func suggestedRoots(f match.Filter) (roots []string) {
	first := f.Levels()[0]
	if first == "" || isWildcard(first) {
		return []string{"$SYS"}
	}
	for _, root := range []string{"$SYS", "$aws"} {
		if _, near := nearmiss.NewFinder(nearmiss.FromLevels([]string{first})).Find(root); near {
			roots = append(roots, root)
		}
	}
	return roots
}

// isHarmless is false for a filter that a broker may take as a claim on messages.
// The pattern of $share/a/$queue/b is one.
func isHarmless(f match.Filter) bool {
	if f == (match.Filter{}) {
		return false
	}
	for _, level := range f.Levels()[:min(len(f.Levels()), 2)] {
		if slices.Contains([]string{"$share", "$queue", "$exclusive"}, strings.ToLower(level)) {
			return false
		}
	}
	return true
}

// branchOf returns the branch where the neighbours of f are.
func branchOf(f match.Filter) match.Filter {
	levels := f.Levels()
	end := slices.IndexFunc(levels, isWildcard)
	if end < 0 {
		end = max(len(levels)-1, 1)
	}
	return below(levels[:end]...)
}

func below(levels ...string) match.Filter {
	return nearmiss.FromLevels(append(slices.Clone(levels), match.MultiLevel))
}

func plain(f match.Filter) match.Filter { return nearmiss.FromLevels(f.Levels()) }

func isWildcard(level string) bool { return level == match.SingleLevel || level == match.MultiLevel }

func texts(filters []match.Filter) []string {
	all := make([]string, len(filters))
	for i, f := range filters {
		all[i] = f.String()
	}
	return all
}
