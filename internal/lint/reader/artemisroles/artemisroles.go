// Package artemisroles reads the YAML variables that a deployment of ActiveMQ Artemis
// is made from: artemis_roles, and the defaults under artemis_addresses.
package artemisroles

import (
	"strings"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

const rolesKey = "artemis_roles"

// Reader reads YAML and JSON files that have the key artemis_roles.
var Reader = &reader.Reader{
	Name:         "artemis",
	Doc:          rolesKey,
	MatchContent: func(c *reader.Candidate) bool { return c.MentionsKey(rolesKey) },
	Read:         read,
	MustParse:    true,
}

// read returns one document for the whole file, since all its roles go to one broker.
func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	roots, err := reader.ParseYAML(file, rolesKey)
	if err != nil {
		return nil, err
	}
	config, err := readConfig(roots)
	return []*model.Document{{Artemis: config}}, err
}

// readConfig returns an error together with the topics and the defaults that came before it.
func readConfig(roots []yamldoc.Node) (model.Artemis, error) {
	var config model.Artemis
	var allRoles []artemis.Role
	for _, root := range roots {
		config.AddressDefaults = append(config.AddressDefaults, settingsOf(root.Get("artemis_addresses", "defaults"))...)
		if isJinja(root.Get(rolesKey).Text()) {
			continue
		}
		roles, err := artemis.Roles(root)
		if err != nil {
			return config, err
		}
		for _, role := range roles {
			if !isJinja(role.Topic.Text) {
				config.Topics = append(config.Topics, model.NewUse(model.Allow, role.Topic))
			}
		}
		allRoles = append(allRoles, roles...)
	}
	config.Roles = allRoles
	return config, nil
}

// settingsOf returns those keys of a mapping that have a plain value.
func settingsOf(mapping yamldoc.Node) (settings []model.Setting) {
	for key, value := range mapping.Pairs() {
		if value.IsScalar() && !isJinja(value.Text()) {
			settings = append(settings, model.Setting{Key: key.Text(), Subject: model.Subject{Value: value.Value()}})
		}
	}
	return settings
}

// isJinja reports whether a value is filled in by a template, and so cannot be known.
func isJinja(text string) bool { return strings.Contains(text, "{{") }
