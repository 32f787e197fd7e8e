package compose

import (
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/quoted"
	"example.com/mq/internal/text/yamldoc"
)

func mayHaveConfigs(text string) bool {
	return yamldoc.HasTopKey(text, "configs") && quoted.MayBeIn(text)
}

// readConfigs reads the files whose content is written in the Compose file.
func (p *project) readConfigs(root yamldoc.Node, options reader.Options) (documents []*model.Document) {
	for _, config := range root.Get("configs").Pairs() {
		if content := config.Get("content"); quoted.MayBeIn(content.Text()) {
			documents = append(documents, quoted.Read(p.interpolate(p.host.Scalar(content)), options)...)
		}
	}
	return documents
}
