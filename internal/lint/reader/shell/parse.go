package shell

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// maxTreeDepth keeps the parser, and each walk of its tree, from overflowing the stack.
const maxTreeDepth = 2000

var errTooDeep = fmt.Errorf("its syntax tree is over the limit of %d levels", maxTreeDepth)

// parse tries the grammar of each shell, since the #! line is often wrong about which one it is.
func parse(code textfile.Excerpt) (*syntax.File, error) {
	file := code.File
	var first error
	text := withoutStrayBytes(code.Text)
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX, syntax.LangMirBSDKorn, syntax.LangZsh} {
		guard := &depthGuard{Reader: strings.NewReader(text)}
		parsed, err := syntax.NewParser(syntax.Variant(language)).Parse(guard, "")
		switch {
		case guard.tripped || err == nil && isTooDeep(parsed):
			return nil, fmt.Errorf("%s: %w", file.Path, errTooDeep)
		case err == nil:
			return parsed, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, syntaxError(code, first)
}

// syntaxError words the parser's error. It adds [reader.ErrOtherKind] if the file may
// well be right, as a template for a script or in zsh, which the parser has only in part.
func syntaxError(code textfile.Excerpt, cause error) error {
	file := code.File
	err := fmt.Errorf("%s is not valid shell: %w", file.Path, cause)
	if fault, ok := errors.AsType[syntax.ParseError](cause); ok {
		err = fmt.Errorf("%s, line %d: it is not valid shell: %s", file.Path, code.PlaceOf(int(fault.Pos.Offset())).Line, fault.Text)
	}
	contains := func(tag string) bool { return strings.Contains(file.Text, tag) }
	if slices.ContainsFunc([]string{"<%", "{{", "{%"}, contains) {
		return errors.Join(err, reader.OtherKind(file, "a script, but like a template for one"))
	}
	if shebang := file.Lines()[0]; strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "zsh") {
		return errors.Join(err, reader.OtherKind(file, "the part of zsh that mq can read"))
	}
	return err
}

// withoutStrayBytes replaces each byte that is not UTF-8, and so keeps every offset. A shell
// runs a script with Latin-1 in its comments, but the parser takes only UTF-8.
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

// isTooDeep measures a finished tree. The parser builds long chains such as a && b && c
// without recursion, so a depthGuard does not see them.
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
