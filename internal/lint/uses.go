package lint

import (
	"cmp"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/placeholder"
)

// listUses returns the uses of all documents in the order of their places, each once.
func listUses(readings []*reading) []model.ListedUse {
	var all []model.ListedUse
	for _, r := range readings {
		for _, document := range r.documents {
			eachUse(document, func(client *model.Client, u *model.Use, topic string) {
				if u.Role != model.Exclude {
					all = append(all, model.ListedUse{Use: u, Topic: topic, Type: r.reader.Name, Document: document, Client: client})
				}
			})
		}
	}
	slices.SortStableFunc(all, comparePlaceAndRole)
	var listed []model.ListedUse
	for len(all) > 0 {
		end := 1
		for end < len(all) && comparePlaceAndRole(all[0], all[end]) == 0 {
			end++
		}
		listed = append(listed, distinctUses(all[:end])...)
		all = all[end:]
	}
	return listed
}

func comparePlaceAndRole(a, b model.ListedUse) int {
	return cmp.Or(model.ComparePlaces(a.Place, b.Place), cmp.Compare(a.Role, b.Role))
}

// distinctUses takes the uses of one place. A file that is included twice repeats them. In
// a loop or a function there is one for each known value, and those replace the general one.
func distinctUses(uses []model.ListedUse) []model.ListedUse {
	if len(uses) == 1 {
		return uses
	}
	hasValues := slices.ContainsFunc(uses, func(u model.ListedUse) bool { return u.Unrolled })
	seen := map[string]bool{}
	return slices.DeleteFunc(uses, func(u model.ListedUse) bool {
		if seen[u.Topic] || hasValues && !u.Unrolled && model.HasUnknown(u.Text) {
			return true
		}
		seen[u.Topic] = true
		return false
	})
}

// eachUse visits every use of a document, with the text for [model.ListedUse.Topic].
func eachUse(d *model.Document, visit func(client *model.Client, u *model.Use, topic string)) {
	for _, client := range d.Clients {
		for _, u := range client.Uses {
			if u.Template {
				visit(client, u, placeholder.Replace(u.Text, model.NamedUnknown))
			} else {
				visit(client, u, u.Text)
			}
		}
	}
	for _, e := range d.Expansions {
		u := &model.Use{Subject: e.Subject, Role: e.Role, QoS: model.UnknownQoS}
		visit(nil, u, cmp.Or(e.Text, "#"))
	}
	for _, u := range slices.Concat(d.YAMLComments, d.Policy, d.Artemis.Topics) {
		visit(nil, u, u.Text)
	}
	for _, section := range d.ACLSections {
		for _, rule := range section {
			topic := rule.Text
			if rule.Pattern {
				topic = strings.ReplaceAll(topic, "%u", model.NamedUnknown("user"))
				topic = strings.ReplaceAll(topic, "%c", model.NamedUnknown("client"))
			}
			visit(nil, &rule.Use, topic)
		}
	}
}

// Unresolved returns the uses of which too little is known to check them.
func (p *Project) Unresolved() (uses []model.ListedUse) {
	for _, u := range p.Uses {
		if u.IsUnresolved() {
			uses = append(uses, u)
		}
	}
	return uses
}
