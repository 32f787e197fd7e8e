package codec

import (
	"bytes"

	"example.com/mq/internal/payload/codec/cbor"
)

var cborFormat = format{
	name:         "cbor",
	contentTypes: []string{"application/cbor", "+cbor"},
	hasMagic:     func(payload []byte) bool { return bytes.HasPrefix(payload, []byte(cbor.Magic)) },
	open: func(Schema) (converter, error) {
		return converter{decode: ignoringTopic(cbor.Decode), encode: ignoringTopic(cbor.Encode)}, nil
	},
}
