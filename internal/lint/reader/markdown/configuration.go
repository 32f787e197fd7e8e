package markdown

import (
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/esphome"
	"example.com/mq/internal/lint/reader/homeassistant"
	"example.com/mq/internal/text/textfile"
)

func mayShowConfiguration(text string) bool {
	return strings.Contains(text, "topic:") || strings.Contains(text, "topic_template:")
}

// readConfigurations returns a document for each block below a node that is the YAML of ESPHome or of Home Assistant.
func readConfigurations(node ast.Node, file *textfile.File, options reader.Options) (documents []*model.Document) {
	for child := range node.Children() {
		documents = append(documents, readConfigurations(child, file, options)...)
	}
	code, isCode := node.(*ast.CodeBlock)
	if !isCode {
		return documents
	}
	segments := code.Value.Segments()
	if len(segments) == 0 || !mayShowConfiguration(file.Text[segments[0].Start:segments[len(segments)-1].Stop]) {
		return nil
	}
	var b textfile.ExcerptBuilder
	for _, segment := range segments {
		b.Copy(file.Whole().Slice(segment.Start, segment.Stop))
	}
	document := esphome.ReadExample(b.Excerpt(), options)
	if document == nil {
		document = homeassistant.ReadExample(b.Excerpt(), options)
	}
	if document == nil {
		return nil
	}
	return []*model.Document{document}
}
