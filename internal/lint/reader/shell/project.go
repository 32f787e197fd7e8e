package shell

import (
	"cmp"
	"path/filepath"
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/parallel"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// A project is the scripts of a tree that include others or are included. What an included file
// says depends on the scripts that include it, so these are all followed at once.
type project struct {
	results *results
	errors  map[string]error // by path, for every file of the project
}

// An outcome is what is kept of following one script.
type outcome struct {
	path     string
	err      error
	results  *results
	included []*source
	reached  []*syntax.Stmt // in the included files
	pending  []part         // of the included files, which this script does not reach
}

func projectOf(options reader.Options) *project {
	type key struct{}
	return reader.Shared(options.Tree, key{}, func() *project { return readProject(options) })
}

func readProject(options reader.Options) *project {
	paths := options.Tree.Paths()
	isScript := make([]bool, len(paths))
	outcomes := make([]*outcome, len(paths))
	parallel.For(len(paths), func(i int) {
		file := openScript(paths[i])
		isScript[i] = file != nil
		if file != nil && includesMQTT(options.Tree, file) {
			outcomes[i] = followFile(file, options, nil)
		}
	})
	scripts := map[string]bool{}
	for i, path := range paths {
		scripts[path] = isScript[i]
	}
	outcomes = withoutIncluded(slices.DeleteFunc(outcomes, func(o *outcome) bool { return o == nil }))
	followPending(outcomes, scripts, options)

	p := &project{results: newResults(), errors: map[string]error{}}
	for _, o := range outcomes {
		p.add(o, scripts)
	}
	return p
}

// followFile follows a script, and then the parts of its included files that wanted has.
// It returns nil if neither the script nor those files may call a client.
func followFile(file *textfile.File, options reader.Options, wanted map[*syntax.Stmt]bool) *outcome {
	src := newSource(file.Whole())
	s := follow(src, nil, "", options)
	if !s.mayCall() {
		return nil
	}
	if wanted != nil {
		known := len(s.ruledOut)
		parts := slices.DeleteFunc(s.pendingParts(), func(p part) bool { return !wanted[p.statements[0]] })
		s.runUnreached(parts, known, func(part) bool { return true })
	}
	s.reportMissing()
	s.results.skip(src, src.skipped...)
	o := &outcome{path: pathOf(src), err: src.err, results: s.results, included: s.files[1:], pending: s.pendingParts()}
	o.included = slices.Clone(o.included) // so that the script's own tree is not kept
	for statement, from := range s.reached {
		if from != nil && slices.Contains(o.included, from) {
			o.reached = append(o.reached, statement)
		}
	}
	return o
}

// pendingParts returns the parts of the included files that have not been run.
func (s *script) pendingParts() []part {
	parts := s.partsOf(s.files[1:]...)
	for _, p := range s.ruledOut {
		if slices.Contains(s.files[1:], p.source) {
			parts = append(parts, p)
		}
	}
	return slices.DeleteFunc(parts, func(p part) bool { return s.reached[p.statements[0]] != nil })
}

// withoutIncluded drops the scripts that another one includes. Of a cycle, it keeps one.
func withoutIncluded(outcomes []*outcome) []*outcome {
	slices.SortStableFunc(outcomes, func(a, b *outcome) int { return cmp.Compare(len(b.included), len(a.included)) })
	covered := map[string]bool{}
	return slices.DeleteFunc(outcomes, func(o *outcome) bool {
		if covered[o.path] {
			return true
		}
		covered[o.path] = true
		for _, src := range o.included {
			covered[pathOf(src)] = true
		}
		return false
	})
}

// followPending reads each part that no script reaches, with the variables of the first one that includes it.
// A file that is not in the tree, because it is excluded or was not named, is read only as far as it is used.
func followPending(outcomes []*outcome, inTree map[string]bool, options reader.Options) {
	done := map[*syntax.Stmt]bool{}
	for _, o := range outcomes {
		for _, statement := range o.reached {
			done[statement] = true
		}
	}
	wanted := make([]map[*syntax.Stmt]bool, len(outcomes))
	for i, o := range outcomes {
		for _, p := range o.pending {
			if _, listed := inTree[pathOf(p.source)]; !listed || done[p.statements[0]] {
				continue
			}
			if wanted[i] == nil {
				wanted[i] = map[*syntax.Stmt]bool{}
			}
			wanted[i][p.statements[0]], done[p.statements[0]] = true, true
		}
	}
	parallel.For(len(outcomes), func(i int) {
		if wanted[i] == nil {
			return
		}
		if file := openScript(outcomes[i].path); file != nil {
			outcomes[i] = cmp.Or(followFile(file, options, wanted[i]), outcomes[i])
		}
	})
}

// add takes in the results of a script. Those in a file that is not read as a script go to the script's own document.
func (p *project) add(o *outcome, isScript map[string]bool) {
	pathFor := func(path string) string {
		if isScript[filepath.Clean(path)] {
			return path
		}
		return o.path
	}
	p.errors[o.path] = o.err
	p.results.add(o.results, pathFor)
	for _, src := range o.included {
		path := pathOf(src)
		p.results.skipIn(pathFor(path), src.skipped)
		if isScript[path] {
			p.errors[path] = src.err
		} else {
			p.results.skipIn(o.path, []error{src.err})
		}
	}
}
