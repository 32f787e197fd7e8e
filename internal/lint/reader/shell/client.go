package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// readCommand adds a client for the MQTT command in a simple command, if it has one,
// and for each further one that mq work or mq serve would run.
func (s *script) readCommand(statement *syntax.Stmt, command *syntax.CallExpr) {
	firstLine := s.place(statement.Pos()).Line
	var args []model.Subject
	for _, word := range command.Args {
		for _, field := range s.fields(word) {
			args = append(args, s.subject(field, s.place(word.Pos()), firstLine))
		}
	}
	for c := s.findCall(args); c != nil; c = s.findCall(c.child) {
		if offset, comment, found := s.commentAfter(command); found && c.lostFilterTo(comment) {
			subject := s.subject("", s.code.PlaceOf(offset), firstLine)
			s.document.Expansions = append(s.document.Expansions, model.Expansion{Subject: subject, Role: c.roleOfLostFilter()})
		}
		s.addClient(c)
	}
}

func (s *script) subject(text string, place textfile.Place, firstLine int) model.Subject {
	return model.Subject{
		Value:     textfile.Value{Text: text, Place: place},
		Statement: int32(firstLine),
		Unrolled:  s.unrolling > 0,
	}
}

// commentAfter returns the comment that follows a command, on the same line or after
// a backslash on the next: the offset of its # in the file, and the text after that.
func (s *script) commentAfter(command *syntax.CallExpr) (offset int, comment string, found bool) {
	rest := s.code.Text[min(int(command.End().Offset()), len(s.code.Text)):]
	rest = strings.TrimLeft(rest, " \t")
	rest = strings.TrimPrefix(rest, "\\\n")
	rest = strings.TrimLeft(rest, " \t")
	line, _, _ := strings.Cut(rest, "\n")
	comment, found = strings.CutPrefix(line, "#")
	return len(s.code.Text) - len(rest), strings.TrimSpace(comment), found
}

var (
	// filterFlags take a filter as their value.
	filterFlags = []string{"topic", "filter-out", "unsubscribe", "filter"}
	// filterSubstitutes are the flags with which a command needs no filter among its arguments.
	filterSubstitutes = []string{"topic", "unsubscribe", "url", "options-file", "filter", "file", "help", "version"}
)

// lostFilterTo reports whether the # that starts a comment after the call was meant as its filter.
func (c *call) lostFilterTo(comment string) bool {
	if slices.Contains(filterFlags, c.dangling) {
		return true
	}
	needsFilter := !c.mosquitto && slices.Contains([]string{"sub", "work", "match"}, c.command)
	mayHaveFilter := c.uncertain || len(c.positional) > 0 || slices.ContainsFunc(filterSubstitutes, c.has)
	if !needsFilter || mayHaveFilter {
		return false
	}
	// After the filter of mq match comes a topic, which can look like any comment.
	// The other commands would go on with a flag, more levels, a pipe or a redirection.
	return c.command == "match" || comment == "" || strings.ContainsAny(comment[:1], "-/|>")
}

// roleOfLostFilter returns what the call would have done with a filter that a comment took.
func (c *call) roleOfLostFilter() model.Role {
	switch {
	case c.command == "pub" || c.command == "rr":
		return model.Publish
	case c.command == "match" || c.command == "route" || c.dangling == "filter-out" || c.dangling == "unsubscribe":
		return model.Exclude
	}
	return model.Subscribe
}

func (s *script) addClient(c *call) {
	client := &model.Client{
		ID:       c.last("id"),
		Version:  c.last("protocol-version"),
		BeforeV5: c.beforeV5(),
		// mq itself spreads its filters over as many requests as the broker needs.
		SubscribesAtOnce: c.mosquitto,
	}
	add := func(use model.Use, args ...[]model.Subject) {
		subjects := s.takeExpansions(use.Role, slices.Concat(args...))
		for _, arg := range subjects {
			added := use
			added.Subject = arg
			client.Uses = append(client.Uses, &added)
		}
	}
	topics, positional := c.topics(), c.positional
	if c.mosquitto {
		positional = nil // mosquitto's clients take topics only from flags
	}
	subscription := model.Use{Role: model.Subscribe, QoS: c.qos(), WantsRetained: c.has("retained-only") || c.has("remove-retained")}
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
		add(model.Use{Role: model.Publish, QoS: c.qos()}, c.flags["response-topic"])
	case "match", "route":
		// Their arguments may be wrong on purpose, so they are not uses.
		s.takeExpansions(model.Exclude, slices.Concat(positional, c.flags["filter"], c.flags["subscribe"]))
	}
	add(model.Use{Role: model.Publish, QoS: model.UnknownQoS, Retain: c.isOn("will-retain")}, c.flags["will-topic"])
	s.document.Clients = append(s.document.Clients, client)
}

// takeExpansions records the arguments that lose their $share, $queue or $SYS to
// the shell, and returns the others.
func (s *script) takeExpansions(role model.Role, args []model.Subject) (intact []model.Subject) {
	for _, arg := range args {
		if e, found := expansionOf(arg); found {
			e.Role = role
			s.document.Expansions = append(s.document.Expansions, e)
		} else {
			intact = append(intact, arg)
		}
	}
	return intact
}

// expansionOf looks at the start of an argument, and after an = for mq route's NAME=FILTER.
func expansionOf(arg model.Subject) (model.Expansion, bool) {
	for _, prefix := range topicPrefixes {
		mark := string(prefix.mark)
		if strings.HasPrefix(arg.Text, mark+"/") || strings.Contains(arg.Text, "="+mark+"/") {
			return model.Expansion{Subject: arg, Variable: prefix.variable, Left: strings.Replace(arg.Text, mark, "", 1)}, true
		}
	}
	return model.Expansion{}, false
}
