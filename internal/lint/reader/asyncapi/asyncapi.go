// Package asyncapi reads the MQTT channels of AsyncAPI 2 and 3 documents. Each
// document describes one application, which becomes one client.
package asyncapi

import (
	"net/url"
	"strconv"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
	"example.com/mq/pkg/match"
)

const versionKey = "asyncapi"

// Reader reads YAML and JSON files that have the key asyncapi.
var Reader = &reader.Reader{
	Name:         "asyncapi",
	Doc:          "AsyncAPI documents",
	MatchContent: func(c *reader.Candidate) bool { return c.MentionsKey(versionKey) },
	Read:         read,
	MustParse:    true,
}

// An application gathers the uses of one document.
type application struct {
	root yamldoc.Node
	// children indexes the mappings that references have led through.
	children map[yamldoc.Node]map[string]yamldoc.Node
	// operationBeatsTraits is set in version 3. In version 2 the traits' bindings win.
	operationBeatsTraits bool

	uses []*model.Use
	seen map[addressRole]bool
}

type addressRole struct {
	address string
	role    model.Role
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	roots, err := reader.ParseYAML(file, versionKey)
	if err != nil {
		return nil, err
	}
	var documents []*model.Document
	for _, root := range roots {
		a := &application{root: root, children: map[yamldoc.Node]map[string]yamldoc.Node{}, seen: map[addressRole]bool{}}
		major, _, _ := strings.Cut(root.Get(versionKey).Text(), ".")
		switch major {
		case "2":
			a.readVersion2()
		case "3":
			a.readVersion3()
		default:
			return documents, reader.OtherKind(file, "AsyncAPI 2 or 3")
		}
		documents = append(documents, &model.Document{Scope: model.Application, Clients: []*model.Client{{Uses: a.uses}}})
	}
	return documents, nil
}

// In version 2, "publish" is what others do to the application, and "subscribe"
// what they do to get its messages. A channel with a wildcard is a filter either way.
func (a *application) readVersion2() {
	for address, channel := range a.root.Get("channels").Pairs() {
		channel = a.resolve(channel)
		publish, subscribe := a.resolve(channel.Get("publish")), a.resolve(channel.Get("subscribe"))
		if !a.usesMQTT(address, channel, publish, subscribe) {
			continue
		}
		isFilter := match.CheckTopic(address.Text()) != nil
		if publish.Exists() || isFilter {
			a.add(address, publish, model.Subscribe)
		}
		if !isFilter && (subscribe.Exists() || !publish.Exists()) {
			role := model.Publish
			// Nobody can publish to a group, so its name can only be meant as a filter.
			if (match.Rules{}).NamesGroup(address.Text()) {
				role = model.Subscribe
			}
			a.add(address, subscribe, role)
		}
	}
}

// In version 3, an operation says what the application itself does on a channel.
func (a *application) readVersion3() {
	a.operationBeatsTraits = true
	for _, operation := range a.root.Get("operations").Pairs() {
		operation = a.resolve(operation)
		channel := a.resolve(operation.Get("channel"))
		address := channel.Get("address")
		if !a.usesMQTT(address, channel, operation) {
			continue
		}
		switch strings.ToLower(operation.Get("action").Text()) {
		case "send":
			a.add(address, operation, model.Publish)
		case "receive":
			a.add(address, operation, model.Subscribe)
		}
	}
	// A channel that no operation uses is taken for a topic if it can be one.
	for _, channel := range a.root.Get("channels").Pairs() {
		channel = a.resolve(channel)
		address := channel.Get("address")
		used := a.seen[addressRole{address.Text(), model.Subscribe}] || a.seen[addressRole{address.Text(), model.Publish}]
		if used || !a.usesMQTT(address, channel) {
			continue
		}
		role := model.Publish
		if match.CheckPublish(address.Text()) != nil {
			role = model.Subscribe
		}
		a.add(address, yamldoc.Node{}, role)
	}
}

// add records an address once for each role, as several channels may have the same one.
// It leaves out an address that is null, which means that it is only known at run time.
func (a *application) add(address, operation yamldoc.Node, role model.Role) {
	key := addressRole{address.Text(), role}
	if key.address == "" || a.seen[key] {
		return
	}
	a.seen[key] = true
	qos, err := strconv.Atoi(a.binding(operation, "qos").Text())
	if err != nil {
		qos = model.UnknownQoS
	}
	use := &model.Use{Subject: model.Subject{Value: address.Value()}, Role: role, Template: true, QoS: qos}
	if role == model.Publish {
		a.binding(operation, "retain").Decode(&use.Retain)
	}
	a.uses = append(a.uses, use)
}

// binding returns a key of the operation's mqtt binding, or of one of its traits'.
// A later trait beats an earlier one.
func (a *application) binding(operation yamldoc.Node, key string) (value yamldoc.Node) {
	sources := operation.Get("traits").Items()
	if a.operationBeatsTraits {
		sources = append(sources, operation)
	} else {
		sources = append([]yamldoc.Node{operation}, sources...)
	}
	for _, source := range sources {
		bindings := a.resolve(a.resolve(source).Get("bindings"))
		if n := a.resolve(bindings.Get("mqtt")).Get(key); n.Exists() {
			value = n
		}
	}
	return value
}

// usesMQTT goes by the channel's own servers, or else by its bindings, or else by the
// document's servers. With none of those, it takes the channel to be MQTT's unless
// its address looks like the path of a URL.
func (a *application) usesMQTT(address, channel yamldoc.Node, operations ...yamldoc.Node) bool {
	var protocols []string
	for _, server := range channel.Get("servers").Items() {
		if server.IsScalar() { // version 2 lists servers by name, and version 3 by reference
			server = a.child(a.root.Get("servers"), server.Text())
		}
		protocols = append(protocols, a.resolve(server).Get("protocol").Text())
	}
	if len(protocols) == 0 {
		for _, n := range append(operations, channel) {
			for protocol := range a.resolve(n.Get("bindings")).Pairs() {
				protocols = append(protocols, protocol.Text())
			}
		}
	}
	if len(protocols) == 0 {
		for _, server := range a.root.Get("servers").Pairs() {
			protocols = append(protocols, a.resolve(server).Get("protocol").Text())
		}
	}
	if len(protocols) == 0 {
		return !strings.HasPrefix(address.Text(), "/")
	}
	return strings.Contains(strings.ToLower(strings.Join(protocols, " ")), "mqtt")
}

// resolve follows references within the document. One that leads elsewhere gives nothing.
func (a *application) resolve(n yamldoc.Node) yamldoc.Node {
	const longestChain = 16
	for range longestChain {
		reference := n.Get("$ref")
		if !reference.Exists() {
			return n
		}
		pointer, local := strings.CutPrefix(reference.Text(), "#/")
		if !local {
			break
		}
		n = a.root
		for key := range strings.SplitSeq(pointer, "/") {
			if unescaped, err := url.PathUnescape(key); err == nil {
				key = unescaped
			}
			n = a.child(n, strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~"))
		}
	}
	return yamldoc.Node{}
}

// child is parent.Get(key) through an index, so that many references into one large mapping stay cheap.
func (a *application) child(parent yamldoc.Node, key string) yamldoc.Node {
	if a.children[parent] == nil {
		a.children[parent] = map[string]yamldoc.Node{}
		for k, v := range parent.Pairs() {
			a.children[parent][k.Text()] = v
		}
	}
	return a.children[parent][key]
}
