package homeassistant

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// A configuration gathers the uses of one file.
type configuration struct {
	options  reader.Options
	file     *textfile.File
	document *model.Document
	budget   int // how many more nodes may be visited
}

// A position is what is known about a node from those around it.
type position struct {
	// key is the nearest key above the node, without the label that "sensor kitchen:" has.
	key string
	// inMQTT is set below the key mqtt.
	inMQTT bool
	// includers are the files that lie between the node and the file that is being read.
	includers []*textfile.File

	variables *variables
	inputs    map[string]yamldoc.Node
	// inBlueprint is set in a blueprint that is being read with the inputs of one automation.
	inBlueprint bool
}

func (c *configuration) skip(err error) { c.document.Skipped = append(c.document.Skipped, err) }

func (c *configuration) walk(n yamldoc.Node, at position) {
	c.budget--
	switch {
	case c.budget < 0:
	case smarthome.IsInclude(n) && !c.document.Example:
		c.include(n, at)
	case n.IsList():
		for _, item := range n.Items() {
			c.walk(item, at)
			if item.Get("variables").Exists() && !hasSteps(item) {
				at.variables = at.variables.with(item.Get("variables"), at)
			}
		}
	case n.IsMapping() && !smarthome.IsFalse(n.Last("enabled").Text()):
		c.walkMapping(n, at)
	}
}

func hasSteps(n yamldoc.Node) bool {
	return n.Get("action").Exists() || n.Get("actions").Exists() || n.Get("sequence").Exists()
}

func (c *configuration) walkMapping(n yamldoc.Node, at position) {
	at.variables = at.variables.with(n.Get("trigger_variables"), at)
	at.variables = at.variables.with(n.Get("variables"), at)
	if c.readAction(n, at) {
		return
	}
	c.readIntegration(n, at)
	for _, merged := range n.TaggedMerges() {
		c.walk(merged, at)
	}
	for key, value := range n.Pairs() {
		below := at
		below.key, _, _ = strings.Cut(key.Text(), " ")
		below.inMQTT = at.inMQTT || below.key == "mqtt"
		switch {
		case below.key == "use_blueprint":
			c.readBlueprintUse(value, at)
		case holdsFreeKeys(below.key) || below.key == "availability" || below.key == "avty":
		case value.IsScalar() && value.Tag() == "" && (at.key == "shell_command" || isCommandKey(below.key)):
			c.readCommand(value, at)
		default:
			c.walk(value, below)
		}
	}
}

// holdsFreeKeys reports whether the keys below a key are the user's own, so that a state_topic there is only a name.
func holdsFreeKeys(key string) bool {
	switch key {
	case "blueprint", "variables", "trigger_variables", "fields", "data", "data_template", "service_data", "event_data", "attributes":
		return true
	}
	return false
}

// include has an included file read as a document of its own. Where its keys mean
// something only below the key that includes it, the file is read here instead.
func (c *configuration) include(n yamldoc.Node, at position) {
	if isKnownByKey(at.key) || hasPlainTopic(at.key) && at.inMQTT {
		at.includers = append(slices.Clip(at.includers), n.File())
		for _, root := range c.load(n, at) {
			c.walk(root, at)
		}
		return
	}
	paths, err := smarthome.IncludedPaths(c.options.Tree, n, n.Text())
	c.budget -= len(paths)
	for _, path := range paths {
		file, openErr := c.options.Tree.Open(path)
		if openErr != nil {
			err = openErr
		} else if c.mayLeadToTopics(file) {
			c.document.Includes = append(c.document.Includes, model.Include{Path: path, Type: typeName})
		}
	}
	if err != nil && at.inMQTT && (at.key == "mqtt" || smarthome.IsDomain(at.key)) {
		c.skip(n.Place().Errorf("%w", err))
	}
}

// load returns the roots of the files that an include names.
func (c *configuration) load(include yamldoc.Node, at position) (roots []yamldoc.Node) {
	paths, err := smarthome.IncludedPaths(c.options.Tree, include, include.Text())
	for _, path := range paths {
		root, loadErr := smarthome.LoadIncluded(c.options.Tree, path, at.includers)
		if loadErr != nil {
			err = loadErr
		}
		roots = append(roots, root)
	}
	if err != nil {
		c.skip(include.Place().Errorf("%w", err))
	}
	return roots
}

// resolve returns the root of the file that a node includes, or else the node.
func (c *configuration) resolve(n yamldoc.Node, at position) yamldoc.Node {
	if n.Tag() != "!include" || c.document.Example {
		return n
	}
	if roots := c.load(n, at); len(roots) > 0 && roots[0].Exists() {
		return roots[0]
	}
	return n
}
