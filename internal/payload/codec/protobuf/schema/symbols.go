package schema

import (
	"fmt"
	"strings"
)

// A symbol is a package, a message or an enum, in the tree of a schema's names.
type symbol struct {
	fullName string
	parent   *symbol
	children map[string]*symbol
	// file is nil for a package.
	file    *file
	message *Message
	enum    *Enum
}

func (s *symbol) qualify(name string) string {
	if s.parent == nil {
		return name
	}
	return s.fullName + "." + name
}

// child returns the symbol of this name in s, which it adds if need be.
func (s *symbol) child(name string) (found *symbol, isNew bool, err error) {
	if known := s.children[name]; known != nil {
		return known, false, nil
	}
	added := &symbol{fullName: s.qualify(name), parent: s}
	if len(added.fullName) > maxNameLength {
		return nil, false, overLimit(maxNameLength, "bytes in a full name")
	}
	if s.children == nil {
		s.children = map[string]*symbol{}
	}
	s.children[name] = added
	return added, true, nil
}

// below follows a dotted name down from s. It returns nil if there is no such symbol.
func (s *symbol) below(name string) *symbol {
	for part := range strings.SplitSeq(name, ".") {
		if s != nil {
			s = s.children[part]
		}
	}
	return s
}

// addPackage returns the symbol of a package below the root.
func (s *symbol) addPackage(name string) (_ *symbol, err error) {
	if name == "" {
		return s, nil
	}
	if strings.Count(name, ".") >= maxNesting {
		return nil, overLimit(maxNesting, "parts in the name of a package")
	}
	for part := range strings.SplitSeq(name, ".") {
		if !IsWord(part) {
			return nil, fmt.Errorf("a package cannot be called %.60q", name)
		}
		s, _, err = s.child(part)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// A view is what one file can refer to: itself, its imports, and what those import as public.
type view struct {
	files    map[*file]bool
	packages map[*symbol]bool
	// missing has the imports among those that were not found.
	missing []string
}

func (v *view) add(f *file, root *symbol, isOwn bool) {
	if v.files[f] {
		return
	}
	v.files[f] = true
	for s := root.below(f.packageName); s != nil; s = s.parent {
		v.packages[s] = true
	}
	for _, d := range f.imports {
		switch {
		case !isOwn && !d.isPublic:
		case d.file == nil:
			v.missing = append(v.missing, d.name)
		default:
			v.add(d.file, root, false)
		}
	}
}

func (v *view) sees(s *symbol) bool { return v.files[s.file] || v.packages[s] }

// findType looks for a name's first part from the innermost scope outwards, as protoc does. It returns nil for none.
func findType(name string, scope *symbol, sees func(*symbol) bool) *symbol {
	name, isAbsolute := strings.CutPrefix(name, ".")
	first, _, isDotted := strings.Cut(name, ".")
	for ; scope != nil; scope = scope.parent {
		start := scope.children[first]
		if start == nil || !sees(start) || isAbsolute && scope.parent != nil || !isDotted && start.file == nil {
			continue
		}
		if found := scope.below(name); found != nil && found.file != nil && sees(found) {
			return found
		}
		return nil
	}
	return nil
}
