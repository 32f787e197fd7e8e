package project

import (
	"example.com/mq/internal/lint/reader/source/layout"
	"example.com/mq/internal/lint/reader/source/outline"
)

func (p *Project) isTest(path string) bool {
	type test string
	return Once(p, test(path), func() bool { return layout.IsTest(p.tree, path) })
}

// InTest reports whether a token is in a test's file, or in one of the tests that Rust keeps beside the code.
func (p *Project) InTest(f *outline.File, at int) bool {
	for s := f.ScopeAt(at); s != nil && f.Language == outline.Rust; s = s.Outer {
		if s.Kind == outline.Namespace && layout.IsTestFolder(s.Name) || s.Kind == outline.Function && hasTestAttribute(s) {
			return true
		}
	}
	return p.isTest(f.Path)
}

func hasTestAttribute(function *outline.Scope) bool {
	for i := max(function.Header.From, function.Header.To-64); i < function.Header.To; i++ {
		if function.Text(i) == "test" && function.Text(function.Parent(i)) == "[" {
			return true
		}
	}
	return false
}
