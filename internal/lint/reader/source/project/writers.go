package project

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// IsSetElsewhere reports whether a global or a class's variable is written through its module or class, or by another file of C.
func (p *Project) IsSetElsewhere(b *outline.Binding) bool {
	type setElsewhere struct{ *outline.Binding }
	return Once(p, setElsewhere{b}, func() bool {
		pick := func(f *outline.File) []*outline.Binding { return p.writesFrom(f, b) }
		return len(pick(b.File)) > 0 || len(nearest(p, b.File, b.Name, pick)) > 0
	})
}

// writesFrom returns the writes in a file to the variable that b defines, where they go by another name or stand in another file.
func (p *Project) writesFrom(f *outline.File, b *outline.Binding) (found []*outline.Binding) {
	fields := f.Fields[b.Name]
	for _, field := range fields[:min(len(fields), mostCandidates)] {
		owner, _, _ := strings.Cut(field.Name, ".")
		if owner == b.Class || b.Class == "" && slices.Contains(p.Origin(f.Span(field.At, field.At+1)).Modules, b.File) {
			found = append(found, field)
		}
	}
	if f.Language == outline.C && f != b.File && !slices.ContainsFunc(f.Shared[b.Name], isDefinition) {
		found = append(found, writes(f, b.Name, hasValue)...)
	}
	return found
}
