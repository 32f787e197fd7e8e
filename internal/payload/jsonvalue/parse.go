package jsonvalue

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// An Object has its members in the order of the text, and may have a name twice.
type Object []Member

// A Member is one name of an [Object], with its value.
type Member struct {
	Name  string
	Value any
}

// Get returns the value of the last member that has the name.
func (o Object) Get(name string) (value any, found bool) {
	for _, member := range o {
		if member.Name == name {
			value, found = member.Value, true
		}
	}
	return value, found
}

// Describe names a value of [Parse] for an error, with at most so many characters of a string or a number.
func Describe(value any, most int) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		return fmt.Sprintf("%.*q", most, value)
	case []any:
		return "an array"
	case Object:
		return "an object"
	}
	return fmt.Sprintf("%.*s", most, fmt.Sprint(value))
}

// Parse reads one JSON value, as nil, a bool, a [json.Number], a string, a []any or an [Object].
func Parse(text []byte) (any, error) { return parse(text, (*parser).orderedObject) }

// ParseMaps is [Parse] with a map[string]any for each object.
func ParseMaps(text []byte) (any, error) { return parse(text, (*parser).mapObject) }

// ParseFields is [ParseMaps], but if the value is an object, it has only the named members. The others are still checked.
func ParseFields(text []byte, names []string) (any, error) {
	return parse(text, func(p *parser) (any, error) {
		if p.tokens.StackDepth() > 1 {
			return p.mapObject()
		}
		return p.partOfObject(names)
	})
}

// Compact returns one JSON value without its white space, and otherwise as it was written.
func Compact(text []byte) ([]byte, error) {
	_, err := parse(text, nil)
	if err != nil {
		return nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, trimBOM(text))
	return compact.Bytes(), err
}

// trimBOM is for the publishers and editors, mostly on Windows, that put a byte order mark first.
func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\uFEFF")) }

type parser struct {
	input  bytes.Buffer // the decoder reads from a Buffer without a copy
	tokens jsontext.Decoder
	// object reads the members of an object that has been opened.
	object func(*parser) (any, error)
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

// parse reads a whole text. Without a way to read objects, it only checks it.
func parse(text []byte, object func(*parser) (any, error)) (any, error) {
	if len(text) > MaxSize {
		return nil, ErrTooLarge
	}
	p := parsers.Get().(*parser)
	defer parsers.Put(p)
	p.object = object
	p.input = *bytes.NewBuffer(trimBOM(text))
	p.tokens.Reset(&p.input, jsontext.AllowDuplicateNames(true))

	read := (*parser).value
	if object == nil {
		read = (*parser).skip
	}
	value, err := read(p)
	if err != nil {
		return nil, explain(err)
	}
	if rest := bytes.TrimLeft(p.tokens.UnreadBuffer(), " \t\r\n"); len(rest) > 0 {
		return nil, fmt.Errorf("it is not one JSON value: more follows byte %d", p.tokens.InputOffset())
	}
	return value, nil
}

func explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it is not JSON: it ends too soon")
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it is not JSON: it is empty")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("it is not JSON: byte %d: %w", syntax.ByteOffset+1, syntax.Err)
	}
	return err
}

func (p *parser) token() (jsontext.Token, error) {
	token, err := p.tokens.ReadToken()
	if err == nil && p.tokens.StackDepth() > MaxDepth {
		err = ErrTooDeep
	}
	return token, err
}

// skip checks the next value, and makes nothing of it.
func (p *parser) skip() (any, error) {
	depth := p.tokens.StackDepth()
	for {
		_, err := p.token()
		if err != nil || p.tokens.StackDepth() == depth {
			return nil, err
		}
	}
}

func (p *parser) value() (any, error) {
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return p.object(p)
	case '[':
		return p.array()
	case '"':
		return token.String(), nil
	case '0':
		return json.Number(token.String()), nil
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func (p *parser) array() (any, error) {
	values := []any{}
	for p.tokens.PeekKind() != ']' {
		value, err := p.value()
		if err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	_, err := p.token()
	return values, err
}

func (p *parser) orderedObject() (any, error) {
	object := Object{}
	err := p.members(func(name string, value any) { object = append(object, Member{name, value}) })
	return object, err
}

func (p *parser) mapObject() (any, error) {
	object := map[string]any{}
	err := p.members(func(name string, value any) { object[name] = value })
	return object, err
}

func (p *parser) partOfObject(names []string) (any, error) {
	object := map[string]any{}
	for {
		token, err := p.token()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		if at := slices.Index(names, token.String()); at >= 0 {
			object[names[at]], err = p.value()
		} else {
			_, err = p.skip()
		}
		if err != nil {
			return nil, err
		}
	}
}

func (p *parser) members(add func(name string, value any)) error {
	for {
		token, err := p.token()
		if err != nil || token.Kind() == '}' {
			return err
		}
		name := token.String() // the next read voids the token
		value, err := p.value()
		if err != nil {
			return err
		}
		add(name, value)
	}
}
