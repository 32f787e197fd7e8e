package gosource

import (
	"go/token"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
)

// A site is followed to callers this many levels up, and for a field of a parameter fewer.
const (
	maxCallers      = 8
	maxFieldCallers = 4
)

// A place is where a use is listed.
type place struct {
	file           *file
	pos, statement token.Pos
}

// A use is one topic that reaches a site.
type use struct {
	place
	role            model.Role
	text, reason    string
	qos             int
	retain, noLocal bool
	field           *member // as that of its value
}

// knownText returns the parts of the topic that are known.
func (u use) knownText() string { return model.FillUnknowns(u.text, "") }

// A search finds the uses of a program.
type search struct {
	*program
	uses map[*file][]use
	seen map[use]bool
	// followed has the calls that a site has been followed to.
	followed map[*call]bool
	// prefixing has the packages with a site that puts something before a topic that it could not be followed to.
	prefixing map[*goPackage]bool
	// fromFields has the uses whose topic is a field with no one default; see followFields.
	fromFields []use
	fieldRoles map[fieldRole]bool
}

func (p *program) findUses() map[*file][]use {
	if !slices.ContainsFunc(p.files, func(f *file) bool { return speaksOfMQTT(f.text) }) {
		return nil
	}
	const leastSteps, stepsPerByte = 1_000_000, 1
	p.stepsLeft = leastSteps
	for _, f := range p.files {
		p.stepsLeft += stepsPerByte * int64(len(f.text))
	}
	s := &search{
		program: p, uses: map[*file][]use{}, seen: map[use]bool{},
		followed: map[*call]bool{}, prefixing: map[*goPackage]bool{}, fieldRoles: map[fieldRole]bool{},
	}
	files := parseAll(slices.DeleteFunc(slices.Clone(p.files), func(f *file) bool { return !mayHaveSites(f.text) }))
	for _, f := range files {
		for _, found := range p.sitesIn(f) {
			s.add(found)
		}
	}
	s.followFields()
	for _, f := range files {
		for _, c := range callsThatMayTakeTopics(f) {
			s.addOwnClient(c)
		}
	}
	s.followFields()
	return s.uses
}

func (s *search) add(from *site) {
	at := place{from.file, from.pos, from.statement}
	uses := reader.WithoutUnlikely(s.follow(from, nil, at), func(u use) reader.Alternative[place] {
		return reader.Alternative[place]{At: u.place, Role: u.role, Text: u.text}
	})
	for _, u := range uses {
		if u.place == at && strings.HasSuffix(model.FillUnknowns(u.text, "\x00"), "/\x00") && nameHas(u.text, "topic") {
			s.prefixing[packageOf(from.file)] = true
		}
		if u.field != nil {
			s.fromFields = append(s.fromFields, u)
		} else {
			s.list(u)
		}
	}
}

func (s *search) list(u use) {
	u.field = nil
	if !s.seen[u] {
		s.seen[u] = true
		s.uses[u.file] = append(s.uses[u.file], u)
	}
}

func (s *search) addOwnClient(c *call) {
	if s.followed[c] || s.siteOfCall(c) != nil {
		return
	}
	target := s.calleeOf(c.file, c.CallExpr)
	if from := s.siteOfOwnClient(c, target); from != nil && !s.prefixing[packageOf(target.file)] {
		s.add(from)
	}
}

// follow returns the uses of a site when it is reached through some calls, of which the innermost is first.
func (s *search) follow(from *site, calls []binding, at place) []use {
	general, needed := s.evaluate(from, calls, at)
	if needed.parameter == nil {
		return general
	}
	f := needed.parameter.block.function
	isRecursive := slices.ContainsFunc(calls, func(b binding) bool { return b.function == f })
	if isRecursive || len(calls) >= maxCallers || needed.isField && len(calls) >= maxFieldCallers {
		return general
	}
	isWrapper := !needed.isField && !slices.ContainsFunc(general, func(u use) bool { return !model.IsUnresolved(u.text) })
	generalTexts := map[string]bool{}
	for _, u := range general {
		generalTexts[u.knownText()] = true
	}
	var uses []use
	hasCallers, hasVagueCallers := false, false
	for _, c := range s.callersOf(f) {
		if s.stepsLeft <= 0 {
			return withReason(general, "the program has too many calls to follow them all")
		}
		s.followed[c] = true
		counts := !c.file.isTest() || at.file.isTest()
		hasCallers = hasCallers || counts && c.file.isGiven
		for _, u := range s.follow(from, append(slices.Clip(calls), binding{function: f, call: c.CallExpr, file: c.file}), placeOf(c, needed)) {
			if isWrapper || !generalTexts[u.knownText()] {
				uses = append(uses, u)
			} else if counts {
				hasVagueCallers = true
			}
		}
	}
	if !isWrapper && staysInPlace(general, uses, needed) {
		uses = moveTo(at, uses)
		hasCallers = len(uses) > 0
	}
	if !hasCallers && !needed.isField && f.name != "" {
		general = withReason(general, "no call of "+f.name+" was found")
	}
	if !hasCallers || hasVagueCallers {
		uses = append(uses, general...)
	}
	return uses
}

func placeOf(c *call, needed need) place {
	at := place{c.file, c.Pos(), c.statement}
	if arguments := argumentsFor(c.CallExpr, needed.parameter); len(arguments) > 0 {
		at.pos = arguments[0].Pos()
	}
	return at
}

// staysInPlace reports whether a topic is better shown where it is put together than at the callers.
// That is so when they give only a setting, such as a prefix, and not what tells their topics apart.
func staysInPlace(general, uses []use, needed need) bool {
	if needed.isField {
		return needed.parameter.parameter == receiver || !model.IsUnresolved(general[0].text)
	}
	if strings.HasSuffix(general[0].text, model.NamedUnknown(needed.parameter.name.Name)) {
		return false
	}
	texts := map[string]bool{}
	for _, u := range uses {
		if !u.file.isTest() {
			texts[u.text] = true
		}
	}
	return len(texts) <= len(general)
}

// moveTo lists uses at one place. Those that only tests give are dropped, unless the place is in a test too.
func moveTo(at place, uses []use) []use {
	uses = slices.DeleteFunc(uses, func(u use) bool { return u.file.isTest() && !at.file.isTest() })
	for i := range uses {
		uses[i].place = at
	}
	return uses
}

func withReason(uses []use, reason string) []use {
	for i := range uses {
		uses[i].reason = reason
	}
	return uses
}
