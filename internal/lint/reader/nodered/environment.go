package nodered

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/yamldoc"
)

// deepestVariable is how many variables, or groups, may lead to one another.
const deepestVariable = 16

// property returns a property of a node with its variables filled in, or an empty value.
func (f *flows) property(n *node, in *instance, key string) value {
	json := n.json.Get(key)
	if json.Text() == "" {
		return value{}
	}
	return f.filled(json, n, in)
}

// filled returns a string of a node as the node gets it. Node-RED replaces only a whole string
// that is ${NAME} or $(NAME). One inside a string can only be meant for some other tool.
func (f *flows) filled(json yamldoc.Node, n *node, in *instance) value {
	text := json.Text()
	if name, found := wholeVariable(text); found {
		v := f.variable(name, n, in, 0)
		if v.place.File == nil || v.Text == "" {
			v.place = json.Place()
		}
		return v
	}
	text = smarthome.ReplaceBetween(text, "${", "}", model.NamedUnknown)
	return value{smarthome.Topic{Text: withoutMustaches(text)}, json.Place()}
}

func withoutMustaches(text string) string {
	name := func(expression string) string { return model.NamedUnknown(smarthome.ExpressionName(expression)) }
	return smarthome.ReplaceBetween(smarthome.ReplaceBetween(text, "{{{", "}}}", name), "{{", "}}", name)
}

func wholeVariable(text string) (name string, found bool) {
	if strings.HasPrefix(text, "${") && strings.IndexByte(text, '}') == len(text)-1 ||
		strings.HasPrefix(text, "$(") && strings.IndexByte(text, ')') == len(text)-1 {
		return text[2 : len(text)-1], true
	}
	return "", false
}

// ofEnvironmentType returns a value of the type env, which is a name or a text with ${NAME} in it.
func (f *flows) ofEnvironmentType(json yamldoc.Node, n *node, in *instance, depth int) value {
	text := json.Text()
	if name, found := wholeVariable(text); found {
		text = name
	}
	if !strings.Contains(text, "${") {
		v := f.variable(text, n, in, depth)
		if v.place.File == nil {
			v.place = json.Place()
		}
		return v
	}
	size := 0
	text = smarthome.ReplaceBetween(text, "${", "}", func(name string) string {
		part := f.variable(name, n, in, depth).Text
		size += len(part)
		if size > smarthome.LongestTopic {
			return model.NamedUnknown(name)
		}
		return part
	})
	return value{smarthome.Topic{Text: text}, json.Place()}
}

// variable looks for a variable in the groups around a node, then in its subflow's instance or
// its tab, and last in the global settings. The value has no place if the flows do not set it.
func (f *flows) variable(name string, n *node, in *instance, depth int) value {
	unknown := value{Topic: smarthome.Unknown(name, "it comes from the environment")}
	f.budget--
	if depth > deepestVariable || f.budget < 0 {
		return unknown
	}
	if inParent, found := strings.CutPrefix(name, "$parent."); found && in != nil && in.node != nil {
		return f.variable(inParent, in.node, in.outer, depth+1)
	}
	holders := f.groupsAround(n)
	if in != nil {
		holders = append(holders, in.node, in.subflow)
	} else {
		holders = append(holders, f.byID[n.parent], f.global)
	}
	for _, holder := range holders {
		entry, found := holder.variable(name)
		if !found {
			continue
		}
		v := f.entryValue(entry, name, n, in, depth)
		if v.Text == "" {
			return unknown
		}
		return v
	}
	if in != nil && in.node != nil {
		return f.variable(name, in.node, in.outer, depth+1)
	}
	return unknown
}

// entryValue returns the value of an entry in an env list, or an empty one if only the run knows it.
func (f *flows) entryValue(entry yamldoc.Node, name string, n *node, in *instance, depth int) value {
	json := entry.Get("value")
	if json.Text() == "" || len(json.Text()) > smarthome.LongestTopic {
		return value{}
	}
	_, isVariable := wholeVariable(json.Text())
	switch kind := entry.Get("type").Text(); {
	case kind == "env" || kind == "str" && isVariable:
		// A subflow passes a variable on under its own name, which then means the outer one.
		if in != nil && in.node != nil && strings.Contains(json.Text(), name) {
			n, in = in.node, in.outer
		}
		return f.ofEnvironmentType(json, n, in, depth+1)
	case kind == "str" || kind == "num" || kind == "bool":
		return value{smarthome.Topic{Text: smarthome.ReplaceBetween(json.Text(), "${", "}", model.NamedUnknown)}, json.Place()}
	}
	return value{}
}

func (f *flows) groupsAround(n *node) (groups []*node) {
	for len(groups) < deepestVariable {
		n = f.byID[n.text("g")]
		if n == nil {
			break
		}
		groups = append(groups, n)
	}
	return groups
}

// variable returns the entry for a name in the env list of a node, which may be nil.
func (n *node) variable(name string) (entry yamldoc.Node, found bool) {
	if n == nil {
		return yamldoc.Node{}, false
	}
	if n.environment == nil {
		n.environment = map[string]yamldoc.Node{}
		for _, item := range n.json.Get("env").Items() {
			n.environment[item.Get("name").Text()] = item
		}
	}
	entry, found = n.environment[name]
	return entry, found
}
