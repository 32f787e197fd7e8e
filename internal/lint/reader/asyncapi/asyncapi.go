// Package asyncapi reads the MQTT channels of AsyncAPI 2 and 3 documents. Each
// document describes one application, which becomes one client.
package asyncapi

import (
	"cmp"
	"slices"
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
	*resolver
	// operationBeatsTraits is set in version 3. In version 2 the traits' bindings win.
	operationBeatsTraits bool
	servers              servers

	client   *model.Client
	document *model.Document
	seen     map[useKey]bool
	// addresses are those that some operation uses.
	addresses map[string]bool
}

// A useKey is all in which the uses of two operations can differ.
type useKey struct {
	place  textfile.Place
	role   model.Role
	qos    int
	retain bool
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	roots, err := reader.ParseYAML(file, versionKey)
	if err != nil {
		return nil, err
	}
	var documents []*model.Document
	for _, root := range roots {
		a := newApplication(root, options.Tree)
		a.readServers()
		major, _, _ := strings.Cut(root.Get(versionKey).Text(), ".")
		switch major {
		case "2":
			a.readVersion2()
		case "3":
			a.readVersion3()
		default:
			return documents, reader.OtherKind(file, "AsyncAPI 2 or 3")
		}
		if a.mayUseMQTT() {
			a.document.Skipped = a.broken
		}
		documents = append(documents, a.document)
	}
	return documents, nil
}

func newApplication(root yamldoc.Node, tree *reader.Tree) *application {
	client := &model.Client{MayRepeat: true}
	return &application{
		resolver:  newResolver(root, tree),
		client:    client,
		document:  &model.Document{Scope: model.Application, Clients: []*model.Client{client}},
		seen:      map[useKey]bool{},
		addresses: map[string]bool{},
	}
}

// In version 2, "publish" is what others do to the application, and "subscribe" what they do to get its messages.
func (a *application) readVersion2() {
	for address, channel := range a.root.Get("channels").Pairs() {
		channel = a.resolve(channel)
		publish, subscribe := a.resolve(channel.Get("publish")), a.resolve(channel.Get("subscribe"))
		if !a.usesMQTT(address, channel, publish, subscribe) {
			continue
		}
		if publish.Exists() {
			a.add(address, publish, model.Subscribe)
		}
		if subscribe.Exists() || !publish.Exists() {
			role := model.Publish
			// Nobody can publish to a wildcard or a group, so such a name can only be meant as a filter.
			if match.CheckTopic(address.Text()) != nil || (match.Rules{}).NamesGroup(address.Text()) {
				role = model.Subscribe
			}
			a.add(address, subscribe, role)
		}
	}
}

// In version 3, an operation says what the application itself does on a channel. Its reply goes the other way.
func (a *application) readVersion3() {
	a.operationBeatsTraits = true
	for _, operation := range a.root.Get("operations").Pairs() {
		operation = a.resolve(operation)
		switch strings.ToLower(operation.Get("action").Text()) {
		case "send":
			a.addOperation(operation, model.Publish, model.Subscribe)
		case "receive":
			a.addOperation(operation, model.Subscribe, model.Publish)
		}
	}
	// A channel that no operation uses is taken for a topic if it can be one.
	for _, channel := range a.root.Get("channels").Pairs() {
		channel = a.resolve(channel)
		address := channel.Get("address")
		if a.addresses[address.Text()] || !a.usesMQTT(address, channel) {
			continue
		}
		role := model.Publish
		if match.CheckPublish(address.Text()) != nil {
			role = model.Subscribe
		}
		a.add(address, yamldoc.Node{}, role)
	}
}

func (a *application) addOperation(operation yamldoc.Node, role, replyRole model.Role) {
	channel := a.resolve(operation.Get("channel"))
	usesMQTT := a.usesMQTT(channel.Get("address"), channel, operation)
	if usesMQTT && channel.Exists() {
		a.addChannel(channel, operation, role)
	}
	reply := a.resolve(operation.Get("reply"))
	channel = a.resolve(reply.Get("channel"))
	switch {
	case channel.Exists():
		// The operation's QoS and retain flag are those of the request.
		if a.usesMQTT(channel.Get("address"), channel, operation) {
			a.addChannel(channel, yamldoc.Node{}, replyRole)
		}
	case usesMQTT && reply.Get("address").Exists():
		a.addUnknown(reply.Get("address"), replyRole, "the request names the address of its reply")
	}
}

func (a *application) addChannel(channel, operation yamldoc.Node, role model.Role) {
	address := channel.Get("address")
	a.addresses[address.Text()] = true
	comment, isComment := address.HashComment()
	switch {
	case isComment && role == model.Subscribe:
		a.document.YAMLComments = append(a.document.YAMLComments, model.NewUse(role, comment))
	case address.Text() == "":
		a.addUnknown(cmp.Or(address, channel), role, "the channel has no address")
	default:
		a.add(address, operation, role)
	}
}

func (a *application) addUnknown(at yamldoc.Node, role model.Role, reason string) {
	use := model.NewUse(role, textfile.Value{Text: model.NamedUnknown("address"), Place: at.Place()})
	use.Reason = reason
	a.addOnce(use)
}

func (a *application) add(address, operation yamldoc.Node, role model.Role) {
	if address.Text() == "" {
		return
	}
	use := model.NewUse(role, address.Value())
	use.Template = true
	if qos, err := strconv.Atoi(a.binding(operation, "qos").Text()); err == nil {
		use.QoS = qos
	}
	if role == model.Publish {
		a.binding(operation, "retain").Decode(&use.Retain)
	}
	a.addOnce(use)
}

// addOnce leaves out an operation that does with a channel just what an earlier one did.
func (a *application) addOnce(use *model.Use) {
	key := useKey{use.Place, use.Role, use.QoS, use.Retain}
	if !a.seen[key] {
		a.seen[key] = true
		a.client.Uses = append(a.client.Uses, use)
	}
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
	switch {
	case len(protocols) > 0:
		return slices.ContainsFunc(protocols, isMQTT)
	case a.servers.exist:
		return a.servers.mqtt
	}
	return !strings.HasPrefix(address.Text(), "/")
}

func isMQTT(protocol string) bool { return strings.Contains(strings.ToLower(protocol), "mqtt") }

// servers says whether a document has any server, one that speaks MQTT, and one whose protocol is not known.
type servers struct{ exist, mqtt, unknown bool }

func (a *application) readServers() {
	for _, server := range a.root.Get("servers").Pairs() {
		protocol := a.resolve(server).Get("protocol").Text()
		a.servers.exist = true
		a.servers.mqtt = a.servers.mqtt || isMQTT(protocol)
		a.servers.unknown = a.servers.unknown || protocol == ""
	}
}

// mayUseMQTT is false only if the document has servers, and all are known to speak something else.
func (a *application) mayUseMQTT() bool {
	return !a.servers.exist || a.servers.mqtt || a.servers.unknown
}
