package why

import (
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// maxBranchDepth bounds the levels at which a branch is tried, since each may cost a connection.
const maxBranchDepth = 6

// candidates are the filters that could show one part of the traffic, widest first.
type candidates []match.Filter

// candidatesFor returns what to watch for the near misses of f: one filter from each list.
func candidatesFor(f match.Filter) []candidates {
	all := candidates{match.MustParse(match.MultiLevel)}
	lists := []candidates{slices.Concat(all, branchesTo(f), branchesTo(nearmiss.Fold(f)))}
	if match.Reserved(f.Pattern()) { // # leaves out the topics that start with $
		lists = []candidates{branchesTo(f), all}
	}
	for _, root := range suggestedRoots(f) {
		lists = append(lists, candidates{below(root)})
	}
	for i := range lists {
		lists[i] = slices.DeleteFunc(lists[i], func(candidate match.Filter) bool { return !joinsNoGroup(candidate) })
	}
	return lists
}

// branchesTo returns the branches that hold f, and then f without its group.
func branchesTo(f match.Filter) candidates {
	var list candidates
	levels := f.Levels()
	for i, level := range levels[:min(len(levels), maxBranchDepth)] {
		if level != "" && !isWildcard(level) {
			list = append(list, below(levels[:i+1]...))
		}
	}
	return append(list, withoutGroup(f))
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

// joinsNoGroup is false for a filter with which the watcher might take messages from
// other subscribers. Even without its group, $share/a/$queue/b is one.
func joinsNoGroup(f match.Filter) bool {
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

func withoutGroup(f match.Filter) match.Filter { return nearmiss.FromLevels(f.Levels()) }

func isWildcard(level string) bool { return level == match.SingleLevel || level == match.MultiLevel }
