package smarthome

import (
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// ReadExample parses YAML that a page shows, and has read fill a document from it.
func ReadExample(code textfile.Excerpt, read func(*model.Document, []yamldoc.Node)) *model.Document {
	document := &model.Document{Example: true}
	roots, err := yamldoc.ParseExcerpt(code)
	if err != nil {
		document.Skipped = append(document.Skipped, err)
	}
	read(document, roots)
	for _, client := range document.Clients {
		for _, u := range client.Uses {
			u.Text = WithoutPlaceholders(u.Text)
		}
	}
	return document
}

// WithoutPlaceholders makes unknown what people are to replace, as in <device>, [device] or {device}.
func WithoutPlaceholders(topic string) string {
	topic = ReplaceBetween(topic, "<", ">", model.NamedUnknown)
	topic = ReplaceBetween(topic, "[", "]", model.NamedUnknown)
	topic = ReplaceBetween(topic, "${", "}", model.NamedUnknown)
	return ReplaceBetween(topic, "{", "}", model.NamedUnknown)
}
