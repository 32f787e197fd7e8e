// Package gosource reads the MQTT calls in Go source code.
//
// It parses, and does not compile, so it needs neither a toolchain nor the dependencies. All the
// files of a run are one program, which is worked out once, in these steps:
//
//	program.go, imports.go   which files there are, and what their imports name
//	syntax.go, index.go      the symbols, writes and calls of one file
//	types.go, calls.go       enough of the types to tell whose method a call is
//	libraries.go, sites.go   the sites: where a topic is handed to a client library
//	eval.go and its peers    the values of a site's topic
//	uses.go                  from a site to the callers of the function that it is in
//	likely.go                what files of settings say about the topics that are left unresolved
package gosource

import (
	"go/token"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.go files.
var Reader = &reader.Reader{
	Name:      "go",
	Doc:       "Go",
	MatchName: func(name reader.Name) bool { return name.HasExtension(".go") },
	Read:      read,
}

// An outcome is what the program says about one of its files.
type outcome struct {
	text  string
	uses  []use
	fault *fault
}

func read(source *textfile.File, options reader.Options) ([]*model.Document, error) {
	type key struct{}
	outcomes := reader.Shared(options.Tree, key{}, func() map[string]*outcome { return load(options.Tree.Paths()).outcomes(options.Tree) })
	o := outcomes[filepath.Clean(source.Path)]
	// Standard input, and a file that only --type calls Go, are programs of their own.
	if o == nil || o.text != source.Text {
		o = loadAlone(source).outcomes(options.Tree)[source.Path]
	}
	if o.fault != nil {
		return nil, source.PlaceOf(min(o.fault.offset, len(source.Text))).Errorf("it is not valid Go: %s", o.fault.problem)
	}
	if len(o.uses) == 0 {
		return nil, nil
	}
	return []*model.Document{documentOf(source, o.uses)}, nil
}

func documentOf(source *textfile.File, uses []use) *model.Document {
	document := &model.Document{Test: isTest(source.Path)}
	usesAt := map[token.Pos]int{}
	for _, u := range uses {
		usesAt[u.pos]++
	}
	for _, u := range uses {
		added := model.NewUse(u.role, textfile.Value{Text: u.text, Place: source.PlaceOf(offsetOf(u.pos))})
		added.Statement = int32(source.PlaceOf(offsetOf(u.statement)).Line)
		added.QoS, added.Retain, added.NoLocal, added.Reason = u.qos, u.retain, u.noLocal, u.reason
		added.Unrolled = usesAt[u.pos] > 1
		document.AddCall(added)
	}
	return document
}

// outcomes returns the outcome of each file that the run was given, by its path there.
func (p *program) outcomes(tree *reader.Tree) map[string]*outcome {
	uses := p.findUses()
	all := make(map[string]*outcome, len(p.files))
	for _, f := range p.files {
		o := &outcome{text: f.text, uses: p.withLikelyTopics(tree, uses[f])}
		if f.fault != nil && speaksOfMQTT(f.text) && mayHaveSites(f.text) {
			o.fault = f.fault
		}
		all[f.path] = o
	}
	return all
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// nameHas is containsAny for a name in any letter case.
func nameHas(name string, parts ...string) bool { return containsAny(strings.ToLower(name), parts...) }
