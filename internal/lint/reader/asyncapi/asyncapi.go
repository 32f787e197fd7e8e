package lint

import (
	"net/url"
	"strconv"
	"strings"

	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
	"example.com/mq/pkg/match"
)

// An asyncAPI is a document that describes one application.
type asyncAPI struct {
	root yamldoc.Node
	// children indexes the mappings that references have led through.
	children map[yamldoc.Node]map[string]yamldoc.Node
	sends    []*publication
	receives []*subscription
	seen     map[channelUse]bool

	ownBeatsTraits bool
}

type channelUse struct {
	address  string
	receives bool
}

func (c *checker) checkAsyncAPI(file *textfile.File) error {
	documents, err := parseKeyed(file, "asyncapi")
	for _, root := range documents {
		a := &asyncAPI{root: root, children: map[yamldoc.Node]map[string]yamldoc.Node{}, seen: map[channelUse]bool{}}
		switch major, _, _ := strings.Cut(root.Get("asyncapi").Text(), "."); major {
		case "2":
			a.readVersion2()
		case "3":
			a.readVersion3()
		default:
			return otherKind(file, "AsyncAPI 2 or 3")
		}
		c.checkDesign(&design{clients: [][]*subscription{a.receives}, publications: a.sends, partial: true})
	}
	return err
}

// In version 2, "publish" is what others do to the application, and "subscribe"
// what they do to get its messages. A channel with a wildcard is a filter either way.
func (a *asyncAPI) readVersion2() {
	for key, channel := range a.root.Get("channels").Pairs() {
		channel = a.resolve(channel)
		publish, subscribe := a.resolve(channel.Get("publish")), a.resolve(channel.Get("subscribe"))
		if !a.usesMQTT(key, channel, publish, subscribe) {
			continue
		}
		isFilter := match.CheckTopic(key.Text()) != nil
		if publish.Exists() || isFilter {
			a.use(key, publish, true)
		}
		if !isFilter && (subscribe.Exists() || !publish.Exists()) {
			// Nobody can publish to a group, so it can only be meant as a filter.
			a.use(key, subscribe, match.Rules{}.NamesGroup(key.Text()))
		}
	}
}

func (a *asyncAPI) readVersion3() {
	a.ownBeatsTraits = true
	for _, operation := range a.root.Get("operations").Pairs() {
		operation = a.resolve(operation)
		channel := a.resolve(operation.Get("channel"))
		if action := strings.ToLower(operation.Get("action").Text()); a.usesMQTT(channel.Get("address"), channel, operation) && (action == "send" || action == "receive") {
			a.use(channel.Get("address"), operation, action == "receive")
		}
	}
	for _, channel := range a.root.Get("channels").Pairs() {
		channel = a.resolve(channel)
		if address := channel.Get("address"); !a.seen[channelUse{address.Text(), true}] && a.usesMQTT(address, channel) && !a.seen[channelUse{address.Text(), false}] {
			a.use(address, yamldoc.Node{}, match.CheckPublish(address.Text()) != nil)
		}
	}
}

// use records an address once for each direction, as channels may share one. One that is null is only known at run time.
func (a *asyncAPI) use(address, operation yamldoc.Node, receives bool) {
	if address.Text() == "" || a.seen[channelUse{address.Text(), receives}] {
		return
	}
	a.seen[channelUse{address.Text(), receives}] = true
	qos, err := strconv.Atoi(a.setting(operation, "qos").Text())
	if err != nil {
		qos = unknownQoS
	}
	if receives {
		a.receives = append(a.receives, &subscription{name: templateName(address.Value()), qos: qos})
		return
	}
	p := &publication{name: templateName(address.Value()), qos: qos}
	a.setting(operation, "retain").Decode(&p.retain)
	a.sends = append(a.sends, p)
}

// setting returns a key of the operation's mqtt binding, or of its traits'. A later
// trait beats an earlier one. Traits beat the operation in version 2, but not in 3.
func (a *asyncAPI) setting(operation yamldoc.Node, key string) (value yamldoc.Node) {
	sources := append(operation.Get("traits").Items(), operation)
	if !a.ownBeatsTraits {
		sources = append([]yamldoc.Node{operation}, operation.Get("traits").Items()...)
	}
	for _, source := range sources {
		if n := a.resolve(a.resolve(a.resolve(source).Get("bindings")).Get("mqtt")).Get(key); n.Exists() {
			value = n
		}
	}
	return value
}

// usesMQTT goes by the channel's own servers, or else by its bindings, or else by the
// document's servers. With none of those, it takes the channel to be MQTT's unless
// its address looks like the path of a URL.
func (a *asyncAPI) usesMQTT(address, channel yamldoc.Node, operations ...yamldoc.Node) bool {
	var protocols []string
	for _, server := range channel.Get("servers").Items() {
		if server.IsScalar() { // version 2 has names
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
func (a *asyncAPI) resolve(n yamldoc.Node) yamldoc.Node {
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

func (a *asyncAPI) child(parent yamldoc.Node, key string) yamldoc.Node {
	if a.children[parent] == nil {
		a.children[parent] = map[string]yamldoc.Node{}
		for k, v := range parent.Pairs() {
			a.children[parent][k.Text()] = v
		}
	}
	return a.children[parent][key]
}
