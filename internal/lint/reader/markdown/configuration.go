package markdown

import (
	"github.com/yuin/goldmark/v2/ast"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/quoted"
	"example.com/mq/internal/text/textfile"
)

// readConfigurations returns a document for each block below a node that is some program's configuration.
func readConfigurations(node ast.Node, file *textfile.File, options reader.Options) (documents []*model.Document) {
	for child := range node.Children() {
		documents = append(documents, readConfigurations(child, file, options)...)
	}
	code, isCode := node.(*ast.CodeBlock)
	if !isCode {
		return documents
	}
	segments := code.Value.Segments()
	if len(segments) == 0 || !quoted.MayBeIn(file.Text[segments[0].Start:segments[len(segments)-1].Stop]) {
		return nil
	}
	var b textfile.ExcerptBuilder
	for _, segment := range segments {
		b.Copy(file.Whole().Slice(segment.Start, segment.Stop))
	}
	return quoted.ReadExample(b.Excerpt(), options)
}
