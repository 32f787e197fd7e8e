package source

import (
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/lex"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// This file tells MQTT's publish and subscribe from those of other systems.

// splitWords returns the words of a name or a path in lower case: "myMQTTClient" has my, mqtt and client.
func splitWords(name string) (words []string) {
	start := 0
	for i := 0; i <= len(name); i++ {
		isLetter := func(i int, is func(rune) bool) bool { return i >= 0 && i < len(name) && is(rune(name[i])) }
		endsWord := !isLetter(i, unicode.IsLetter)
		startsWord := isLetter(i, unicode.IsUpper) && (isLetter(i-1, unicode.IsLower) || isLetter(i+1, unicode.IsLower))
		if (endsWord || startsWord) && i > start {
			words = append(words, strings.ToLower(name[start:i]))
			start = i
		}
		if endsWord {
			start = i + 1
		}
	}
	return words
}

// isMQTTName reports whether a name, a module or a whole text speaks of MQTT or of one of its clients.
func isMQTTName(name string) bool { return hasMQTTWord(strings.ToLower(name)) }

func hasMQTTWord(lower string) bool {
	return hasAny(lower, "mqtt", "mosq", "paho", "pubsubclient", "hivemq", "greengrass") ||
		strings.Contains(lower, "iot") && hasAny(lower, "awsiot", "aws-iot", "aws_iot", "iot-data", "iotdata")
}

// isOtherSystem reports whether a word names another system that has publish or subscribe.
func isOtherSystem(word string) bool {
	switch word {
	case "redis", "ioredis", "aioredis", "jedis", "lettuce", "redisson", "hiredis", "valkey", "nats", "stan", "jetstream", "stomp", "stompjs", "sockjs",
		"kafka", "kafkajs", "rdkafka", "amqp", "amqplib", "rabbit", "rabbitmq", "pika", "kombu", "lapin", "ros", "rospy", "rclpy", "rclcpp", "roslib",
		"rosrust", "sns", "zmq", "zeromq", "pubnub", "pusher", "ably", "particle", "spark", "meteor", "faye", "cometd", "centrifuge", "autobahn", "wamp",
		"pulsar", "dojo", "supabase", "zenoh", "nsq", "dapr", "pubsub", "postal", "graphql", "appwrite", "jms", "vertx", "lcm", "blinker",
		"mercure", "signalr", "centrifugo", "bayeux", "actioncable":
		return true
	}
	return false
}

// isInProcess reports whether a word names something within a program that has publish or subscribe.
func isInProcess(word string) bool {
	switch word {
	case "bus", "eventbus", "event", "events", "emitter", "store", "subject", "observable", "rx", "rxjs", "reactivex", "reactor", "mediator",
		"mediatr", "aggregator", "dispatcher", "nh", "nc", "channel", "broadcast", "watch", "jquery", "amplify", "redux", "flux", "mono":
		return true
	}
	return false
}

// A sign is what a name says about an object.
type sign byte

const (
	noSign sign = iota
	ofMQTT
	ofOther
	ofBoth // as in mqttEvents
)

func signOf(name string) sign {
	words := splitWords(name)
	// PubSubClient and the PubSub of AWS Amplify are MQTT clients, and any other "pub sub" is not.
	isOther := slices.ContainsFunc(words, isOtherSystem) || slices.ContainsFunc(words, isInProcess) || strings.HasSuffix(name, "$") ||
		strings.Contains(name, "PubSub") && !strings.Contains(name, "PubSubClient")
	switch isMQTT := isMQTTName(name); {
	case strings.EqualFold(name, "pubsubclient") || strings.Contains(name, "aws-amplify") || isMQTT && (!isOther || strings.Contains(name, ".")):
		return ofMQTT
	case isMQTT:
		return ofBoth
	case isOther:
		return ofOther
	}
	return noSign
}

// evidence is what a file as a whole says.
type evidence struct {
	project  *project.Project
	gateways gateways
	hasMQTT  bool // its code, its imports or its name speak of MQTT
	hasOther bool // it imports another messaging system
}

func evidenceIn(p *project.Project, f *outline.File) evidence {
	e := evidence{project: p, hasMQTT: isMQTTName(f.Path[strings.LastIndexAny(f.Path, `/\`)+1:])}
	for _, imported := range f.Imports {
		e.hasMQTT = e.hasMQTT || isMQTTName(imported.Module)
		e.hasOther = e.hasOther || !isMQTTName(imported.Module) && slices.ContainsFunc(splitWords(imported.Module), isOtherSystem)
	}
	e.hasMQTT = e.hasMQTT || hasPahoCallback(f)
	if !e.hasMQTT && isMQTTName(f.Source) {
		e.hasMQTT = slices.ContainsFunc(f.Tokens, func(t lex.Token) bool {
			return (t.Kind == lex.Word || t.Kind == lex.String && !strings.Contains(t.Text, " ")) && isMQTTName(t.Text)
		})
	}
	return e
}

// hasPahoCallback reports whether a function takes what paho passes: the client, userdata, and more.
func hasPahoCallback(f *outline.File) bool {
	if f.Language != outline.Python {
		return false
	}
	for _, functions := range f.Functions {
		if all := functions[0].Parameters; len(all) >= 3 && strings.ReplaceAll(all[1].Name, "_", "") == "userdata" {
			return true
		}
	}
	return false
}

// A belief says which topics of a call are taken for MQTT's.
type belief byte

const (
	never       belief = iota
	onlyIfValid        // it has levels and is valid
	ifWildcard         // it has levels, of which one is a wildcard
	ifValid            // that, or it has levels, is valid, and does not start with a slash as paths on the web do
	ifTopicShaped
	always
)

// covers reports whether a text with levels is believed to be MQTT's.
func (b belief) covers(role model.Role, text string) bool {
	if b == onlyIfValid {
		return reader.IsValid(role, text)
	}
	if b >= ifTopicShaped || b == ifValid && reader.IsValid(role, text) && !strings.HasPrefix(text, "/") {
		return true
	}
	return slices.ContainsFunc(strings.Split(text, "/"), func(level string) bool { return level == "+" || level == "#" })
}

// judge says how far a call with the signature of a client's is believed to be one.
func (e evidence) judge(c *outline.Call, s signature) belief {
	if s.proof == byName {
		return always
	}
	if s.proof != byContext && s.proof != byTopicOnly && !e.hasMQTT {
		return never
	}
	receiver := e.receiverSign(c)
	switch {
	case receiver == ofOther && (s.proof != byFile || e.hasOther):
		return never
	case s.proof == byFile:
		return always
	case s.proof == byReceiver:
		if receiver == ofMQTT && (c.Name != "send" || strings.Contains(c.Source, "Paho")) {
			return always
		}
		if receiver == ofMQTT || receiver == noSign && c.Name == "connect" {
			return ifTopicShaped
		}
	case s.proof == byTopicOnly:
		isNest := c.Text(c.At-1) == "@" && e.project.Mentions("Transport.MQTT")
		if !isNest && receiver != ofMQTT && !isMQTTName(c.Name) && (!e.hasMQTT || e.hasOther) {
			return never
		}
		// What is sent to an actor or a channel may as well be a request to subscribe.
		if slices.Contains(splitWords(c.Name), "send") {
			return onlyIfValid
		}
		return ifTopicShaped
	default:
		return e.judgeCommonName(c, receiver)
	}
	return never
}

func (e evidence) judgeCommonName(c *outline.Call, receiver sign) belief {
	name := strings.ToLower(c.Receiver.LastWord())
	isClient := hasAny(name, "client", "conn") || slices.Contains([]string{"c", "cl", "cli", "mc", "mq", "device"}, name)
	switch {
	case receiver == ofMQTT && (c.Receiver.Last() != ")" || isClient || hasAny(name, "unwrap", "lock", "blocking", "async")):
		return always
	case receiver != noSign:
		return ifTopicShaped
	case e.hasMQTT && !e.hasOther && isClient:
		return always
	case e.hasOther && !e.hasMQTT:
		return never
	case e.hasMQTT:
		return ifTopicShaped
	}
	// Other systems have slashes too, so it takes one more sign to list a topic, and two to call it wrong.
	isInMQTTProject := e.project.Speaks(isMQTTName)
	switch {
	case isInMQTTProject && (isClient || c.Receiver.IsEmpty()):
		return ifTopicShaped
	case isInMQTTProject || isClient:
		return ifValid
	}
	return ifWildcard
}

// receiverSign returns the first sign among the words that lead to a call's receiver.
func (e evidence) receiverSign(c *outline.Call) sign {
	var words []string
	switch {
	case !c.Receiver.IsEmpty():
		words = e.project.Origin(c.Receiver).Words
	case len(c.Shared[c.Name]) > 0:
		words = e.project.Origin(c.Span(c.At, c.At+1)).Words
	case c.Language.HasImplicitThis:
		for _, class := range e.project.Classes(c.File, c.Scope().Owner) {
			words = append(words, project.Bases(class)...)
		}
	}
	for _, word := range words {
		if s := signOf(word); s != noSign {
			return s
		}
	}
	return noSign
}

// isTopicShaped reports whether a text has levels, and is not plainly a sentence, an address or a destination of STOMP.
func isTopicShaped(text string) bool {
	known := model.FillUnknowns(text, "x")
	for _, prefix := range []string{"/topic/", "/queue/", "/app/", "/user/", "/exchange/", "projects/", "arn:", "{", "<"} {
		if strings.HasPrefix(known, prefix) {
			return false
		}
	}
	return strings.Contains(known, "/") && !model.IsUnresolved(text) && !hasAny(known, "://", "\n", `"`, "*") && strings.Count(known, " ") < 2
}

// isNeverSent reports whether a call stands where a test expects it to be refused, or only describes it to a mock.
func isNeverSent(c *outline.Call) bool {
	isRefusal := func(word string) bool {
		word = strings.ToLower(word)
		return hasAny(word, "raises", "throws", "tothrow", "_throw", "thrown", "rejects", "assertfails", "should_panic", "is_err", "unwrap_err", "err_inval")
	}
	if first := c.Receiver.First(); first == "verify" || c.Receiver.Find("Received", "DidNotReceive", "should", "when") >= 0 {
		return true
	}
	for at, n := c.At, 0; at >= 0 && n < 12; at, n = c.Parent(at), n+1 {
		before := c.Text(c.Parent(at) - 1)
		if isRefusal(before) || slices.Contains([]string{"Setup", "Verify", "verify", "every", "coEvery", "coVerify", "EXPECT_CALL"}, before) ||
			before == "when" && c.Language == outline.Java || isAssertion(before) && slices.ContainsFunc(assertionWords(c.File, c.Parent(at)), isRefusal) {
			return true
		}
	}
	for s := c.Scope(); s != nil; s = s.Outer {
		if s.Kind == outline.Block && c.Language == outline.Python && slices.ContainsFunc(s.Header.Words(), isRefusal) {
			return true
		}
		if s.Kind == outline.Function && isTestOfRefusal(s) {
			return true
		}
	}
	return false
}

func isAssertion(name string) bool { return hasAny(strings.ToLower(name), "expect", "assert") }

// assertionWords returns the words in the brackets of an assertion, and in the chain after them.
func assertionWords(f *outline.File, open int) []string {
	return append(f.Inside(open).Words(), f.Expression(f.Mate(open)+1).Words()...)
}

// isTestOfRefusal reports whether the attributes, the name or the title of a function say that it tests what must fail.
func isTestOfRefusal(function *outline.Scope) bool {
	title := function.Name
	if outer := function.CallAt(function.Parent(function.From)); outer != nil && (outer.Name == "it" || outer.Name == "test") {
		title = "test " + function.Text(outer.Open+1)
	}
	for i := max(function.Header.From, function.Header.To-64); i < function.Header.To; i++ {
		if word := function.Text(i); word == "should_panic" || word == "ExpectedException" || word == "expected" && function.Text(i+1) == "=" {
			return true
		}
	}
	title = strings.ToLower(title)
	return strings.Contains(title, "test") && hasAny(title, "invalid", "illegal", "malformed", "reject", "refuse", "bad")
}
