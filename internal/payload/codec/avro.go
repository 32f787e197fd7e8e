package codec

import (
	"errors"
	"path/filepath"
	"strings"

	"example.com/mq/internal/payload/codec/avro"
)

var avroFormat = format{
	name:         "avro",
	contentTypes: []string{"application/avro", "avro/binary", "application/x-avro", "application/vnd.apache.avro+binary", "+avro"},
	hasMagic:     avro.IsContainer,
	readsSchema: func(path string) bool {
		extension := strings.ToLower(filepath.Ext(path))
		return extension == ".avsc" || extension == ".json"
	},
	mayLookLikeGzip: true,
	open:            openAvro,
}

func openAvro(schema Schema) (converter, error) {
	if schema.Path == "" {
		return converter{decode: ignoringTopic(avro.DecodeContainer)}, nil
	}
	if len(schema.ImportPaths) > 0 {
		return converter{}, errors.New("--schema-path is for the imports of a .proto; an Avro schema must have all its types in one file")
	}
	s, err := avro.ReadSchema(schema.Path, schema.Type)
	if err != nil {
		return converter{}, err
	}
	return converter{decode: ignoringTopic(s.Decode), encode: ignoringTopic(s.Encode)}, nil
}
