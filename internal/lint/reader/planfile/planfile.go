// Package planfile reads a plan, with the ACL that it names. The format is package plan's.
package planfile

import (
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Reader reads mq.yaml and *.mq.yaml.
var Reader = &reader.Reader{
	Name:      "plan",
	Doc:       "plans (mq.yaml)",
	MatchName: matchName,
	Read:      read,
	MustParse: true,
}

func matchName(name reader.Name) bool {
	dotted := "." + string(name)
	return strings.HasSuffix(dotted, ".mq.yaml") || strings.HasSuffix(dotted, ".mq.yml")
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	p, err := plan.Parse(file)
	if err != nil {
		return nil, err
	}
	document := &model.Document{Scope: model.System, Like: p.Like, HasACL: p.ACL.Text != ""}
	for _, c := range p.Clients {
		document.Clients = append(document.Clients, clientOf(c))
	}
	if document.HasACL {
		list, err := readACL(p.ACL)
		if err != nil {
			// The topics are still judged, but the expectations are not tested.
			return []*model.Document{document}, err
		}
		document.ACL = list
	}
	document.Plan = p
	return []*model.Document{document}, nil
}

func clientOf(c plan.Client) *model.Client {
	client := &model.Client{Name: c.Name, User: c.User}
	for _, entry := range c.Subscribes {
		client.Uses = append(client.Uses, useOf(entry, model.Subscribe))
	}
	for _, entry := range c.Publishes {
		client.Uses = append(client.Uses, useOf(entry, model.Publish))
	}
	return client
}

func useOf(entry plan.Entry, role model.Role) *model.Use {
	return &model.Use{
		Subject:  model.Subject{Value: entry.Value},
		Role:     role,
		Template: true,
		QoS:      entry.QoS,
		Retain:   entry.Retain,
		NoLocal:  entry.NoLocal,
	}
}

func readACL(path textfile.Value) (*acl.List, error) {
	file, err := textfile.Read(path.Text)
	if err != nil {
		return nil, path.Errorf("%w", err)
	}
	return acl.Parse(file)
}
