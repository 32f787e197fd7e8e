package avro

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/payload/jsonvalue"
)

// maxName keeps the work linear, since a namespace is copied for each name that is looked up in it.
const maxName = 1024

// A definition is a JSON object in a schema. A default inside it is kept as the encoder takes it.
type definition map[string]any

func definitionOf(value any) definition {
	object, _ := value.(jsonvalue.Object)
	d := definition{}
	for _, member := range object {
		d[member.Name] = member.Value
	}
	return d
}

// A parser turns the JSON of a schema into nodes.
type parser struct{ named map[string]*node }

func (p *parser) parse(value any, namespace string) (*node, error) {
	switch value := value.(type) {
	case string:
		return p.lookUp(value, namespace)
	case []any:
		return p.union(value, namespace)
	case jsonvalue.Object:
		return p.define(definitionOf(value), namespace)
	case nil:
		return nil, errors.New(`a type is missing; that of null is written "null", in quotes`)
	}
	return nil, fmt.Errorf("%s is not a type", jsonvalue.Describe(value, mostShown))
}

func (p *parser) lookUp(name, namespace string) (*node, error) {
	if isPrimitive(name) {
		return &node{kind: kind(name)}, nil
	}
	// Java also finds a name that has no namespace, and schemas rely on that.
	if n := cmp.Or(p.named[qualify(name, namespace)], p.named[name]); n != nil {
		return n, nil
	}
	return nil, fmt.Errorf("the type %.100q is not one of Avro's, and is not defined before it is used", name)
}

func isPrimitive(name string) bool {
	return slices.Contains([]kind{kindNull, kindBoolean, kindInt, kindLong, kindFloat, kindDouble, kindBytes, kindString}, kind(name))
}

func qualify(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return name
	}
	return namespace + "." + name
}

func (p *parser) define(d definition, namespace string) (n *node, err error) {
	name, isName := d["type"].(string)
	if !isName {
		return nil, errors.New(`it is not an Avro type: an object needs a "type" that is a string, such as "record"`)
	}
	n = &node{kind: kind(name)}
	switch n.kind {
	case kindRecord, "error", kindEnum, kindFixed:
		err = p.defineNamed(n, d, namespace)
	case kindArray:
		n.element, err = p.member(d, "items", namespace)
	case kindMap:
		n.element, err = p.member(d, "values", namespace)
	default:
		if !isPrimitive(name) {
			return p.lookUp(name, namespace)
		}
	}
	n.logical = logicalTypeOf(n, d)
	return n, err
}

func (p *parser) member(d definition, name, namespace string) (*node, error) {
	value, found := d[name]
	if !found {
		return nil, fmt.Errorf("%q is missing", name)
	}
	return p.parse(value, namespace)
}

func (p *parser) defineNamed(n *node, d definition, namespace string) (err error) {
	name, _ := d["name"].(string)
	if own, found := d["namespace"].(string); found {
		namespace = own
	}
	n.name = strings.TrimPrefix(qualify(name, namespace), ".")
	switch {
	case name == "":
		return fmt.Errorf(`each %s needs a "name"`, n.kind)
	case len(n.name) > maxName:
		return fmt.Errorf("a name has more than %d bytes, which is mq's limit", maxName)
	case p.named[n.name] != nil || isPrimitive(name):
		return fmt.Errorf("the type %s is defined already; use only its name here", n.name)
	}
	p.named[n.name] = n
	n.position = map[string]int{}
	switch n.kind {
	case kindEnum:
		err = n.readSymbols(d)
	case kindFixed:
		n.size = integerIn(d, "size", -1)
		if n.size < 0 {
			err = errors.New(`it needs a "size" in bytes`)
		}
	default:
		n.kind = kindRecord
		err = p.readFields(n, d)
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", n.kind, n.name, err)
	}
	return nil
}

// integerIn returns -1 for a member that is not a whole number.
func integerIn(d definition, name string, ifMissing int) int {
	value, found := d[name]
	if !found {
		return ifMissing
	}
	number, _ := value.(json.Number)
	n, err := strconv.ParseInt(string(number), 10, 32)
	if err != nil {
		return -1
	}
	return int(n)
}

func (n *node) addName(name string) error {
	if _, found := n.position[name]; found {
		return fmt.Errorf("it has %.100q twice", name)
	}
	n.position[name] = len(n.position)
	return nil
}

func (n *node) readSymbols(d definition) error {
	symbols, found := d["symbols"].([]any)
	if !found {
		return errors.New(`it needs an array of "symbols"`)
	}
	for _, value := range symbols {
		symbol, isText := value.(string)
		if !isText {
			return fmt.Errorf("a symbol must be a string, and is %s", jsonvalue.Describe(value, mostShown))
		}
		if err := n.addName(symbol); err != nil {
			return err
		}
		n.symbols = append(n.symbols, symbol)
	}
	return nil
}

func (p *parser) readFields(n *node, d definition) (err error) {
	fields, found := d["fields"].([]any)
	if !found {
		return errors.New(`it needs an array of "fields"`)
	}
	namespace := n.name[:max(strings.LastIndexByte(n.name, '.'), 0)]
	for i, value := range fields {
		d := definitionOf(value)
		var f field
		f.name, _ = d["name"].(string)
		if f.name == "" {
			return fmt.Errorf(`field %d needs a "name"`, i+1)
		}
		if err := n.addName(f.name); err != nil {
			return err
		}
		f.node, err = p.member(d, "type", namespace)
		if err != nil {
			return fmt.Errorf("field %.100q: %w", f.name, err)
		}
		f.defaultValue, f.hasDefault = d["default"]
		n.fields = append(n.fields, f)
	}
	return nil
}

func (p *parser) union(values []any, namespace string) (*node, error) {
	n := &node{kind: kindUnion}
	for i, value := range values {
		branch, err := p.parse(value, namespace)
		if err != nil {
			return nil, err
		}
		if branch.kind == kindUnion {
			return nil, errors.New("a union cannot be directly inside a union")
		}
		n.branches = append(n.branches, branch)
		n.preferred = append(n.preferred, i)
	}
	slices.SortStableFunc(n.preferred, func(a, b int) int { return n.branches[a].rank() - n.branches[b].rank() })
	return n, nil
}
