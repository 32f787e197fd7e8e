package shell

import (
	"bytes"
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

// parse fills in the source's code and statements. It leaves out what it cannot read.
func (src *source) parse(code textfile.Excerpt) {
	filled, isTemplate := withoutTags(code)
	src.code = filled
	statements, err := parseAsAnyShell(filled.Text)
	// What looked like tags may be the script's own text.
	if err != nil && filled.Text != code.Text && !isTemplate {
		if asWritten, errAsWritten := parseAsAnyShell(code.Text); errAsWritten == nil {
			src.code, statements, err = code, asWritten, nil
		}
	}
	if err != nil && !errors.Is(err, errTooDeep) {
		shebang, _, _ := strings.Cut(code.Text, "\n")
		// The parser has only a part of zsh, and the branches of a template need not make a script together.
		mayBeRight := isTemplate || strings.HasPrefix(shebang, "#!") && strings.Contains(shebang, "zsh")
		statements, err = src.parseWithRepairs(mayBeRight)
	}
	if err != nil {
		src.err = fmt.Errorf("%s: %w", code.File.Path, err)
	}
	src.statements = statements
}

// parseAsAnyShell tries the grammar of each shell, since the #! line is often wrong about which one it is.
func parseAsAnyShell(text string) (statements []*syntax.Stmt, err error) {
	clean := withoutStrayBytes(text)
	for _, language := range []syntax.LangVariant{syntax.LangBash, syntax.LangPOSIX, syntax.LangMirBSDKorn, syntax.LangZsh} {
		statements, err = parseAs(language, bytes.NewReader(clean))
		if err == nil || errors.Is(err, errTooDeep) {
			break
		}
	}
	return statements, err
}

// parseAs returns the statements up to the first error, or none with errTooDeep.
func parseAs(language syntax.LangVariant, text io.Reader) (statements []*syntax.Stmt, err error) {
	guard := &depthGuard{Reader: text}
	for statement, fault := range syntax.NewParser(syntax.Variant(language)).StmtsSeq(guard) {
		err = cmp.Or(err, fault)
		if err == nil {
			statements = append(statements, statement)
		}
	}
	if guard.tripped || slices.ContainsFunc(statements, isTooDeep) {
		return nil, errTooDeep
	}
	return statements, err
}

// withoutStrayBytes replaces each byte that is not UTF-8, and so keeps every offset. A shell
// runs a script with Latin-1 in its comments, but the parser takes only UTF-8.
func withoutStrayBytes(text string) []byte {
	clean := []byte(text)
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			clean[i] = '_'
		}
	}
	return clean
}

// A depthGuard stops the parser, which has no limit of its own, by looking at the
// stack each time that it comes for more input.
type depthGuard struct {
	io.Reader
	bytesRead int
	tripped   bool
}

func (g *depthGuard) Read(b []byte) (int, error) {
	const framesPerLevel = 10 // more than the parser ever takes
	var frame [1]uintptr
	// Each level takes a byte at least, and a look at the stack costs more than parsing a short text.
	if g.bytesRead >= maxTreeDepth && runtime.Callers(framesPerLevel*maxTreeDepth, frame[:]) > 0 {
		g.tripped = true
		return 0, errTooDeep
	}
	n, err := g.Reader.Read(b)
	g.bytesRead += n
	return n, err
}

// isTooDeep measures a finished tree. The parser builds long chains such as a && b && c
// without recursion, so a depthGuard does not see them.
func isTooDeep(parsed *syntax.Stmt) (tooDeep bool) {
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
