package kubernetes

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/quoted"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

func hasConfiguration(c *reader.Candidate) bool {
	if !c.Name.HasExtension(".yaml", ".yml") {
		return false
	}
	text := c.Start(textfile.MaxSize)
	return strings.Contains(text, "kind: ConfigMap") && quoted.MayBeIn(text)
}

// readConfigMaps returns a document for each file in a ConfigMap that is of a known kind, or is skipped for its topics.
func readConfigMaps(file *textfile.File, manifests []yamldoc.Node, options reader.Options) (documents []*model.Document) {
	speaksOfMQTT := mentions(file.Text, "mqtt")
	for _, manifest := range manifests {
		if manifest.Get("kind").Text() != "ConfigMap" {
			continue
		}
		for name, content := range manifest.Get("data").Pairs() {
			found := quoted.Read(content.Excerpt(), options)
			if found == nil && speaksOfMQTT && mentions(name.Text()+content.Text(), "topic") {
				err := name.Place().Errorf("%.60q speaks of topics, but is of no kind that mq reads", name.Text())
				found = []*model.Document{{Skipped: []error{err}}}
			}
			documents = append(documents, found...)
		}
	}
	return documents
}

func mentions(text, word string) bool { return strings.Contains(strings.ToLower(text), word) }
