package nearmiss

import (
	"strings"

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
