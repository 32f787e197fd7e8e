package homeassistant

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/yamldoc"
)

// deepestVariable is how many variables may lead to one another.
const deepestVariable = 16

// variables is one "variables:" mapping, inside those that were declared before it. The nil value has none.
type variables struct {
	declared yamldoc.Node
	outer    *variables
	inputs   map[string]yamldoc.Node
}

// with returns the variables that are in force after a declaration.
func (v *variables) with(declared yamldoc.Node, at position) *variables {
	if !declared.IsMapping() {
		return v
	}
	return &variables{declared, v, at.inputs}
}

// texts returns each text that a value can have. A null has none.
func (c *configuration) texts(n yamldoc.Node, at position) []smarthome.Topic {
	return c.textsAtDepth(n, at, 0)
}

// textsAtDepth is texts for a value that was reached through some variables, and may be repeated in many topics.
func (c *configuration) textsAtDepth(n yamldoc.Node, at position, depth int) []smarthome.Topic {
	one := func(text smarthome.Topic) []smarthome.Topic { return []smarthome.Topic{text} }
	c.budget--
	if depth > deepestVariable || c.budget < 0 {
		return one(smarthome.Unknown("", "its variables lead too far"))
	}
	n = c.resolve(n, at)
	if depth > 0 && len(n.Text()) > smarthome.LongestTopic {
		return one(smarthome.Unknown("", "its variable is too long"))
	}
	switch tag := n.Tag(); {
	case tag == "!secret":
		return one(smarthome.Secret(c.options.Tree, n))
	case tag == "!env_var":
		return one(smarthome.EnvironmentVariable(n))
	case tag == "!input":
		if given := at.inputs[n.Text()]; given.Text() != "" {
			return c.textsAtDepth(given, position{}, depth+1)
		}
		return one(smarthome.Unknown(n.Text(), "it is an input of a blueprint"))
	case n.IsNull():
		return nil
	case tag != "" || !n.IsScalar():
		return one(smarthome.Unknown("topic", "its value is not a string"))
	case !isTemplate(n.Text()):
		// Home Assistant has no ${NAME}, so that can only be meant for a tool that makes the file.
		return one(smarthome.Topic{Text: smarthome.ReplaceBetween(n.Text(), "${", "}", model.NamedUnknown)})
	}
	var texts []smarthome.Topic
	for _, text := range render(n.Text(), func(name string) string { return c.variable(name, at, depth) }) {
		texts = append(texts, smarthome.Topic{Text: text, Reason: "it comes from a template"})
	}
	return texts
}

// variable returns the text of a variable, or an unknown with its name.
func (c *configuration) variable(name string, at position, depth int) string {
	for v := at.variables; v != nil && c.budget >= 0; v = v.outer {
		for key, value := range v.declared.Pairs() {
			c.budget--
			if key.Text() != name {
				continue
			}
			// A variable can use those beside it, but its own name means that of an outer one.
			scope := position{variables: v, inputs: v.inputs}
			if isTemplate(value.Text()) && strings.Contains(value.Text(), name) {
				scope.variables = v.outer
			}
			texts := c.textsAtDepth(value, scope, depth+1)
			if len(texts) != 1 || texts[0].Text == "" || model.IsUnresolved(texts[0].Text) {
				return model.NamedUnknown(name)
			}
			return strings.TrimSpace(texts[0].Text)
		}
	}
	return model.NamedUnknown(name)
}
