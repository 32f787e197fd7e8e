package schema

import (
	"cmp"
	"fmt"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// These bound a schema with all that it imports. Each file is also within [textfile.MaxSize].
const (
	maxFiles       = 1000
	maxImports     = 20_000
	maxTotalSize   = 64 << 20
	maxDefinitions = 200_000
	// maxNesting is for messages in messages, as in protoc, and for the parts of a package's name.
	maxNesting    = 32
	maxNameLength = 512
)

func overLimit(limit int, of string) error {
	return fmt.Errorf("the schema has more than %d %s, which is mq's limit", limit, of)
}

// A budget counts the messages, fields, enums and values of a schema.
type budget struct{ definitions int }

func (b *budget) spend() error {
	b.definitions++
	if b.definitions > maxDefinitions {
		return overLimit(maxDefinitions, "definitions")
	}
	return nil
}

// A file is what one .proto declares, whether it came as text or in a descriptor set.
type file struct {
	// path is the name in the set, for a file that has no text.
	path        string
	text        *textfile.File
	packageName string
	imports     []*dependency
	features    features
	isBuiltIn   bool
	body
}

// errorf starts an error with the place of a byte of the text.
func (f *file) errorf(offset int, format string, args ...any) error {
	if f.text == nil {
		return fmt.Errorf("%.200q in the descriptor set: %w", f.path, fmt.Errorf(format, args...))
	}
	return f.text.PlaceOf(offset).Errorf(format, args...)
}

type dependency struct {
	name     string
	isPublic bool
	// file is nil if it was not found.
	file *file
}

// A body is what both a file and a message can hold.
type body struct {
	messages   []*Message
	enums      []*Enum
	extensions []*Field
}

// A declaration is what a message, a field and an enum have in common.
type declaration struct {
	name string
	// offset is where it is in the file's text.
	offset   int
	features features
}

// features says how an edition encodes, by the numbers of google.protobuf.FeatureSet. Zero
// inherits from the file. The labels and options of proto2 and proto3 are kept in this form too.
type features [messageEncoding + 1]uint8

const (
	fieldPresence, explicit, implicit, legacyRequired = 1, 1, 2, 3
	enumType, open, closed                            = 2, 1, 2
	repeatedEncoding, packed, expanded                = 3, 1, 2
	messageEncoding, lengthPrefixed, delimited        = 5, 1, 2
)

func (f features) or(inherited features) features {
	for i := range f {
		f[i] = cmp.Or(f[i], inherited[i])
	}
	return f
}

// defaultFeatures returns those of a syntax or an edition.
func defaultFeatures(syntax string) (features, error) {
	switch syntax {
	case "proto2":
		return features{fieldPresence: explicit, enumType: closed, repeatedEncoding: expanded}, nil
	case "proto3":
		return features{fieldPresence: implicit, enumType: open, repeatedEncoding: packed}, nil
	case "2023", "2024":
		return features{fieldPresence: explicit, enumType: open, repeatedEncoding: packed}, nil
	}
	return features{}, fmt.Errorf("mq reads proto2, proto3 and the editions 2023 and 2024, not %.60q", syntax)
}

// CamelCase drops each underscore and capitalises what follows it, which makes a field's name its JSON name.
func CamelCase(name string) string {
	parts := strings.Split(name, "_")
	for i := 1; i < len(parts); i++ {
		if part := parts[i]; part != "" {
			parts[i] = strings.ToUpper(part[:1]) + part[1:]
		}
	}
	return strings.Join(parts, "")
}
