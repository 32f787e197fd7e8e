package nearmiss

import (
	"strings"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// BeforeShell undoes what a shell does to an unquoted shared filter: it expands
// $share to nothing and leaves /NAME/PATTERN. The result is false when f does not
// have that shape.
func BeforeShell(f match.Filter) (match.Filter, bool) {
	if !strings.HasPrefix(f.String(), "/") {
		return match.Filter{}, false
	}
	shared, err := match.Parse("$share" + f.String())
	return shared, err == nil
}

// HintAtQuotes advises quoting, if f looks like a shared filter whose $share a shell has expanded.
func HintAtQuotes(o *ui.Output, f match.Filter) {
	if meant, found := BeforeShell(f); found {
		o.Hint("%.200q starts with a slash; if you typed %.200s, the shell ate $share: put it in single quotes, %.200s",
			f, meant, ui.ShellQuote(meant.String()))
	}
}
