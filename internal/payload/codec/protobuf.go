package codec

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/payload/codec/protobuf"
	"example.com/mq/internal/payload/codec/protobuf/schema"
)

var protobufFormat = format{
	name: "protobuf",
	contentTypes: []string{
		"application/x-protobuf", "application/protobuf", "application/vnd.google.protobuf",
		"application/x-google-protobuf", "application/proto", "+protobuf", "+proto",
	},
	readsSchema: isProtobufSchema,
	open:        openProtobuf,
}

// isProtobufSchema knows the name of a .proto, and the many that people give to descriptor sets.
func isProtobufSchema(path string) bool {
	return slices.Contains([]string{
		".proto", ".binpb", ".pb", ".bin", ".desc", ".descriptor", ".dsc", ".fds", ".protoset", ".protobin",
	}, strings.ToLower(filepath.Ext(path)))
}

func openProtobuf(s Schema) (converter, error) {
	if s.Path == "" {
		return converter{decode: ignoringTopic(protobuf.DecodeRaw)}, nil
	}
	types, err := schema.Load(s.Path, s.ImportPaths)
	if err != nil {
		return converter{}, err
	}
	c, err := protobuf.New(types, s.Type)
	if err != nil {
		return converter{}, err
	}
	return converter{decode: ignoringTopic(c.Decode), encode: ignoringTopic(c.Encode)}, nil
}
