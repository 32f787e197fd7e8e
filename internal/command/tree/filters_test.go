package tree

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/pkg/match"
)

func TestNarrowedIsWithinBothTheFiltersAndTheScope(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		filters, path string
		branch        bool
		want          string
	}{
		{"#", "a/b", true, "[a/b/#]"},
		{"#", "a/b", false, "[a/b]"},
		{"#", "", true, "[/#]"},
		{"# $SYS/+", "$SYS", true, "[$SYS/+]"},
		{"+/+/t b/# a", "a", true, "[a/+/t a]"},
		{"+/b/# a/b/c", "a", true, "[a/b/#]"},
		{"a/#", "a", false, "[a]"},
		{"a/+", "a", false, "[]"},
	} {
		var filters []match.Filter
		for text := range strings.FieldsSeq(c.filters) {
			filters = append(filters, match.MustParse(text))
		}
		if got := fmt.Sprint(narrowed(filters, topictree.Scope{Path: c.path, Branch: c.branch})); got != c.want {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}
