package codec

import "example.com/mq/internal/payload/jsonvalue"

var jsonFormat = format{
	name:         "json",
	contentTypes: []string{"application/json", "text/json", "+json"},
	open: func(Schema) (converter, error) {
		return converter{decode: ignoringTopic(jsonvalue.Compact), encode: ignoringTopic(jsonvalue.Compact)}, nil
	},
}

// ignoringTopic adapts a function for a format in which a payload stands alone.
func ignoringTopic(convert func([]byte) ([]byte, error)) func(string, []byte) ([]byte, error) {
	return func(_ string, data []byte) ([]byte, error) { return convert(data) }
}
