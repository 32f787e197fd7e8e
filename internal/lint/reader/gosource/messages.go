package gosource

import (
	"go/ast"

	"example.com/mq/internal/lint/model"
)

// This file is about a program's own structs for messages and subscriptions. They often get to the
// client through a channel or a table, which is not followed, so each write to their topic counts instead.

// A fieldRole says that a field has been read for the topic of a site with a role.
type fieldRole struct {
	field *ast.Ident
	role  model.Role
}

// followFields lists the uses in fromFields, each as the topics that are written to its field if there are any.
func (s *search) followFields() {
	isReplaced := map[*ast.Ident]bool{}
	for _, u := range s.fromFields {
		name := u.field.name
		// With both roles, it is not known which of the topics go with which.
		hasBothRoles := s.fieldRoles[fieldRole{name, model.Publish}] && s.fieldRoles[fieldRole{name, model.Subscribe}]
		if _, isDone := isReplaced[name]; !isDone && !hasBothRoles && !u.file.isTest() {
			isReplaced[name] = s.listWrites(*u.field, u.role)
		}
		if !isReplaced[name] {
			s.list(u)
		}
	}
	s.fromFields = nil
}

// listWrites lists the topics that are written to a field, and reports whether that is all that it can hold.
func (s *search) listWrites(field member, role model.Role) (isAll bool) {
	var sites []*site
	for _, l := range s.literalsOf(field.owner) {
		if entry := fieldIn(l.CompositeLit, field); entry != nil && isPositional(l.CompositeLit) {
			sites = append(sites, &site{location: l.location, topic: entry})
		}
	}
	isAll = field.field.Tag == nil && !s.writesNamed(field.name.Name, field.owner.file).hasUntyped
	for _, w := range s.writesTo(field.name, field.owner.file) {
		switch {
		// The values before such a write are not the ones that are used.
		case w.kind != keyed && w.kind != assigned, w.kind == assigned && mentions(w.source, field.name.Name):
			return false
		case w.result == 0:
			sites = append(sites, &site{location: w.location, topic: w.source})
		default:
			isAll = false
		}
	}
	for _, from := range sites {
		from.role, from.pos, from.isDoubtful = role, from.topic.Pos(), true
		for _, u := range s.follow(from, nil, place{from.file, from.pos, from.statement}) {
			if model.IsUnresolved(u.text) || u.text == "" {
				isAll = false
			} else {
				s.list(u)
			}
		}
	}
	return isAll && len(sites) > 0
}

func mentions(node ast.Node, name string) bool {
	for n := range ast.Preorder(node) {
		if identifier, ok := n.(*ast.Ident); ok && identifier.Name == name {
			return true
		}
	}
	return false
}
