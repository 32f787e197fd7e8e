package rules

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/partial"
)

// This file tells a project's convention from a slip.

// leastForConvention is how many uses it takes to show that an empty level is meant.
const leastForConvention = 3

// A slashKind is where a text has its first empty level.
type slashKind byte

const (
	noEmptyLevel slashKind = iota
	leadingSlash
	doubleSlash
	trailingSlash
)

// A slashTally counts uses by their kind.
type slashTally [trailingSlash + 1]int

// isConvention reports whether enough uses have a kind, and more than those that have no empty level.
func (t *slashTally) isConvention(kind slashKind) bool {
	return t != nil && t[kind] >= leastForConvention && t[kind] > t[noEmptyLevel]
}

// classifySlashes returns the kind of a text, and its first level that is not empty.
func classifySlashes(text string) (kind slashKind, root string) {
	levels, valid := partial.Levels(text)
	if !valid {
		return noEmptyLevel, ""
	}
	switch at := slices.Index(levels, ""); at {
	case -1:
		kind = noEmptyLevel
	case 0:
		kind = leadingSlash
	case len(levels) - 1:
		kind = trailingSlash
	default:
		kind = doubleSlash
	}
	root, _, _ = strings.Cut(strings.TrimLeft(strings.Join(levels, "/"), "/"), "/")
	return kind, model.FillUnknowns(root, "")
}

// withoutConventions drops each empty-level finding whose kind of empty level is usual in the project,
// or under the topic's first level. Wiren Board starts every topic with /, and thin-edge.io has ///.
func withoutConventions(uses []model.ListedUse, findings []*model.Finding) []*model.Finding {
	if !slices.ContainsFunc(findings, func(f *model.Finding) bool { return f.Rule == emptyLevel.ID }) {
		return findings
	}
	project, byRoot := &slashTally{}, map[string]*slashTally{}
	for _, u := range uses {
		kind, root := classifySlashes(u.Topic)
		if u.IsUnresolved() {
			continue
		}
		project[kind]++
		// A wildcard may be there to take the empty levels, so it is no sign against them.
		if kind == noEmptyLevel && partial.Widen(u.Topic).HasWildcard() {
			continue
		}
		if byRoot[root] == nil {
			byRoot[root] = &slashTally{}
		}
		byRoot[root][kind]++
	}
	return slices.DeleteFunc(findings, func(f *model.Finding) bool {
		if f.Rule != emptyLevel.ID {
			return false
		}
		kind, root := classifySlashes(f.Subject.Text)
		return project.isConvention(kind) || byRoot[root].isConvention(kind)
	})
}
