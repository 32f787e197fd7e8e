package shell

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// addClient turns a call into a client with its uses.
func (s *script) addClient(cmd command, c *call) {
	s.clientCalls++
	s.spent += costOfClient
	s.checkComment(cmd, c)
	client := &model.Client{
		ID:       s.subjectIfGiven(cmd, c.last("id")),
		Version:  s.subjectIfGiven(cmd, c.last("protocol-version")),
		BeforeV5: c.beforeV5(),
		// mq itself spreads its filters over as many requests as the broker needs.
		SubscribesAtOnce: c.mosquitto,
	}
	add := func(use model.Use, args ...[]field) {
		for _, arg := range s.takeExpansions(cmd, c, use.Role, slices.Concat(args...)) {
			client.Uses = append(client.Uses, s.useOf(cmd, c, use, arg))
		}
	}
	topics, positional := c.topics(), c.positional
	if c.mosquitto {
		// Its clients take topics only from flags, and an unknown word may be any of those.
		positional = nil
		if len(topics) == 0 && !c.has("unsubscribe") {
			topics = lastUnknown(c.positional, cmd.args)
		}
	}
	subscription := model.Use{Role: model.Subscribe, QoS: c.qos(), WantsRetained: c.has("retained-only") || c.has("remove-retained")}
	subscription.Probe = c.has("exit-after-subscribe") || c.value("count") == "1" || s.inHealthCheck
	switch c.command {
	case "sub":
		add(subscription, topics, positional)
		add(model.Use{Role: model.Exclude, QoS: model.UnknownQoS}, c.flags["filter-out"], c.flags["unsubscribe"])
	case "work":
		add(subscription, topics, positional)
		add(model.Use{Role: model.Publish, QoS: c.qos()}, c.flags["dead-letter"])
	case "pub", "rr":
		if len(topics) == 0 && len(positional) > 0 {
			topics = positional[:1]
		}
		add(model.Use{Role: model.Publish, QoS: c.qos(), Retain: c.isOn("retain")}, topics)
		for _, topic := range c.flags["response-topic"] {
			add(model.Use{Role: c.roleOfResponseTopic(topic.text), QoS: c.qos()}, []field{topic})
		}
	case "match", "route":
		// Their arguments may be wrong on purpose, so they are not uses.
		s.takeExpansions(cmd, c, model.Exclude, slices.Concat(positional, c.flags["filter"], c.flags["subscribe"]))
	}
	add(model.Use{Role: model.Publish, QoS: model.UnknownQoS, Retain: c.isOn("will-retain")}, c.flags["will-topic"])
	if len(client.Uses) > 0 {
		s.results.addClient(client.Uses[0].File.Path, client)
	}
}

// useOf fills in a use with the argument that is its topic.
func (s *script) useOf(cmd command, c *call, use model.Use, arg field) *model.Use {
	use.Subject = s.subject(cmd, arg)
	use.Reason = s.doubtAbout(use.Role, arg)
	if c.runBy == anyProgram && !reader.IsValid(use.Role, use.Text) {
		use.Reason = "the command that it is given to may not run it"
	}
	if use.Reason == "" {
		s.addGuesses(use, arg)
	} else {
		use.Text = unknown
	}
	s.hasUnknownTopic = s.hasUnknownTopic || strings.HasPrefix(use.Text, unknown)
	return &use
}

// roleOfResponseTopic returns Subscribe for the topic on which rr waits for its answer. The
// other side has to publish there, so what only a filter can hold is judged as a publish.
func (c *call) roleOfResponseTopic(topic string) model.Role {
	if c.command == "rr" && topic != "" && topic[0] != '$' && !strings.ContainsAny(topic, "+#") {
		return model.Subscribe
	}
	return model.Publish
}

// lastUnknown returns the last of a command's words if that may be its topic, or else an earlier one that may.
func lastUnknown(positional, words []field) []field {
	at := slices.IndexFunc(positional, func(f field) bool { return strings.HasPrefix(f.text, unknown) || isOneUnknown(f.text) })
	switch {
	case at < 0:
		return nil
	case words[len(words)-1].spread:
		return words[len(words)-1:]
	}
	// The word holds flags too, so a guess at its value is none at the topic.
	return []field{positional[at].withoutGuesses()}
}

// doubtAbout says why a topic that came from an argument may never reach its client, or returns "".
func (s *script) doubtAbout(role model.Role, topic field) string {
	if topic.argument() == nil {
		return ""
	}
	if topic.text == "" {
		return "the argument is empty or missing"
	}
	// A function may publish to some of its arguments and subscribe to others, or leave some out.
	mayBeTurnedAway := func(p piece) bool {
		return p.from.current() != nil && (p.text == "" || role == model.Publish && strings.ContainsAny(p.text, "+#"))
	}
	if s.frame.guarded && slices.ContainsFunc(topic.pieces, mayBeTurnedAway) {
		return "a condition decides whether this value reaches the client"
	}
	return ""
}

// subject places an argument of a command at its word, or at that of the caller that it came from.
func (s *script) subject(cmd command, f field) model.Subject {
	place := s.source.code.PlaceOf(f.at)
	statements := []textfile.Place{s.source.placeOf(cmd.statement), {File: place.File, Line: s.source.enclosingLine}}
	if a := f.caller(); a != nil {
		s.outermostCaller = min(s.outermostCaller, a.frame.depth)
		place = a.source.code.PlaceOf(a.at)
		statements = []textfile.Place{a.source.placeOf(a.command), statements[0]}
	}
	// A comment on the use's own line counts in any case, so Statement can name a command further out.
	statement := statements[0]
	if statement.Line == place.Line && statements[1].File == place.File && statements[1].Line != 0 {
		statement = statements[1]
	}
	return model.Subject{
		Value:     textfile.Value{Text: strings.ReplaceAll(f.text, templateChoice, unknown), Place: place},
		Statement: int32(statement.Line),
		Unrolled:  s.unrolling > 0,
	}
}

func (s *script) subjectIfGiven(cmd command, f *field) *model.Subject {
	if f == nil {
		return nil
	}
	return new(s.subject(cmd, *f))
}
