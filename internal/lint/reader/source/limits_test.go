package source_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source"
	"example.com/mq/internal/text/textfile"
)

func TestLimitsAreSaidAloud(t *testing.T) {
	t.Parallel()
	const many = 500
	var publishes, callers strings.Builder
	for i := range many {
		fmt.Fprintf(&publishes, "mqtt.publish(room + '/t%d', '')\n", i)
		fmt.Fprintf(&callers, "report('r%d')\n", i)
	}
	const call = "mqtt.publish('a/b', '')\n"
	template := "x = `" + strings.Repeat("<p>text</p>\n", many) + "`\n"
	for name, c := range map[string]struct {
		text, reason string
		calls        int
	}{
		"wide wrapper": {"function report(room) {\n" + publishes.String() + "}\n" + callers.String(), "too many topics", many},
		"bundle":       {call + template + strings.Repeat("f(a);", 2*many), "minified", 0},
		"long data":    {call + template + "y = '" + strings.Repeat("QUJD", 4*many) + "'", "", 1},
	} {
		documents, err := source.JavaScript.Read(&textfile.File{Path: "a.js", Text: c.text}, reader.Options{})
		calls, reason := 0, ""
		for _, d := range documents {
			calls += len(d.Clients)
			for _, skipped := range d.Skipped {
				reason += skipped.Error()
			}
		}
		if err != nil || calls != c.calls || !strings.Contains(reason, c.reason) || c.reason == "" && reason != "" {
			t.Errorf("%s: got %d calls, skipped for %q, error %v", name, calls, reason, err)
		}
	}
}
