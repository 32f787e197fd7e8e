package lint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/text/textfile"
)

// maxTreeDepth keeps the parser, and each walk of its tree, from overflowing the stack.
const maxTreeDepth = 2000

var errTooDeep = fmt.Errorf("its syntax tree is over the limit of %d levels", maxTreeDepth)

// parseShell tries each dialect, since the #! line is often wrong about it.
func parseShell(file *textfile.File) (*syntax.File, error) {
	var first error
	text := withoutStrayBytes(file.Text)
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX, syntax.LangMirBSDKorn, syntax.LangZsh} {
		guard := &depthGuard{Reader: strings.NewReader(text)}
		parsed, err := syntax.NewParser(syntax.Variant(language)).Parse(guard, "")
		switch {
		case guard.tripped || err == nil && isTooDeep(parsed):
			return nil, fmt.Errorf("%s: %w", file.Path, errTooDeep)
		case err == nil:
			return parsed, nil
		}
		first = cmp.Or(first, err)
	}
	err := fmt.Errorf("%s is not valid shell: %w", file.Path, first)
	if fault, ok := errors.AsType[syntax.ParseError](first); ok {
		err = fmt.Errorf("%s, line %d: it is not valid shell: %s", file.Path, fault.Pos.Line(), fault.Text)
	}
	switch shebang := file.Lines()[0]; {
	case slices.ContainsFunc([]string{"<%", "{{", "{%"}, func(tag string) bool { return strings.Contains(text, tag) }):
		err = errors.Join(err, otherKind(file, "a script, but like a template for one"))
	case strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "zsh"):
		err = errors.Join(err, otherKind(file, "the part of zsh that mq can read"))
	}
	return nil, err
}

// withoutStrayBytes keeps every offset. A shell runs a script with Latin-1 in its
// comments, but the parser takes only UTF-8.
func withoutStrayBytes(text string) string {
	clean := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			clean[i] = '_'
		}
	}
	return string(clean)
}

// A depthGuard stops the parser, which has no limit of its own, by looking at the
// stack each time that it comes for more input.
type depthGuard struct {
	io.Reader
	tripped bool
}

func (g *depthGuard) Read(b []byte) (int, error) {
	const framesPerLevel = 10 // more than the parser ever takes
	var frame [1]uintptr
	if runtime.Callers(framesPerLevel*maxTreeDepth, frame[:]) > 0 {
		g.tripped = true
		return 0, errTooDeep
	}
	return g.Reader.Read(b)
}

// isTooDeep also finds the long chains that the parser builds without recursion.
func isTooDeep(parsed *syntax.File) (tooDeep bool) {
	depth := 0
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch {
		case node == nil:
			depth--
		case depth == maxTreeDepth:
			tooDeep = true
			return false
		default:
			depth++
		}
		return true
	})
	return tooDeep
}
