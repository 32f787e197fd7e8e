package avro

import (
	"errors"
	"slices"

	"example.com/mq/internal/payload/jsonvalue"
)

// rank orders the branches that could take one value, so that the one which keeps it best comes first.
func (n *node) rank() int {
	if n.logical != nil {
		return 4
	}
	switch n.kind {
	case kindEnum, kindRecord:
		return 0
	case kindInt, kindLong, kindString:
		return 1
	case kindDouble:
		return 2
	case kindFloat:
		return 3
	default:
		return 5
	}
}

// union takes a value as it is decoded, or else wrapped in an object that names its branch.
func (e *encoder) union(n *node, value any) error {
	start := len(e.out)
	var closest *mismatch
	for i, at := range n.preferred {
		if e.inDefault { // the specification gives a default to the first branch that fits
			at = i
		}
		err := e.branch(n, at, value)
		m, isMismatch := errors.AsType[*mismatch](err)
		if !isMismatch {
			return err
		}
		e.out = e.out[:start]
		if m.isInside() && (closest == nil || len(m.path) > len(closest.path)) {
			closest = m
		}
	}
	if object, _ := value.(jsonvalue.Object); len(object) == 1 {
		if at := n.branchNamed(object[0].Name); at >= 0 {
			return within(object[0].Name, e.branch(n, at, object[0].Value))
		}
	}
	if closest != nil {
		return closest
	}
	return wrongType(n, value)
}

func (e *encoder) branch(n *node, at int, value any) error {
	e.long(int64(at))
	return e.value(n.branches[at], value)
}

// branchNamed takes a full name, or else a short one. It returns -1 if there is none.
func (n *node) branchNamed(name string) int {
	if at := slices.IndexFunc(n.branches, func(b *node) bool { return b.label() == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(n.branches, func(b *node) bool { return shortName(b.label()) == name })
}
