package codec

import "example.com/mq/internal/payload/codec/msgpack"

var msgpackFormat = format{
	name:         "msgpack",
	contentTypes: []string{"application/vnd.msgpack", "application/msgpack", "application/x-msgpack", "+msgpack"},
	open: func(Schema) (converter, error) {
		return converter{decode: ignoringTopic(msgpack.Decode), encode: ignoringTopic(msgpack.Encode)}, nil
	},
}
