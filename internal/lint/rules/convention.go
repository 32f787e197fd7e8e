package rules

import (
	"regexp"
	"slices"
	"strings"
	"sync"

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
	unknownStart           // it shows none, but may start with a slash
	leadingSlash
	doubleSlash
	trailingSlash
)

// A slashTally counts uses by their kind.
type slashTally [trailingSlash + 1]int

// isConvention reports whether enough uses have a kind, and more than those that have no empty level.
func (t *slashTally) isConvention(kind slashKind) bool {
	if t == nil || t[kind] < leastForConvention {
		return false
	}
	if kind == leadingSlash {
		return t[kind] > t[noEmptyLevel]
	}
	return t[kind] > t[noEmptyLevel]+t[unknownStart]
}

func (t *slashTally) hasOneKind() bool {
	kinds := 0
	for _, uses := range t {
		kinds += min(uses, 1)
	}
	return kinds == 1
}

// classifySlashes returns the kind of a text, and its first level that is not empty.
func classifySlashes(text string) (kind slashKind, root string) {
	levels, valid := partial.Levels(text)
	if !valid {
		return noEmptyLevel, ""
	}
	switch at := slices.Index(levels, ""); {
	case at < 0 && partial.StartsUnknown(levels[0]):
		kind = unknownStart
	case at < 0:
		kind = noEmptyLevel
	case at == 0:
		kind = leadingSlash
	case at == len(levels)-1:
		kind = trailingSlash
	default:
		kind = doubleSlash
	}
	root, _, _ = strings.Cut(strings.TrimLeft(strings.Join(levels, "/"), "/"), "/")
	return kind, model.FillUnknowns(root, "")
}

// conventions tallies the empty levels of a project, as a whole and under each first level.
type conventions struct {
	project slashTally
	byRoot  map[string]*slashTally
}

func conventionsOf(uses []model.ListedUse) *conventions {
	c := &conventions{byRoot: map[string]*slashTally{}}
	for _, u := range uses {
		if u.IsUnresolved() {
			continue
		}
		kind, root := classifySlashes(u.Topic)
		c.project[kind]++
		// A wildcard may be there to take the empty levels, so it is no sign against them.
		if kind < leadingSlash && partial.Widen(u.Topic).HasWildcard() {
			continue
		}
		if c.byRoot[root] == nil {
			c.byRoot[root] = &slashTally{}
		}
		c.byRoot[root][kind]++
	}
	return c
}

// explain reports whether a text's empty level is usual in the project or under its first level, or is a platform's.
func (c *conventions) explain(text string) bool {
	kind, root := classifySlashes(text)
	return kind >= leadingSlash && (c.project.isConvention(kind) || c.byRoot[root].isConvention(kind) || platformTopics().MatchString(text))
}

// platformTopics matches the topics in which a platform requires an empty level.
var platformTopics = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`^te/[^/]+/[^/]+//`,                 // thin-edge.io
		`^/devices/[^/]+/(controls|meta)\b`, // Wiren Board
		`[^/]/messages/events/$`,            // Azure IoT Hub
		`^OpenZWave/.*[^/]/$`,
	}, "|"))
})

// withoutConventions drops each empty-level finding that a convention explains. Where
// the uses are too few to show one, but all have the same kind, it keeps the first finding.
func withoutConventions(uses []model.ListedUse, findings []*model.Finding) []*model.Finding {
	usual := sync.OnceValue(func() *conventions { return conventionsOf(uses) })
	kept := 0
	return slices.DeleteFunc(findings, func(f *model.Finding) bool {
		if f.Rule != emptyLevel.ID {
			return false
		}
		if usual().explain(f.Subject.Text) {
			return true
		}
		kept++
		return kept > 1 && usual().project.hasOneKind()
	})
}
