package lint

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/match"
)

// This file has the rules that look at one topic or filter.

// A name is a topic or a filter, as it was written.
type name struct {
	subject
	template bool // {braces} in it stand for any level

	// These are set by check.
	filter match.Filter // all that it can stand for; zero when it is wrong or unknown
	vague  bool         // the filter is wider than the truth
}

func (n *name) usable() bool { return n.filter != match.Filter{} }

const unknownQoS = -1

type subscription struct {
	name
	qos           int
	noLocal       bool
	beforeV5      bool
	wantsRetained bool
}

type publication struct {
	name
	qos    int
	retain bool
}

// A role is what a name is used for.
type role int

const (
	asSubscription role = iota
	asTopic
	asRule // a filter that subscribes to nothing
)

// unknownValues are tried in place of what a script gets from elsewhere. A
// mistake is certain only if it is there with every one of them.
var unknownValues = []string{"…", "", "/", "x/", "/x", "/x/", "x/x", "x/x/x"}

func (c *checker) check(n *name, r role) {
	if !strings.ContainsFunc(n.Text, isUnknown) {
		findings := c.inspect(n, n.Text, r)
		c.findings = append(c.findings, findings...)
		if slices.ContainsFunc(findings, func(f *Finding) bool { return f.Rule.Severity == Error }) {
			return
		}
		if n.filter, _ = c.like.Rules.Parse(n.Text); n.template {
			var exact bool
			n.filter, exact, _ = plan.Widen(c.like.Rules, n.Text)
			// In a filter, a placeholder stands for one value and not for all of them.
			n.vague = !exact || r != asTopic && plan.HasPlaceholder(n.Text)
		}
		return
	}
	findings := c.inspect(n, withUnknown(n.Text, unknownValues[0]), r)
	for _, value := range unknownValues[1:] {
		others := c.inspect(n, withUnknown(n.Text, value), r)
		findings = slices.DeleteFunc(findings, func(f *Finding) bool {
			// A value that makes the name invalid is no argument against a warning.
			return !slices.ContainsFunc(others, func(o *Finding) bool {
				return o.Rule == f.Rule || f.Rule.Severity == Warning && o.Rule.Severity == Error
			})
		})
	}
	c.findings = append(c.findings, findings...)
}

// inspect returns an error about text, or else its warnings.
func (c *checker) inspect(n *name, text string, r role) []*Finding {
	f, err := c.parse(text, r)
	if _, refused := errors.AsType[*dialect.Refusal](err); refused && n.template {
		// A value may be shorter than the name of its placeholder.
		if widened, _, _ := plan.Widen(c.like.Rules, text); c.allows(widened) {
			err = nil
		}
	}
	if err != nil {
		return []*Finding{n.describe(err, r)}
	}
	findings := n.inspectLevels(text, f)
	if r == asSubscription && slices.Equal(f.Levels(), []string{match.MultiLevel}) {
		findings = append(findings, n.find(catchAll, len(text)-1, "%.120q takes every message on the broker", text).
			fix("name the branch that this client needs"))
	}
	if standard, _ := match.Parse(text); r == asSubscription && standard.Shared() && !f.Shared() {
		if c.like.Rules.NoShare {
			return []*Finding{n.find(unsupported, 0, "%s has no shared subscriptions, so %.120q is an ordinary filter there", c.like.Title, text).
				fix("give each subscriber its own topics, or have one subscribe to %.120q", standard.Pattern())}
		}
		return []*Finding{n.find(unsupported, 0, "%s has no %s/ groups, so %.120q is an ordinary filter there", c.like.Title, standard.Group(), text).
			fix("write %.120q", "$share/NAME/"+standard.Pattern())}
	}
	return findings
}

func (c *checker) parse(text string, r role) (match.Filter, error) {
	switch r {
	case asSubscription:
		return c.like.Parse(text)
	case asTopic:
		f, _ := c.like.Rules.Parse(text)
		return f, c.like.CheckPublish(text)
	}
	return c.like.Rules.Parse(text)
}

func (n *name) describe(err error, r role) *Finding {
	if refusal, ok := errors.AsType[*dialect.Refusal](err); ok {
		return n.refused(refusal)
	}
	syntax, _ := errors.AsType[*match.SyntaxError](err)
	kind, broken := "filter", invalidFilter
	if r == asTopic {
		kind, broken = "topic", invalidTopic
	}
	if n.template && n.Text == "" {
		return n.find(broken, 0, "the %s is empty", kind).fix("in YAML a bare # starts a comment; put it in quotes")
	}
	f := n.find(broken, syntax.Offset, "invalid %s %.120q: %s", kind, syntax.Input, syntax.Problem)
	if syntax.Suggestion != "" {
		f.fix("write %.120q", syntax.Suggestion)
	}
	return f
}

var foreignWildcards = map[string]string{"*": match.SingleLevel, "**": match.MultiLevel, ">": match.MultiLevel}

// inspectLevels reports each rule once, at the first level that breaks it.
func (n *name) inspectLevels(text string, f match.Filter) (findings []*Finding) {
	once := func(r *Rule, offset int, message, fix string) {
		if !slices.ContainsFunc(findings, func(f *Finding) bool { return f.Rule == r }) {
			findings = append(findings, n.find(r, offset, "%.120q %s", text, message).fix("%s", fix))
		}
	}
	offset, levels := len(text)-len(f.Pattern()), f.Levels()
	for i, level := range levels {
		switch {
		case level == "" && i == 0:
			once(emptyLevel, offset, "starts with a slash, which adds an empty first level", "drop the slash, here and wherever the topic is used")
		case level == "" && i == len(levels)-1:
			once(emptyLevel, offset-1, "ends with a slash, which adds an empty last level", "drop the slash, or end with /# for what is below")
		case level == "":
			once(emptyLevel, offset, "has a double slash, which is an empty level", "drop one slash")
		case foreignWildcards[level] != "":
			once(foreignWildcard, offset, "has "+level+" as a level, which in MQTT matches only itself", "in a filter, write "+foreignWildcards[level])
		case level[0] == ' ':
			once(whitespace, offset, "has a space at the start of a level, which counts", "remove the space")
		case level[len(level)-1] == ' ':
			once(whitespace, offset+len(level)-1, "has a space at the end of a level, which counts", "remove the space")
		}
		offset += len(level) + 1
	}
	if at := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }); at >= 0 {
		once(whitespace, at, "has an invisible character, which counts", "type it again, without that character")
	}
	return findings
}

// perInstance matches a placeholder for what differs between copies of a program, or a UUID.
var perInstance = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)[$%{(<]\s*(host_?name|host|(bash|p)?pid|process_?id|random|uuid(gen)?|pod(_?name)?|instance(_?id)?|client_?id)\b|` +
		`\$\$|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|` + string(unknownPerInstance))
})

func (c *checker) checkSubscription(s *subscription) {
	c.check(&s.name, asSubscription)
	c.checkQoS(&s.name, s.qos)
	c.checkRenaming(&s.name)
	f, err := c.like.Rules.Parse(s.Text)
	if err != nil {
		return
	}
	if refusal := c.like.CheckDefaultACL(f); refusal != nil && !c.hasOwnACL {
		c.report(s.find(aclDenied, 0, "%s", refusal.Problem).fix("%s", refusal.Fix))
	}
	if s.wantsRetained && f.HasWildcard() && c.like.NoRetainedForWildcards {
		c.report(s.find(unsupported, 0, "%s sends no retained messages to a filter with a wildcard", c.like.Title).fix("subscribe to each topic by name"))
	}
	if !f.Shared() {
		return
	}
	if s.noLocal {
		c.report(s.find(shareNoLocal, 0, "No Local on a shared filter is a protocol error, and ends the connection").fix("remove no-local"))
	}
	if s.beforeV5 && c.like.ShareNeedsV5 {
		c.report(s.find(unsupported, 0, "%s has shared subscriptions only on MQTT 5", c.like.Title).fix("add -V 5"))
	}
	if perInstance().MatchString(f.Group()) {
		c.report(s.find(sharePerInstance, strings.Index(s.Text, "/")+1, "the group's name differs for each instance, so each is a group of one and gets every message").
			fix("give all instances the same group name"))
	}
}

func (c *checker) checkPublication(p *publication) {
	c.check(&p.name, asTopic)
	c.checkQoS(&p.name, p.qos)
	c.checkRenaming(&p.name)
	if refusal := c.like.CheckRetain(p.Text); refusal != nil && p.retain {
		c.report(p.refused(refusal))
	}
}

func (c *checker) checkQoS(n *name, qos int) {
	if qos == 2 && c.like.NoQoS2 {
		c.report(n.find(unsupported, 0, "%s has no QoS 2", c.like.Title).fix("use QoS 1, and handle repeats"))
	}
}

func (c *checker) allows(f match.Filter) bool {
	_, err := c.like.Parse(f.String())
	return err == nil
}
