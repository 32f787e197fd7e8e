// Package esphome reads the YAML of ESPHome devices, with the packages that they include.
//
// detect.go tells its files from others, files.go gathers the files of a device, substitute.go
// fills in their substitutions, and topics.go and lambda.go find the topics. Only topics
// that are written are reported, and not those that ESPHome makes from a component's name.
package esphome

import (
	"fmt"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

const typeName = "esphome"

// Reader reads the YAML files of ESPHome that may lead to a topic.
var Reader = &reader.Reader{
	Name:         typeName,
	Doc:          "ESPHome's YAML",
	MatchContent: matches,
	Read:         read,
}

// A device gathers the uses of one file and of those that it includes. The file may itself be only a package.
type device struct {
	tree     *reader.Tree
	file     *textfile.File
	document *model.Document
	budget   int // how many more nodes may be visited

	substitutions map[string]variable
	// unread says which includes could not be followed. That matters only if one of the files speaks of MQTT.
	unread   []error
	usesMQTT bool
	// hasCore is set when one of the files has the key esphome, as every whole device does.
	hasCore bool
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	roots, err := yamldoc.Parse(file)
	if err != nil {
		return nil, err
	}
	document := &model.Document{}
	readInto(document, file, roots, options.Tree)
	return []*model.Document{document}, nil
}

// ReadExample reads YAML that a page shows. It returns nil if that is not ESPHome's.
func ReadExample(code textfile.Excerpt, options reader.Options) *model.Document {
	if !mayLeadToTopics(code.Text) || !isESPHome(code.Text) {
		return nil
	}
	return smarthome.ReadExample(code, func(document *model.Document, roots []yamldoc.Node) {
		readInto(document, code.File, roots, options.Tree)
	})
}

func readInto(document *model.Document, file *textfile.File, roots []yamldoc.Node, tree *reader.Tree) {
	d := &device{tree: tree, file: file, document: document, budget: smarthome.MostNodes}
	for _, root := range roots {
		d.substitutions = map[string]variable{}
		d.gatherSubstitutions(root, nil)
		d.walk(root, "", nil)
	}
	if !document.Example && (d.usesMQTT || mentionsMQTT(file.Text)) {
		document.Skipped = append(document.Skipped, d.unread...)
	}
	if d.budget < 0 {
		err := fmt.Errorf("%s: its includes and substitutions expand past the limit of %d nodes", file.Path, smarthome.MostNodes)
		document.Skipped = append(document.Skipped, err)
	}
}
