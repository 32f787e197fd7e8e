package lint

import (
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/match"
)

// A design is the filters and the declared topics of one file.
type design struct {
	subscriptions []*subscription
	publications  []*publication
	// clients holds each client's subscriptions.
	clients [][]*subscription
	// partial is set when others publish and subscribe too. Then a name with no
	// counterpart is a mistake only if it nearly has one.
	partial bool
}

type coverage struct {
	*checker
	*design
	filters, topics side
	dotted          match.Index[[]int] // the topics with a dot that ends a level, read as if it did not
	reaches         map[match.Filter]*reach
}

// A reach is how the declared topics stand to a filter, which a whole fleet may have.
type reach struct {
	alive    bool
	retained *publication
	uneven   []unevenTopic // those that are not reported yet
}

// An unevenTopic fits a filter that has one + more or fewer.
type unevenTopic struct {
	*publication
	variant match.Filter
}

func (v *coverage) reachOf(f match.Filter) *reach {
	if r := v.reaches[f]; r != nil {
		return r
	}
	reached := lookUp(&v.topics.exact, f)
	r := &reach{alive: len(reached) > 0}
	if at := slices.IndexFunc(reached, func(i int) bool { return v.publications[i].retain }); at >= 0 {
		r.retained = v.publications[reached[at]]
	}
	for _, variant := range nearmiss.UnevenVariants(f) {
		variant = v.underRules(variant)
		for _, i := range lookUp(&v.topics.exact, variant) {
			// All of the topic must fit: a placeholder could be made to equal any level.
			if _, more := match.Uncovered(v.publications[i].filter, variant); !more {
				r.uneven = append(r.uneven, unevenTopic{v.publications[i], variant})
			}
		}
	}
	v.reaches[f] = r
	return r
}

func (c *checker) checkDesign(d *design) {
	v := &coverage{checker: c, design: d, reaches: map[match.Filter]*reach{}}
	for _, p := range d.publications {
		c.checkPublication(p)
	}
	for _, subscriptions := range d.clients {
		c.checkClient(subscriptions)
		d.subscriptions = append(d.subscriptions, subscriptions...)
	}
	c.checkGroups(d.subscriptions)
	for i, p := range d.publications {
		v.add(&v.topics, i, &p.name)
	}
	for i, s := range d.subscriptions {
		v.add(&v.filters, i, &s.name)
	}
	v.indexDotted()
	for _, subscriptions := range d.clients {
		v.checkReach(subscriptions)
	}
	for _, p := range d.publications {
		v.checkHeard(p)
	}
}

// checkReach looks at what each subscription of one client gets, and just misses.
func (v *coverage) checkReach(subscriptions []*subscription) {
	var own match.Index[struct{}]
	for _, s := range subscriptions {
		own.Set(s.filter, struct{}{})
	}
	for _, s := range subscriptions {
		if !s.usable() {
			continue
		}
		r := v.reachOf(s.filter)
		if r.retained != nil {
			v.checkRetained(s, r.retained)
		}
		v.checkParent(s, &own)
		v.checkDots(s, &own)
		v.checkDepth(s, r, &own)
		if !r.alive && !v.topics.mayMean(s.filter) {
			v.checkDead(s)
		}
		if s.filter.Shared() && s.qos == 0 {
			v.report(s.find(shareQoS0, 0, "at QoS 0, what a member holds when it dies is lost, and goes to no other").fix("subscribe with qos: 1"))
		}
	}
}

func (v *coverage) checkRetained(s *subscription, p *publication) {
	example, _ := match.Common(s.filter, p.filter)
	if s.filter.Shared() {
		v.report(s.find(shareRetained, 0, "%.120q on line %d is retained, but a group never gets retained messages", p.Text, p.Line).
			fix("read the state with a plain subscription").proof(example))
	} else if written, _ := match.Parse(s.Text); v.like.NoRetainedForWildcards && written.HasWildcard() {
		v.report(s.find(unsupported, 0, "%.120q on line %d is retained, but %s sends no retained messages to a filter with a wildcard", p.Text, p.Line, v.like.Title).
			fix("subscribe to each retained topic by name").proof(example))
	}
}

// checkParent finds a topic that the filter would match on any other broker.
func (v *coverage) checkParent(s *subscription, own *match.Index[struct{}]) {
	parent, isOpen := strings.CutSuffix(s.filter.Pattern(), "/"+match.MultiLevel)
	if !v.like.Rules.HashSkipsParent || !isOpen {
		return
	}
	standard := nearmiss.FromLevels([]string{parent})
	for _, i := range lookUp(&v.topics.exact, standard) {
		p := v.publications[i]
		if example, _ := match.Common(standard, p.filter); len(own.AppendMatches(nil, example)) == 0 {
			v.report(s.find(unsupported, len(s.Text)-1, "on %s, # does not match its parent, so this misses %.120q on line %d", v.like.Title, p.Text, p.Line).
				fix("subscribe to the parent as well").proof(example))
			return
		}
	}
}

func (v *coverage) checkDepth(s *subscription, r *reach, own *match.Index[struct{}]) {
	if s.vague {
		return
	}
	r.uneven = slices.DeleteFunc(r.uneven, func(p unevenTopic) bool {
		if len(own.AppendOverlapping(nil, p.filter)) > 0 {
			return false
		}
		how := "more"
		if len(p.variant.Levels()) < len(s.filter.Levels()) {
			how = "fewer"
		}
		example, _ := match.Common(p.variant, p.filter)
		v.report(p.find(unevenDepth, 0, "%.120q has one level %s than %.120q on line %d allows for, as + matches exactly one", p.Text, how, s.Text, s.Line).
			fix("give such topics all the same depth, or also subscribe to %.120q", p.variant).proof(example))
		return true
	})
}

func (v *coverage) checkDead(s *subscription) {
	candidates := lookUp(&v.topics.folded, nearmiss.Fold(s.filter))
	if !v.partial {
		for _, variant := range nearmiss.DepthVariants(s.filter) {
			candidates = append(candidates, lookUp(&v.topics.exact, v.underRules(variant))...)
		}
	}
	if len(candidates) == 0 {
		if !v.partial && !match.Reserved(s.filter.Pattern()) { // the broker itself publishes under $
			example, _ := match.Common(s.filter, s.filter)
			v.report(s.find(deadFilter, 0, "%.120q matches no declared topic", s.Text).fix("declare what publishes there, or remove it").proof(example))
		}
		return
	}
	p := v.publications[candidates[0]]
	example, reason := nearMiss(s, p)
	v.report(s.find(deadFilter, 0, "%.120q matches no declared topic; the nearest is %.120q on line %d, at %s", s.Text, p.Text, p.Line, reason).
		fix("correct whichever of the two is wrong").proof(example))
}

func (v *coverage) checkHeard(p *publication) {
	if !p.usable() || v.filters.mayMean(p.filter) || len(v.filters.exact.AppendOverlapping(nil, p.filter)) > 0 {
		return
	}
	if near := lookUp(&v.filters.folded, nearmiss.Fold(p.filter)); len(near) > 0 {
		s := v.subscriptions[near[0]]
		example, reason := nearMiss(s, p)
		v.report(p.find(unheardTopic, 0, "no filter matches %.120q; the nearest is %.120q on line %d, at %s", p.Text, s.Text, s.Line, reason).
			fix("correct whichever of the two is wrong").proof(example))
	} else if !v.partial && !match.Reserved(p.Text) { // the broker itself may listen under $
		example, _ := match.Common(p.filter, p.filter)
		v.report(p.find(unheardTopic, 0, "no filter matches %.120q", p.Text).fix("declare who subscribes to it, or remove it").proof(example))
	}
}
