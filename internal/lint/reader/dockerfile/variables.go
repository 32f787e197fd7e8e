package dockerfile

import (
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
)

func (b *build) interpolation(escape byte) embedded.Interpolation {
	return embedded.Interpolation{Host: b.host, By: "Docker", Escape: string(escape), Variables: b.whileBuilding}
}

// quoting returns how Docker reads the values of ENV and ARG, which is much as a shell would.
func (b *build) quoting(separators string) embedded.Quoting {
	interpolation := b.interpolation(b.escape)
	special := func(r *embedded.Rewriter, quote byte) bool {
		rest := r.Rest()
		escapesNext := quote == 0 || len(rest) > 1 && (rest[1] == '"' || rest[1] == b.escape)
		return quote != '\'' && (interpolation.Step(r) || escapesNext && embedded.Unescape(r, b.escape))
	}
	return embedded.Quoting{Separators: separators, Quotes: `"'`, Special: special}
}

// setArguments reads the words of ARG. One with no value takes that of the global argument.
func (b *build) setArguments(arguments textfile.Excerpt) {
	for _, word := range b.quoting(embedded.Blanks).Split(arguments) {
		name, value, hasValue := strings.Cut(word.Text, "=")
		if !hasValue {
			value, _ = b.globalArguments.Lookup(name)
		}
		b.whileBuilding.Set(name, value)
	}
}

// setEnvironment reads "ENV A=1 B=2", or the older "ENV A 1".
func (b *build) setEnvironment(arguments textfile.Excerpt) {
	set := func(name, value string) {
		b.environment.Set(name, value)
		b.whileBuilding.Set(name, value)
	}
	if name, rest := embedded.CutWord(arguments); !strings.Contains(name, "=") {
		set(name, b.quoting("").Word(embedded.NewRewriter(rest)).Text)
		return
	}
	for _, word := range b.quoting(embedded.Blanks).Split(arguments) {
		name, value, _ := strings.Cut(word.Text, "=")
		set(name, value)
	}
}

// expandDocument replaces the variables in a here-document of COPY, where quotes are plain text.
func (b *build) expandDocument(body textfile.Excerpt) textfile.Excerpt {
	interpolation := b.interpolation('\\')
	special := func(r *embedded.Rewriter, _ byte) bool {
		return interpolation.Step(r) || !strings.HasPrefix(r.Rest(), "\\\n") && embedded.Unescape(r, '\\')
	}
	return embedded.Quoting{Special: special}.Word(embedded.NewRewriter(body))
}
