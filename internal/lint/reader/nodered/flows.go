package nodered

import (
	"cmp"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Past these limits, a topic is unresolved or a part of the file is skipped.
const (
	mostSteps      = 1_000_000 // in one file
	deepestSubflow = 16
)

// A node is one object of a flow. Tabs, groups and subflows are nodes too.
type node struct {
	json     yamldoc.Node
	id, kind string
	// parent is the id of the tab or subflow that the node is on.
	parent string

	environment map[string]yamldoc.Node // filled in on demand
}

func (n *node) text(key string) string { return n.json.Get(key).Text() }

func (n *node) topicPlace() textfile.Place { return cmp.Or(n.json.Get("topic"), n.json).Place() }

// An output is one port of a node. That of a subflow's own node is the subflow's input.
type output struct {
	node *node
	port int
}

// An instance is one use of a subflow. The nil value stands for a node that is on a tab.
type instance struct {
	// node is nil for a subflow that nothing uses, which has only its defaults.
	node, subflow *node
	outer         *instance
}

// flows is all the nodes of one file.
type flows struct {
	nodes []*node
	byID  map[string]*node
	// sources has the outputs that are wired to each id.
	sources map[string][]output
	// uses has the nodes that use each subflow, by the subflow's id.
	uses      map[string][]*node
	instances map[string][]*instance
	global    *node
	scripts   map[string]*script // by their code

	document *model.Document
	added    map[addedUse]bool
	budget   int
}

func newFlows(roots []yamldoc.Node) *flows {
	f := &flows{
		byID: map[string]*node{}, sources: map[string][]output{}, uses: map[string][]*node{}, instances: map[string][]*instance{},
		scripts: map[string]*script{}, document: &model.Document{}, added: map[addedUse]bool{}, budget: mostSteps,
	}
	for _, root := range roots {
		f.gather(root)
	}
	for _, n := range f.nodes {
		f.connect(n)
	}
	return f
}

// gather finds the nodes of a list, of what the admin API returns, and of a subflow's module.
func (f *flows) gather(json yamldoc.Node) {
	for _, item := range json.Items() {
		f.gather(item)
	}
	n := &node{json: json, id: json.Get("id").Text(), kind: json.Get("type").Text(), parent: json.Get("z").Text()}
	isNode := n.kind != "" && n.id != ""
	if isNode {
		f.nodes = append(f.nodes, n)
		f.byID[n.id] = n
	}
	if !isNode || n.kind == "subflow" || n.kind == "tab" {
		for _, inner := range json.Pairs() {
			f.gather(inner)
		}
	}
}

func (f *flows) connect(n *node) {
	if subflow, found := strings.CutPrefix(n.kind, "subflow:"); found {
		f.uses[subflow] = append(f.uses[subflow], n)
	}
	if !f.isEnabled(n) {
		return
	}
	wire := func(port int, target yamldoc.Node) {
		f.sources[target.Text()] = append(f.sources[target.Text()], output{n, port})
	}
	for port, targets := range n.json.Get("wires").Items() {
		for _, target := range targets.Items() {
			wire(port, target)
		}
	}
	switch n.kind {
	case "link out", "link call":
		for _, target := range n.json.Get("links").Items() {
			wire(-1, target)
		}
	case "subflow":
		for _, input := range n.json.Get("in").Items() {
			for _, target := range input.Get("wires").Items() {
				wire(0, target.Get("id"))
			}
		}
	case "global-config":
		f.global = n
	}
}

// outputsOf returns the outputs inside a subflow that lead to one of its ports.
func (f *flows) outputsOf(subflow *node, port int) (outputs []output) {
	ports := subflow.json.Get("out").Items()
	if port < 0 || port >= len(ports) {
		return nil
	}
	for _, wire := range ports[port].Get("wires").Items() {
		if source := f.byID[wire.Get("id").Text()]; source != nil && f.isEnabled(source) {
			port, _ := strconv.Atoi(wire.Get("port").Text())
			outputs = append(outputs, output{source, port})
		}
	}
	return outputs
}

func (f *flows) isEnabled(n *node) bool {
	tab := f.byID[n.parent]
	return n.text("d") != "true" && (tab == nil || tab.text("disabled") != "true")
}

// instancesOf returns one entry for each copy of a node that runs.
func (f *flows) instancesOf(n *node) []*instance { return f.instancesOn(n.parent, 0) }

func (f *flows) instancesOn(id string, depth int) []*instance {
	subflow := f.byID[id]
	if subflow == nil || subflow.kind != "subflow" {
		return []*instance{nil}
	}
	if known, found := f.instances[id]; found {
		return known
	}
	// This stands for the subflow while it is being worked out, in case it holds itself.
	f.instances[id] = []*instance{{subflow: subflow}}
	if len(f.uses[id]) == 0 || depth > deepestSubflow {
		return f.instances[id]
	}
	var all []*instance
	for _, user := range f.uses[id] {
		if !f.isEnabled(user) {
			continue
		}
		for _, outer := range f.instancesOn(user.parent, depth+1) {
			f.budget--
			if f.budget < 0 {
				return f.instances[id]
			}
			all = append(all, &instance{user, subflow, outer})
		}
	}
	f.instances[id] = all
	return all
}
