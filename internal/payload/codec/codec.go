// Package codec is --decode and --encode: it turns payloads into JSON, and JSON into payloads.
//
// This package chooses a format, and deals with gzip around it. Each format has a file
// here that describes it, and a package below this one that does its work.
package codec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/text/words"
)

// formats lists them in the order of the help.
var formats = []*format{
	&jsonFormat,
	&cborFormat,
	&msgpackFormat,
	&sparkplugFormat,
	&protobufFormat,
	&avroFormat,
}

// A format is one way to write a payload.
type format struct {
	name string
	// contentTypes are its media types, in lower case. --encode sends the first. One that
	// starts with + is a suffix, as in application/senml+cbor.
	contentTypes []string
	// ownsTopic and hasMagic, if set, tell auto of a message that cannot be in another format.
	ownsTopic func(topic string) bool
	hasMagic  func(payload []byte) bool
	// readsSchema is nil for a format that takes none. Under auto, it says whose a file is.
	readsSchema func(path string) bool
	// mayLookLikeGzip is set if a payload of this format can start with gzip's magic bytes.
	mayLookLikeGzip bool
	// open reads the schema, if there is one. Without one it must not fail.
	open func(Schema) (converter, error)
}

// A converter does the work of one format. It must be safe for concurrent use. Its errors
// speak of the payload as "it", and its caller names the topic and the format.
type converter struct {
	// decode returns one compact JSON value, within the limits of package jsonvalue.
	decode func(topic string, payload []byte) ([]byte, error)
	// encode takes text that has not been checked. It is nil if a schema is missing.
	encode func(topic string, text []byte) ([]byte, error)
}

// A Schema is the file of --schema, and the name of --schema-type. Either may be empty.
type Schema struct {
	Path, Type string
	// ImportPaths are further folders in which to look for what a .proto imports.
	ImportPaths []string
}

// A Choice is the value of --decode or --encode. The zero value is none.
type Choice struct {
	format *format
	auto   bool
	gzip   bool
}

const autoName, gzipName = "auto", "gzip"

// Names returns the words that [ParseChoice] takes.
func Names() []string {
	names := []string{autoName}
	for _, f := range formats {
		names = append(names, f.name)
	}
	return append(names, gzipName)
}

// ParseChoice reads the name of a format, alone or with gzip on either side of a +.
func ParseChoice(text string) (Choice, error) {
	var c Choice
	for name := range strings.SplitSeq(strings.ToLower(text), "+") {
		at := slices.IndexFunc(formats, func(f *format) bool { return f.name == name })
		switch {
		case name == gzipName && !c.gzip:
			c.gzip = true
		case c.auto || c.format != nil:
			return Choice{}, errors.New("only gzip goes around another format, as in json+gzip")
		case name == autoName:
			c.auto = true
		case at >= 0:
			c.format = formats[at]
		default:
			return Choice{}, fmt.Errorf("choose %s", words.Or(Names()))
		}
	}
	return c, nil
}

func (c Choice) String() string {
	var names []string
	if c.auto {
		names = append(names, autoName)
	}
	if c.format != nil {
		names = append(names, c.format.name)
	}
	if c.gzip {
		names = append(names, gzipName)
	}
	return strings.Join(names, "+")
}

// TakesSchema reports whether --schema can mean anything to this choice.
func (c Choice) TakesSchema() bool { return c.auto || c.format != nil && c.format.readsSchema != nil }

// open returns a converter for each format that the choice allows.
func (c Choice) open(schema Schema) (map[*format]converter, error) {
	converters := map[*format]converter{}
	schemaIsUsed := false
	for _, f := range formats {
		if !c.auto && f != c.format {
			continue
		}
		var own Schema
		if schema.Path != "" && f.readsSchema != nil && (!c.auto || !schemaIsUsed && f.readsSchema(schema.Path)) {
			own, schemaIsUsed = schema, true
		}
		opened, err := f.open(own)
		if err != nil {
			return nil, err
		}
		converters[f] = opened
	}
	if c.auto && schema.Path != "" && !schemaIsUsed {
		return nil, fmt.Errorf("the name of %s does not say what kind of schema it is; name the format in place of auto", schema.Path)
	}
	return converters, nil
}
