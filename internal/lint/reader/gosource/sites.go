package gosource

import (
	"go/ast"
	"go/token"
	"maps"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
)

// A site is where a topic is handed to a client.
type site struct {
	location
	role                        model.Role
	pos                         token.Pos
	topic, qos, retain, noLocal ast.Expr // each may be nil
	// isMap is set when topic is a map from filters to their QoS.
	isMap bool
	// isPresumed is set when only names say that the callee is a client. It may put a prefix before the topic.
	isPresumed bool
	// isDoubtful is set when the topic is only put in a field, from which it may not get to a client.
	isDoubtful bool
}

// callsThatMayTakeTopics returns them in an order that is the same in every run.
func callsThatMayTakeTopics(f *file) (calls []*call) {
	for name, named := range f.calls {
		if mayTakeTopic(name) {
			calls = append(calls, named...)
		}
	}
	slices.SortFunc(calls, func(a, b *call) int { return int(a.Lparen - b.Lparen) })
	return calls
}

// sitesIn returns the sites of the libraries in a file.
func (p *program) sitesIn(f *file) (sites []*site) {
	for _, c := range callsThatMayTakeTopics(f) {
		if s := p.siteOfCall(c); s != nil {
			sites = append(sites, s)
		}
	}
	if containsAny(f.text, "paho", "iotdataplane", "/mq/pkg/client") {
		sites = append(sites, p.sitesOfMessages(f)...)
	}
	return sites
}

func (p *program) siteOfCall(c *call) *site {
	target := p.calleeOf(c.file, c.CallExpr)
	l := libraryAt(target.owner.importPath)
	if l == noLibrary || l == otherMQTT {
		if p.looksLikePaho(c, target) {
			l = pahoV3
		}
	}
	if l == gobot && strings.HasSuffix(target.owner.name, "Driver") {
		return p.siteOfDriver(c, target)
	}
	if m, found := methodOf(l, target.name, len(c.Args)); found {
		s := &site{location: c.location, role: m.role, topic: c.Args[m.topic], pos: c.Args[m.topic].Pos()}
		s.qos, s.retain, s.isMap = argument(c, m.qos), argument(c, m.retain), m.name == "SubscribeMultiple"
		if m.name == "PublishAndRetain" {
			s.retain = ast.NewIdent("true")
		}
		return s
	}
	role, found := roleByName(target.name)
	switch {
	case !found || len(c.Args) < 2:
		return nil
	case l == otherMQTT:
		return p.siteOfOtherClient(c, role)
	case (l == pahoV5 || l == mqClient) && p.isReceivedMessage(c.file, c.Args[1]):
		return &site{location: c.location, role: role, pos: c.Args[1].Pos()}
	}
	return nil
}

func argument(c *call, position int) ast.Expr {
	if position == none {
		return nil
	}
	return c.Args[position]
}

// looksLikePaho reports whether a call on a type that is not known to be paho's is one of paho's all the same.
func (p *program) looksLikePaho(c *call, target callee) bool {
	if _, found := methodOf(pahoV3, target.name, len(c.Args)); !found || target.receiver == nil || target.function != nil {
		return false
	}
	if target.isAbstract {
		return libraryAt(p.resultType(c.file, c.CallExpr, 0).importPath) == pahoV3 &&
			len(p.implementersOf(target, nameKey{name: target.name})) == 0
	}
	isNamedSo := nameHas(nameOf(target.receiver)+" "+target.owner.importPath, "mqtt", "paho")
	isLikely := target.owner.isUnknown() && strings.Contains(c.file.text, "paho.mqtt.golang") && !namesOtherBus(nameOf(target.receiver))
	if target.signature != nil || namesOtherBus(target.owner.importPath) || !isNamedSo && !isLikely {
		return false
	}
	switch target.name {
	case "Publish":
		return isQoS(c.Args[1]) && (isName(c.Args[2], "true") || isName(c.Args[2], "false") || nameHas(nameOf(c.Args[2]), "retain"))
	case "Subscribe":
		return isQoS(c.Args[1])
	}
	return true
}

func isQoS(node ast.Expr) bool {
	if number, ok := node.(*ast.BasicLit); ok {
		return number.Value == "0" || number.Value == "1" || number.Value == "2"
	}
	return nameOf(node) == "byte" || nameHas(nameOf(node), "qos")
}

// siteOfDriver handles gobot's Driver, which is given its topic when it is made.
func (p *program) siteOfDriver(c *call, target callee) *site {
	s := &site{location: c.location, role: model.Publish, pos: c.Pos()}
	switch {
	case target.name == "On" && len(c.Args) == 2 && nameOf(c.Args[0]) == "Data":
		s.role = model.Subscribe
	case target.name != "Publish":
		return nil
	}
	if driver := p.symbolOf(c.file, target.receiver); driver != nil && driver.file == c.file && len(driver.writes) == 1 {
		if made, ok := driver.writes[0].source.(*ast.CallExpr); ok && nameOf(made.Fun) == "NewDriver" && len(made.Args) == 2 {
			s.topic = made.Args[1]
		}
	}
	return s
}

// siteOfOtherClient handles a library that is not known. The topic is taken to be its first argument after any context.
func (p *program) siteOfOtherClient(c *call, role model.Role) *site {
	topic := c.Args[0]
	if nameHas(nameOf(topic), "ctx") || p.typeOf(c.file, topic).importPath == "context" {
		topic = c.Args[1]
	}
	s := &site{location: c.location, role: role, pos: topic.Pos(), isPresumed: true}
	if t := p.typeOf(c.file, topic); t.node == nil || isName(t.node, "string") {
		s.topic = topic
	}
	return s
}

// isReceivedMessage reports whether a struct for a library comes out of one of its own, so that no literal gives its topic.
func (p *program) isReceivedMessage(f *file, node ast.Expr) bool {
	field, ok := bare(node).(*ast.SelectorExpr)
	return ok && libraryAt(p.memberOf(p.typeOf(f, field.X), field.Sel.Name).owner.importPath) != noLibrary
}

// sitesOfMessages returns the literals of the libraries' structs, and the assignments to their topics.
func (p *program) sitesOfMessages(f *file) (sites []*site) {
	for _, l := range f.literals {
		if len(l.Elts) == 0 {
			continue
		}
		if m, found := messageOf(p.typeOf(f, l.CompositeLit)); found && entryOf(l.CompositeLit, m.topic) != nil {
			s := &site{location: l.location, role: m.role, topic: entryOf(l.CompositeLit, m.topic)}
			s.qos, s.retain = entryOf(l.CompositeLit, m.qos), entryOf(l.CompositeLit, m.retain)
			s.pos, s.noLocal = s.topic.Pos(), entryOf(l.CompositeLit, "NoLocal")
			sites = append(sites, s)
		}
		// Early versions of paho.golang have a map from each filter to its options.
		if filters := entryOf(l.CompositeLit, "Subscriptions"); filters != nil && p.isMapOfOptions(f, filters) {
			sites = append(sites, &site{location: l.location, role: model.Subscribe, topic: filters, pos: filters.Pos(), isMap: true})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(f.writes)) {
		for _, w := range f.writes[name] {
			field, isField := w.target.(*ast.SelectorExpr)
			if !isField || w.kind != assigned || !containsAny(name, "Topic", "Filter") {
				continue
			}
			if m, found := messageOf(p.typeOf(f, field.X)); found && m.topic == name {
				sites = append(sites, &site{location: w.location, role: m.role, topic: w.source, pos: w.source.Pos()})
			}
		}
	}
	return sites
}

func (p *program) isMapOfOptions(f *file, node ast.Expr) bool {
	t := p.typeOf(f, node)
	_, isMap := t.node.(*ast.MapType)
	return isMap && libraryAt(p.elementType(t).importPath) == pahoV5
}

// siteOfOwnClient handles a client that the program declares itself, and that no library's site leads back to: a
// Publish or Subscribe of a type or package named for MQTT, with a parameter named topic or filter.
func (p *program) siteOfOwnClient(c *call, target callee) *site {
	role, found := roleByName(target.name)
	if !found || target.signature == nil || target.name != "Publish" && target.name != "Subscribe" {
		return nil
	}
	if names := target.owner.describe() + " " + target.file.syntax.Name.Name; !nameHas(names, "mqtt") || namesOtherBus(nameOf(target.receiver)) {
		return nil
	}
	s := &site{location: c.location, role: role, isPresumed: true}
	position := 0
	for _, field := range target.signature.Params.List {
		for _, name := range field.Names {
			switch {
			case position >= len(c.Args):
			case isName(field.Type, "string") && slices.Contains([]string{"topic", "filter", "topicFilter"}, name.Name):
				s.topic, s.pos = c.Args[position], c.Args[position].Pos()
			case name.Name == "qos":
				s.qos = c.Args[position]
			case name.Name == "retain", name.Name == "retained":
				s.retain = c.Args[position]
			}
			position++
		}
	}
	if s.topic == nil {
		return nil
	}
	return s
}
