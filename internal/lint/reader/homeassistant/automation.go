package homeassistant

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

const (
	publishAction = "mqtt.publish"
	dumpAction    = "mqtt.dump"
)

// readAction reads a mapping that calls one of MQTT's actions, and reports whether it is one.
func (c *configuration) readAction(n yamldoc.Node, at position) bool {
	action := cmp.Or(n.Last("service").Text(), n.Last("perform_action").Text(), n.Last("action").Text(), n.Last("service_template").Text())
	if action != publishAction && action != dumpAction {
		return false
	}
	var topic, data yamldoc.Node
	for _, key := range []string{"service_data", "data", "data_template"} {
		section := c.resolve(n.Last(key), at)
		if value := cmp.Or(section.Last("topic"), section.Last("topic_template")); value.Exists() {
			topic, data = value, section
		}
	}
	role := model.Publish
	if action == dumpAction {
		role = model.Subscribe
	}
	setting := settingOf(role, cmp.Or(data, n))
	setting.Statement = n.Line()
	if !topic.Exists() {
		c.document.AddCall(setting.Use(smarthome.Unknown("topic", "the action's data has no key topic"), n.Place()))
		return true
	}
	// Every string in an action's data is a template, and Home Assistant strips those.
	c.add(setting, topic, at, strings.TrimSpace)
	if strings.Contains(topic.Text(), "/config") {
		c.readDiscovery(cmp.Or(data.Last("payload"), data.Last("payload_template")), at)
	}
	return true
}

// readDiscovery reads the entity that a published discovery message sets up.
func (c *configuration) readDiscovery(payload yamldoc.Node, at position) {
	if !mentionsEntityTopic(payload.Text()) {
		return
	}
	roots, _ := yamldoc.ParseExcerpt(payload.Excerpt())
	if len(roots) != 1 || !hasKeys(roots[0]) {
		c.skip(payload.Place().Errorf("the discovery payload is JSON only once its template is filled in"))
		return
	}
	c.readEntity(roots[0], at, true)
	for _, component := range cmp.Or(roots[0].Get("components"), roots[0].Get("cmps")).Pairs() {
		c.readEntity(component, at, true)
	}
}

// hasKeys tells a real mapping from {{ an expression }}, which YAML takes for one too.
func hasKeys(n yamldoc.Node) bool {
	for key := range n.Pairs() {
		if key.IsScalar() {
			return true
		}
	}
	return false
}

// defaultInputs returns the inputs of a blueprint that have a default.
func defaultInputs(root yamldoc.Node) map[string]yamldoc.Node {
	inputs := map[string]yamldoc.Node{}
	add := func(section yamldoc.Node) {
		for name, declaration := range section.Get("input").Pairs() {
			if value := declaration.Get("default"); value.Text() != "" {
				inputs[name.Text()] = value
			}
		}
	}
	add(root.Get("blueprint"))
	for _, section := range root.Get("blueprint", "input").Pairs() {
		add(section)
	}
	return inputs
}

// readBlueprintUse reads a blueprint with the inputs that an automation gives it.
func (c *configuration) readBlueprintUse(use yamldoc.Node, at position) {
	if at.inBlueprint || c.document.Example || !use.IsMapping() {
		return
	}
	given, namesTopic := map[string]yamldoc.Node{}, false
	for name, value := range use.Get("input").Pairs() {
		given[name.Text()] = value
		namesTopic = namesTopic || strings.Contains(name.Text(), "topic")
		// An input can be a list of triggers or actions.
		c.walk(value, position{key: "input", includers: at.includers})
	}
	root := c.blueprint(use.Get("path").Text())
	if !root.Exists() {
		if namesTopic {
			c.skip(use.Place().Errorf("the blueprint %.80q, which gets a topic, is not among the files", use.Get("path").Text()))
		}
		return
	}
	if c.mayLeadToTopics(root.File()) {
		inputs := defaultInputs(root)
		c.budget -= len(inputs)
		maps.Copy(inputs, given)
		c.walk(root, position{inputs: inputs, inBlueprint: true, includers: at.includers})
	}
}

// mayLeadToTopics looks into a file once, however many others name it.
func (c *configuration) mayLeadToTopics(file *textfile.File) bool {
	type key struct{ *textfile.File }
	return reader.Shared(c.options.Tree, key{file}, func() bool { return mayLeadToTopics(file.Text) })
}

// blueprint returns the root of the blueprint with a path, or no node.
func (c *configuration) blueprint(name string) yamldoc.Node {
	located, found := c.options.Tree.Locate(c.file.Path, path.Join("blueprints/automation", name))
	if !found || !strings.HasSuffix(strings.ReplaceAll(located, `\`, "/"), name) {
		return yamldoc.Node{}
	}
	root, _ := smarthome.Load(c.options.Tree, located) // a fault is reported for the blueprint's own file
	if !root.Get("blueprint").Exists() {
		return yamldoc.Node{}
	}
	return root
}
