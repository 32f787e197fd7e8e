package lint

import (
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A directive is a comment that turns rules off.
type directive struct {
	rules []string
	alone bool // nothing else is on its line
}

func parseDirective(line string) directive {
	code, list, found := strings.Cut(line, "mq-lint disable=")
	code, isComment := strings.CutSuffix(strings.TrimSpace(code), "#")
	if !found || !isComment {
		return directive{}
	}
	list, _, _ = strings.Cut(strings.ReplaceAll(list, ", ", ","), " ")
	return directive{strings.Split(list, ","), code == ""}
}

// directives reads each line once, however many findings it has.
type directives map[textfile.Place]directive

// silence looks on the finding's line, and for a comment alone on the line before
// it or before its command.
func (all directives) silence(f *Finding) bool {
	names := func(line int, alone bool) bool {
		place := textfile.Place{File: f.File, Line: line}
		d, known := all[place]
		if !known {
			d = parseDirective(place.Source())
			all[place] = d
		}
		return (d.alone || !alone) && slices.Contains(d.rules, f.Rule.ID)
	}
	return names(f.Line, false) || names(f.Line-1, true) || names(f.subject.statement-1, true)
}
