// Package list reads a list of filters, one on each line, as the subscriptions of one client.
package list

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.topics.
var Reader = &reader.Reader{
	Name:      "list",
	Doc:       "lists (*.topics, or - for standard input)",
	MatchName: func(name reader.Name) bool { return name.HasExtension(".topics") },
	Read:      read,
	MustParse: true,
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	client := &model.Client{}
	for i, line := range file.Lines() {
		// A comment needs its space, since # alone is a filter.
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "# ") {
			continue
		}
		value := textfile.Value{Text: line, Place: textfile.Place{File: file, Line: i + 1}}
		use := &model.Use{Subject: model.Subject{Value: value}, Role: model.Subscribe, QoS: model.UnknownQoS}
		client.Uses = append(client.Uses, use)
	}
	return []*model.Document{{Clients: []*model.Client{client}}}, nil
}
