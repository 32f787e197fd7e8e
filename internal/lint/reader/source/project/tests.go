package project

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
)

// IsTest reports whether a path is that of a test, by the name of the file or of a folder that it is in.
func (p *Project) IsTest(path string) bool {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "..") {
		// Where a project is kept says nothing about its files.
		path = strings.TrimPrefix(path, p.root())
	}
	folder, name := filepath.Split(path)
	return isTestFile(name) || slices.ContainsFunc(strings.Split(filepath.ToSlash(folder), "/"), isTestFolder)
}

func isTestFile(name string) bool {
	name = strings.TrimSuffix(name, filepath.Ext(name))
	return strings.HasPrefix(name, "test_") || name == "conftest" || name == "tests" || endsIn(name, "_test", "_tests", ".test", ".spec", "Test", "Tests")
}

func isTestFolder(name string) bool {
	return slices.Contains([]string{"test", "tests", "__tests__", "__mocks__"}, name) || endsIn(name, "Test", "Tests")
}

func endsIn(name string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// commonFolder returns the folder that holds all of some paths, with its last separator.
func commonFolder(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	folder, _ := filepath.Split(paths[0])
	for _, path := range paths {
		for !strings.HasPrefix(path, folder) {
			folder, _ = filepath.Split(folder[:len(folder)-1])
		}
	}
	return folder
}

// InTest reports whether a token is in a test's file, or in one of the tests that Rust keeps beside the code.
func (p *Project) InTest(f *outline.File, at int) bool {
	for s := f.ScopeAt(at); s != nil && f.Language == outline.Rust; s = s.Outer {
		if s.Kind == outline.Namespace && isTestFolder(s.Name) || s.Kind == outline.Function && hasTestAttribute(s) {
			return true
		}
	}
	return p.IsTest(f.Path)
}

func hasTestAttribute(function *outline.Scope) bool {
	for i := max(function.Header.From, function.Header.To-64); i < function.Header.To; i++ {
		if function.Text(i) == "test" && function.Text(function.Parent(i)) == "[" {
			return true
		}
	}
	return false
}
