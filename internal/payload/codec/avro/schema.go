// Package avro converts between Avro's binary encoding and JSON.
//
// twmb/avro is not used. It decodes into Go maps, which lose the order of fields, and
// its parser of schemas alone adds a megabyte that every command would pay for as it starts.
package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/text/textfile"
)

// A kind is the name of a type in the specification.
type kind string

const (
	kindNull    kind = "null"
	kindBoolean kind = "boolean"
	kindInt     kind = "int"
	kindLong    kind = "long"
	kindFloat   kind = "float"
	kindDouble  kind = "double"
	kindBytes   kind = "bytes"
	kindString  kind = "string"
	kindRecord  kind = "record"
	kindEnum    kind = "enum"
	kindFixed   kind = "fixed"
	kindArray   kind = "array"
	kindMap     kind = "map"
	kindUnion   kind = "union"
)

// A node is one type. Those of a recursive schema form a cycle.
type node struct {
	kind kind
	// name is the full name of a record, an enum or a fixed.
	name     string
	fields   []field
	symbols  []string
	position map[string]int // of each field or symbol
	size     int            // of a fixed
	element  *node          // of an array or a map
	branches []*node
	// preferred has the indexes of the branches, in the order in which a value tries them.
	preferred []int
	logical   logicalType // nil unless it is one that mq knows
}

type field struct {
	name         string
	node         *node
	defaultValue any
	hasDefault   bool
}

// label is what stands for the type in a union.
func (n *node) label() string {
	if n.name != "" {
		return n.name
	}
	return string(n.kind)
}

func shortName(fullName string) string { return fullName[strings.LastIndexByte(fullName, '.')+1:] }

// A Schema is one type of an .avsc file. It is safe for concurrent use.
type Schema struct {
	root        *node
	fingerprint uint64
}

// ReadSchema reads a file. The type is the one with typeName, or else the outermost.
func ReadSchema(path, typeName string) (*Schema, error) {
	file, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema: %w", err)
	}
	err = json.Unmarshal([]byte(file.Text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, file.PlaceOf(max(int(syntax.Offset)-1, 0)).Errorf("an Avro schema is JSON, and this is not: %w", err)
	}
	root, named, err := parseSchema([]byte(file.Text))
	if err == nil {
		root, err = choose(root, named, typeName)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &Schema{root: root, fingerprint: fingerprint(root)}, nil
}

func parseSchema(text []byte) (root *node, named map[string]*node, err error) {
	value, err := jsonvalue.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	p := parser{named: map[string]*node{}}
	root, err = p.parse(value, "")
	return root, p.named, err
}

func choose(root *node, named map[string]*node, typeName string) (*node, error) {
	names := slices.Sorted(maps.Keys(named))
	list := strings.Join(names, ", ")
	// An array of definitions is how one file holds several types, but it is also a union of them.
	isList := root.kind == kindUnion && !slices.ContainsFunc(root.branches, func(n *node) bool { return n.name == "" })
	switch {
	case typeName == "" && isList:
		return nil, fmt.Errorf("it is a list of types; choose one with --schema-type: %.500s, or union for a union of them", list)
	case named[typeName] != nil:
		return named[typeName], nil
	case typeName == "" || typeName == root.label():
		return root, nil
	case len(names) == 0:
		return nil, errors.New("it has no named types; leave out --schema-type")
	}
	found := slices.DeleteFunc(names, func(name string) bool { return shortName(name) != typeName })
	switch len(found) {
	case 0:
		return nil, fmt.Errorf("it has no type %q; there are %.500s", typeName, list)
	case 1:
		return named[found[0]], nil
	}
	return nil, fmt.Errorf("several types are called %q; give a full name: %.500s", typeName, strings.Join(found, ", "))
}
