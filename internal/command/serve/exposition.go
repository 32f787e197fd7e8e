package serve

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/process/lazy"
)

// An exposition is text in Prometheus's format.
type exposition struct{ bytes.Buffer }

// family starts a metric, which is a counter if its name ends in _total.
func (e *exposition) family(name, help string) {
	kind := "gauge"
	if strings.HasSuffix(name, "_total") {
		kind = "counter"
	}
	fmt.Fprintf(e, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, kind)
}

// sample writes one value. labels alternates between names and values.
func (e *exposition) sample(name string, value any, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+labelEscapes.Get().Replace(pair[1])+`"`)
	}
	if pairs != nil {
		name += "{" + strings.Join(pairs, ",") + "}"
	}
	fmt.Fprintln(e, name, value)
}

var labelEscapes = lazy.Value[*strings.Replacer]{Build: func() *strings.Replacer {
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
}}

// single writes a metric that has one sample, and no labels.
func (e *exposition) single(name string, value any, help string) {
	e.family(name, help)
	e.sample(name, value)
}
