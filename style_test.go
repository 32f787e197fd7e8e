package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"testing"
)

// TestHeadersOnlyDeclare keeps steps out of the headers of if and switch, where a reader
// looks only for the condition. A header may declare, as in "if err := f(); err != nil",
// but not assign, count or call. No linter has this check.
func TestHeadersOnlyDeclare(t *testing.T) {
	positions := token.NewFileSet()
	checked := 0
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" {
			return err
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			header := headerOf(node)
			if header == nil {
				continue
			}
			checked++
			if assignment, ok := header.(*ast.AssignStmt); !ok || assignment.Tok != token.DEFINE {
				t.Errorf("%v: give this step a line of its own", positions.Position(header.Pos()))
			}
		}
		return nil
	})
	if err != nil || checked == 0 {
		t.Fatalf("checked %d headers, with error %v", checked, err)
	}
}

// headerOf returns the statement before the semicolon of an if or a switch, or nil.
func headerOf(node ast.Node) ast.Stmt {
	switch s := node.(type) {
	case *ast.IfStmt:
		return s.Init
	case *ast.SwitchStmt:
		return s.Init
	case *ast.TypeSwitchStmt:
		return s.Init
	}
	return nil
}
