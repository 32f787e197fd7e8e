package gosource

import (
	"cmp"
	"go/ast"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/settings"
)

// This file looks in files of settings for the topics that the code leaves unresolved.

func (p *program) noteSetting(name string, keys ...string) {
	if name != "" {
		p.settingKeys[model.NamedUnknown(name)] = keys
	}
}

// noteField notes the keys of a field that a file of settings may fill in.
func (p *program) noteField(m member, read *ast.SelectorExpr) {
	tag := tagOf(m)
	key := cmp.Or(tag.Get("yaml"), tag.Get("toml"), tag.Get("mapstructure"), tag.Get("ini"), tag.Get("env"), tag.Get("envconfig"))
	if key != "" || isConfiguration(m) {
		key, _, _ = strings.Cut(cmp.Or(key, tag.Get("json"), m.name.Name), ",")
		p.noteSetting(m.name.Name, nameOf(read.X), key)
	}
}

// withLikelyTopics adds to some uses the topics that files of settings give the unresolved among them.
// None of those can cause an error about a wildcard.
func (p *program) withLikelyTopics(tree *reader.Tree, uses []use) []use {
	for _, u := range slices.Clone(uses) {
		if !model.IsUnresolved(u.text) || u.file.isTest() {
			continue
		}
		for _, text := range p.likelyTexts(tree, u) {
			known := model.FillUnknowns(text, "")
			if !containsAny(known, "<", "{", "%", "*", ":/", "  ", "\n") && (u.role == model.Subscribe || !containsAny(known, "+", "#")) {
				u.text, u.reason = text, ""
				uses = append(uses, u)
			}
		}
	}
	return uses
}

// likelyTexts returns a use's topic with each value that the first of its settings is found to have.
func (p *program) likelyTexts(tree *reader.Tree, u use) (texts []string) {
	model.ReplaceUnknowns(u.text, func(_ rune, name string) string {
		mark := model.NamedUnknown(name)
		if keys := p.settingKeys[mark]; len(keys) > 0 && len(texts) == 0 {
			for _, value := range settings.Topic(tree, u.file.path, keys).Texts {
				texts = append(texts, strings.Replace(u.text, mark, value, 1))
			}
		}
		return ""
	})
	return texts
}
