package codec

import "example.com/mq/internal/payload/codec/sparkplug"

// Sparkplug has no media type of its own. Its topics announce it.
var sparkplugFormat = format{
	name:      "sparkplug",
	ownsTopic: sparkplug.OwnsTopic,
	open: func(Schema) (converter, error) {
		return converter{decode: new(sparkplug.Decoder).Decode, encode: sparkplug.Encode}, nil
	},
}
