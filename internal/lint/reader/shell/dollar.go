package shell

import (
	"strings"

	"example.com/mq/internal/lint/model"
)

// This file is about a $share, $queue or $SYS that does not reach its client as it was meant.

// takeExpansions records the arguments whose first level is damaged, and returns the others.
func (s *script) takeExpansions(cmd command, c *call, role model.Role, args []field) (intact []field) {
	for _, arg := range args {
		e, found := expansionOf(arg.text)
		// A program that is not known may hand its arguments to a shell, which would remove the escape.
		if !found || e.Change == model.EscapeKept && c.runBy != knownProgram {
			intact = append(intact, arg)
			continue
		}
		e.Subject, e.Role = s.subject(cmd, arg), role
		if e.Change != model.EscapeKept {
			e.Protection = s.protectionFor(arg, e)
		}
		s.results.addExpansion(e.File.Path, e)
	}
	return intact
}

// expansionOf looks at the start of an argument, and after an = for mq route's NAME=FILTER.
func expansionOf(text string) (e model.Expansion, found bool) {
	processID := model.Named(model.UnknownPerInstance, "pid")
	for _, prefix := range topicPrefixes {
		mark := string(prefix.mark)
		escape, _, hasLevel := strings.Cut(text, prefix.variable+"/")
		e = model.Expansion{Variable: prefix.variable, Left: text}
		switch {
		case strings.HasPrefix(text, mark+"/") || strings.Contains(text, "="+mark+"/"):
			e.Left = strings.Replace(text, mark, "", 1)
		case hasLevel && escape == processID:
			e.Change = model.ProcessID
		case hasLevel && escape == "$$":
			e.Change, e.Protection = model.EscapeKept, model.NoProtection
		case hasLevel && escape == `\$`:
			e.Change, e.Protection = model.EscapeKept, model.NoBackslash
		default:
			continue
		}
		return e, true
	}
	return e, false
}

// protectionFor says what would keep a variable. In a string that is run, it has two shells to get past.
func (s *script) protectionFor(arg field, e model.Expansion) model.Protection {
	src := s.source
	if src.enclosingLine == 0 || src.isAlias {
		return model.QuotesOrBackslash
	}
	// One of the two shells is dealt with if the word has single quotes for the second, or if its $ got past the first in some.
	isHalfDone := strings.HasPrefix(src.code.Text[min(arg.at, len(src.code.Text)):], "'")
	if !src.hasLostPrefix && e.Change == model.Removed {
		isHalfDone = !strings.Contains(strings.ReplaceAll(e.Source(), "$$", "$"), `\$`+e.Variable)
	}
	if isHalfDone {
		return model.Backslash
	}
	return model.QuotesAndBackslash
}
