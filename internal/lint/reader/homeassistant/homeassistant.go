// Package homeassistant reads the YAML of a Home Assistant configuration. A configuration
// may be split at any key, so a mapping is known by its own keys wherever that is possible.
//
// detect.go tells its files from those of other programs, walk.go goes through a file and its
// includes, entity.go and automation.go find the topics, value.go, jinja.go and expression.go
// work out their text, and command.go hands commands to the reader of shell scripts.
package homeassistant

import (
	"fmt"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

const typeName = "homeassistant"

// Reader reads the YAML files that have Home Assistant's entities, triggers or actions for MQTT.
var Reader = &reader.Reader{
	Name:         typeName,
	Doc:          "Home Assistant's YAML",
	MatchContent: matches,
	Read:         read,
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	roots, err := yamldoc.Parse(file)
	if err != nil {
		return nil, err
	}
	document := &model.Document{}
	readInto(document, file, roots, options)
	return []*model.Document{document}, nil
}

// ReadExample reads YAML that a page shows. It returns nil if that is not Home Assistant's.
func ReadExample(code textfile.Excerpt, options reader.Options) *model.Document {
	if !isHomeAssistant(code.Text) {
		return nil
	}
	return smarthome.ReadExample(code, func(document *model.Document, roots []yamldoc.Node) { readInto(document, code.File, roots, options) })
}

func readInto(document *model.Document, file *textfile.File, roots []yamldoc.Node, options reader.Options) {
	c := &configuration{options: options, file: file, document: document, budget: smarthome.MostNodes}
	for _, root := range roots {
		c.walk(root, position{inputs: defaultInputs(root)})
	}
	if c.budget < 0 {
		c.skip(fmt.Errorf("%s: its includes and variables expand past the limit of %d nodes", file.Path, smarthome.MostNodes))
	}
}
