// Package artemis translates between MQTT and ActiveMQ Artemis: the names of
// addresses and queues, and the roles that deployments keep in YAML.
//
// An address is Artemis's name for a topic or a filter, and a word is a level of it.
// A role is one entry of artemis_roles. A setting is a security-setting of the broker's
// XML, which holds all the roles of one topic.
package artemis

import (
	"strings"
	"unicode"

	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

const rolesKey = "artemis_roles"

// A Role is one entry of artemis_roles: what a user may do with the topics of a filter.
type Role struct {
	User                  string
	Topic                 textfile.Value
	Send, Consume, Browse bool
}

// Roles reads a document's artemis_roles, and returns none if it has no such key.
// Topics are returned as they are written: they may be invalid, or hold a template.
func Roles(document yamldoc.Node) ([]Role, error) {
	var list yamldoc.Node
	for key, value := range document.Pairs() {
		if key.Text() != rolesKey {
			continue
		}
		if list.Exists() {
			return nil, key.Place().Errorf("the key %s is there twice; join the two lists", rolesKey)
		}
		list = value
	}
	if !list.IsNull() && !list.IsList() {
		return nil, list.Place().Errorf("%s must be a list of entries, each with a user, a topic and a type", rolesKey)
	}
	var roles []Role
	for _, entry := range list.Items() {
		role, err := readRole(entry)
		if err != nil {
			return nil, err
		}
		roles = append(roles, role)
	}
	return roles, nil
}

func readRole(entry yamldoc.Node) (role Role, err error) {
	if !entry.IsMapping() {
		return role, entry.Place().Errorf("an entry of %s needs the keys user, topic and type", rolesKey)
	}
	if err := entry.CheckKeys(); err != nil {
		return role, err
	}
	user, err := field(entry, "user")
	if err != nil {
		return role, err
	}
	role.User = user.Text
	role.Topic, err = field(entry, "topic")
	if err != nil {
		return role, err
	}
	err = role.readTypes(entry)
	return role, err
}

// field returns the text under a key that an entry must have.
func field(entry yamldoc.Node, key string) (textfile.Value, error) {
	node := entry.Get(key)
	switch {
	case node.IsList() || node.IsMapping():
		return textfile.Value{}, node.Place().Errorf("the %s must be one piece of text; quote it if it starts with { or [", key)
	case node.Exists() && node.IsNull():
		return textfile.Value{}, node.Place().Errorf("the %s has no value; quote it if it starts with #", key)
	case node.Text() == "":
		return textfile.Value{}, entry.Place().Errorf("this entry has no %s; each needs a user, a topic and a type", key)
	}
	return node.Value(), nil
}

// readTypes takes a list of types, or one text with commas or spaces between them.
func (r *Role) readTypes(entry yamldoc.Node) error {
	const choices = "choose from send, consume and browse"
	types := entry.Get("type")
	items := types.Items()
	if !types.IsList() && !types.IsNull() {
		items = append(items, types)
	}
	for _, item := range items {
		if !item.IsScalar() {
			return item.Place().Errorf("a type must be a word; %s", choices)
		}
		for word := range strings.FieldsFuncSeq(item.Text(), func(c rune) bool { return c == ',' || unicode.IsSpace(c) }) {
			switch strings.ToLower(word) {
			case "send":
				r.Send = true
			case "consume":
				r.Consume = true
			case "browse":
				r.Browse = true
			default:
				return item.Place().Errorf("unknown type %.80q; %s", word, choices)
			}
		}
	}
	if !r.Send && !r.Consume && !r.Browse {
		return entry.Place().Errorf("this entry has no type; %s", choices)
	}
	return nil
}
