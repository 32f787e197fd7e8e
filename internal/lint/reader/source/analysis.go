package source

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/parallel"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/eval"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
	"example.com/mq/internal/text/textfile"
)

// An analysis is the uses in all the files of a project.
type analysis struct {
	project *project.Project
	uses    map[string][]use // by path
	// faults says, by path, why a file that seems to use MQTT could not be read, or not all of it.
	faults   map[string][]error
	gateways gateways
}

// A use is a topic at the place where it is listed.
type use struct {
	topic
	role model.Role
	// statement is the first token of the call. isAlternative is set when one run of that call has only some of its uses.
	statement     int
	isAlternative bool
	path          []step // the calls of wrappers that lead to it
}

// findings are what one file leads to. The uses may be in other files, where its wrappers are called.
type findings struct {
	uses   []use
	faults []error
	// hasBuilder is set when the file makes messages or filters apart from sending them.
	hasBuilder bool
	// followed has the calls of wrappers, and senders the functions that hand a topic on to a client.
	followed map[*outline.Call]bool
	senders  []*outline.Scope
	// deferred are the sites that call a function of the project, or that only their names suggest.
	deferred []deferredSite
	// literals are the sites in messages that are written out. Each counts only if no call was seen to send it.
	literals []*site
	// suspects are the calls that may be a client's, and explained those of them that were understood.
	suspects  []*outline.Call
	explained map[*outline.Call]bool
}

type deferredSite struct {
	*site
	callee *outline.Scope
}

// takesTopic reports whether the project's function, if there is one, names its parameter as a topic, and not as a payload.
func (d deferredSite) takesTopic() bool {
	if d.callee == nil || d.topic >= len(d.callee.Parameters) {
		return true
	}
	return !slices.Contains([]string{"value", "payload", "state", "data"}, d.callee.Parameters[d.topic].Name)
}

// analyse finds the uses of a project. With isMQTT, each file is taken to be about MQTT.
func analyse(p *project.Project, isMQTT bool) *analysis {
	a := &analysis{project: p, uses: map[string][]use{}, faults: map[string][]error{}, gateways: gatewaysOf(p)}
	all := make([]findings, len(p.Sources))
	parallel.For(len(all), func(i int) { all[i] = a.examine(p.Sources[i], isMQTT) })

	followed, senders := map[*outline.Call]bool{}, map[*outline.Scope]bool{}
	for _, f := range all {
		for c := range f.followed {
			followed[c] = true
		}
		for _, function := range f.senders {
			senders[function] = true
		}
	}
	// A deferred site stands for itself only if no client's call was found behind it.
	parallel.For(len(all), func(i int) {
		for _, d := range all[i].deferred {
			if !d.takesTopic() {
				d.belief = min(d.belief, ifTopicShaped)
			}
			if !followed[d.call] && !senders[d.callee] {
				a.follow(d.site, &all[i])
			}
		}
	})
	a.followUnsent(all)
	for _, f := range all {
		for _, u := range f.uses {
			a.uses[u.at.Path] = append(a.uses[u.at.Path], u)
		}
	}
	for i, f := range all {
		path := p.Sources[i].Path
		a.faults[path] = f.faults
		if err := f.unreadCall(followed, len(a.uses[path]) > 0); err != nil {
			a.faults[path] = append(f.faults, err)
		}
	}
	return a
}

// followUnsent adds the uses of the literals that no other use has its topic from.
func (a *analysis) followUnsent(all []findings) {
	sent := map[outline.Span]bool{}
	for _, f := range all {
		for _, u := range f.uses {
			sent[u.field] = true
		}
	}
	for i := range all {
		for _, s := range all[i].literals {
			if !sent[s.topics[0]] {
				a.follow(s, &all[i])
			}
		}
	}
}

// mayHaveSites is a quick test that spares most files from being lexed.
func mayHaveSites(text string) (mayHave, seemsMQTT bool) {
	text = lowerASCII(text)
	hasVerb := hasAny(text, "publish", "subscribe")
	seemsMQTT = hasMQTTWord(text) && (hasVerb || hasAny(text, "topic", "will", "send", "destinationname", "observe"))
	return seemsMQTT || hasVerb && hasQuotedCall(text) || hasAny(text, "@messagepattern", "@eventpattern"), seemsMQTT
}

// lowerASCII is several times faster than strings.ToLower on a text with any other letter.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if c-'A' < 26 {
			lower[i] = c | 0x20
		}
	}
	return string(lower)
}

// hasQuotedCall reports whether a call of publish or subscribe may be given a topic. Those of RxJS and stores get a function.
func hasQuotedCall(text string) bool {
	for _, verb := range []string{"publish", "subscribe"} {
		for _, after := range strings.Split(text, verb)[1:] {
			name, arguments, isCall := strings.Cut(after[:min(len(after), 80)], "(")
			first, _, _ := strings.Cut(arguments, ",")
			if isCall && !strings.ContainsAny(name, " \n.") && !hasAny(first, "=>", "->", "function") && !strings.HasPrefix(first, ")") {
				return true
			}
		}
	}
	return false
}

func (a *analysis) examine(source *project.Source, isMQTT bool) (found findings) {
	// Bundles are most of the bytes of many a tree, and all that matters of one is whether it names a client.
	if source.IsForeign() && !hasAny(source.Text, "qtt", "QTT", "quitto", "Paho", "PubSubClient", "IoTData", "IotData", "Greengrass") {
		return found
	}
	mayHave, seemsMQTT := mayHaveSites(source.Text)
	if !mayHave && !isMQTT && !a.gateways.mayBeCalledIn(source.Text) {
		return found
	}
	f, err := source.Outline()
	if err != nil {
		if seemsMQTT {
			found.faults = []error{err}
		}
		return found
	}
	e := evidenceIn(a.project, f)
	e.hasMQTT, e.gateways = e.hasMQTT || isMQTT, a.gateways
	found.followed, found.explained = map[*outline.Call]bool{}, map[*outline.Call]bool{}
	found.suspects = e.suspects(f)
	found.hasBuilder = slices.ContainsFunc(f.Calls, func(c *outline.Call) bool {
		_, isBuilder := builderSignature(c)
		return isBuilder
	})
	for _, c := range f.Calls {
		if will := e.willSite(c); will != nil {
			a.follow(will, &found)
		}
		s := siteOf(c, e)
		if s == nil {
			continue
		}
		var callee *outline.Scope
		if s.proof != byName && s.proof != byFile {
			callee = a.project.Callee(c)
		}
		if callee != nil || s.proof == byTopicOnly {
			found.deferred = append(found.deferred, deferredSite{s, callee})
		} else {
			a.follow(s, &found)
		}
	}
	for _, p := range f.Properties {
		if s := literalSite(p); s != nil && e.hasMQTT {
			found.literals = append(found.literals, s)
		}
		if role, isTopic := propertyRole(p); isTopic && e.hasMQTT && !p.Value.IsEmpty() && !isReceived(p) {
			a.follow(&site{signature: signature{role: role, isBuilder: true}, belief: always, topics: []outline.Span{p.Value}}, &found)
		}
	}
	return found
}

// isReceived reports whether a property is only copied from another message.
func isReceived(p outline.Property) bool { return p.Value.Len() > 1 && p.Value.Last() == p.Name }

// siteOf returns the site that a call is, or nil.
func siteOf(c *outline.Call, e evidence) *site {
	signature, found := signatureOf(c)
	if !found {
		signature, found = ownSignature(c)
	}
	if gateway, isGateway := e.gateways.signatureOf(c); isGateway {
		signature, found = gateway, true
	}
	if !found || isVariant(c) {
		return nil
	}
	s := &site{signature: signature, call: c, arguments: c.Arguments()}
	if first := outline.Pick(s.arguments, s.topic, topicNames()...); !first.IsEmpty() {
		s.topics = append(s.topics, first)
	}
	if chain := levelChain(c); !chain.IsEmpty() {
		s.topics = append(s.topics, chain)
	}
	for i := s.topic + 1; s.isVariadic && i < len(s.arguments); i++ {
		if s.arguments[i].Name == "" {
			s.topics = append(s.topics, s.arguments[i].Value)
		}
	}
	if len(s.topics) == 0 || isNeverSent(c) {
		return nil
	}
	s.belief = e.judge(c, signature)
	if s.belief == never {
		return nil
	}
	return s
}

// A listedCall is the uses that one call has at the same time.
type listedCall struct {
	uses   []*model.Use
	inTest bool
}

// callsIn returns the uses of each call in a source, with their places in the text that it was made from.
func (a *analysis) callsIn(source *project.Source, code textfile.Excerpt) (calls []listedCall) {
	uses := a.uses[source.Path]
	slices.SortStableFunc(uses, func(a, b use) int { return cmp.Or(a.statement-b.statement, a.at.From-b.at.From) })
	type key struct {
		at   int
		role model.Role
		text string
	}
	seen, perPlace := map[key]bool{}, map[int]int{}
	for _, u := range uses {
		perPlace[u.at.From]++
	}
	var previous use
	for _, u := range uses {
		if seen[key{u.at.From, u.role, u.text}] {
			continue
		}
		seen[key{u.at.From, u.role, u.text}] = true
		place := func(token int) textfile.Place { return code.PlaceOf(int(u.at.Tokens[token].Offset)) }
		listed := model.NewUse(u.role, textfile.Value{Text: u.text, Place: place(u.at.From)})
		listed.Statement = int32(place(u.at.StatementStart(u.statement)).Line)
		listed.Reason = u.reason
		listed.QoS, listed.Retain, listed.Unrolled = u.qos, u.retain && u.role == model.Publish, perPlace[u.at.From] > 1
		if len(calls) == 0 || u.statement != previous.statement || u.isAlternative || previous.isAlternative {
			calls = append(calls, listedCall{inTest: a.project.InTest(u.at.File, u.at.From)})
		}
		last := &calls[len(calls)-1]
		last.uses, previous = append(last.uses, listed), u
	}
	return calls
}

// follow adds the uses of a site.
func (a *analysis) follow(s *site, found *findings) {
	w := walk{analysis: a, site: s, found: found}
	uses := reader.WithoutUnlikely(w.usesAt(nil), func(u use) reader.Alternative[outline.Span] {
		return reader.Alternative[outline.Span]{At: u.at, Role: u.role, Text: u.text}
	})
	if !s.isLiteral {
		uses = append(uses, w.guesses(uses)...)
	}
	options, _ := eval.Each(a.project, s.scope(), &w.budget, s.options)
	for _, u := range uses {
		if w.isSentElsewhere(u) {
			found.explained[s.call] = true
			continue
		}
		if s.belief != always && !isTopicShaped(u.text) {
			continue
		}
		switch {
		case !s.belief.covers(u.role, u.text):
			u.withhold("nothing says that %.80q is meant for MQTT")
		case u.at.Language != outline.C && !utf8.ValidString(u.text):
			// Only C sends the bytes of the file as they are.
			u.withhold("the file is not in UTF-8, so %.80q depends on the encoding that it is read with")
		case u.role == model.Publish && hasAny(u.text, "+", "#") && w.isGuarded(u.path):
			u.withhold("a condition decides whether %.80q is published")
		}
		if len(options) == 1 {
			u.qos, u.retain = max(u.qos, options[0].qos), u.retain || options[0].retain
		}
		found.uses = append(found.uses, u)
		w.isSender = true
	}
	if w.isSender || s.belief == always {
		found.explained[s.call] = true
		found.senders = append(found.senders, s.scope().Nearest(outline.Function, outline.Root))
		for _, c := range w.callers {
			found.followed[c] = true
			found.senders = append(found.senders, c.Scope().Nearest(outline.Function, outline.Root))
		}
	}
}
