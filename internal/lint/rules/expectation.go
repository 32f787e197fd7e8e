package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

func templateName(v textfile.Value) name { return name{subject: subject{Value: v}, template: true} }

func (c *checker) checkPlan(file *textfile.File) error {
	p, err := plan.Parse(file)
	if err != nil {
		return err
	}
	c.like = cmp.Or(c.options.Like, p.Like, c.like)
	c.hasOwnACL = p.ACL.Text != ""
	d := &design{}
	published := make([][]*publication, len(p.Clients))
	for i, client := range p.Clients {
		var subscriptions []*subscription
		for _, e := range client.Subscribes {
			subscriptions = append(subscriptions, &subscription{name: templateName(e.Value), qos: e.QoS, noLocal: e.NoLocal})
		}
		for _, e := range client.Publishes {
			published[i] = append(published[i], &publication{templateName(e.Value), e.QoS, e.Retain})
		}
		d.clients, d.publications = append(d.clients, subscriptions), append(d.publications, published[i]...)
	}
	c.checkDesign(d)

	if c.hasOwnACL {
		rules, err := readACL(p.ACL)
		if err != nil {
			return err
		}
		for i, client := range p.Clients {
			c.checkAccess(rules, client, d.clients[i], published[i])
		}
	}
	return c.checkExpectations(p)
}

func readACL(path textfile.Value) (*acl.List, error) {
	file, err := textfile.Read(path.Text)
	if err != nil {
		return nil, path.Errorf("%w", err)
	}
	return acl.Parse(file)
}

func (c *checker) checkAccess(list *acl.List, client plan.Client, subscriptions []*subscription, publications []*publication) {
	user := client.User
	if user == "" && len(list.RulesOf(client.Name)) > 0 {
		user = client.Name
	}
	who := "an anonymous client"
	if user != "" {
		who = fmt.Sprintf("the user %.120q", user)
	}
	check := func(policy *acl.Policy, n *name, verb string) {
		example, blocked := policy.Blocks(n.filter)
		if !n.usable() || !blocked {
			return
		}
		how := "any"
		if policy.Allows(n.filter) {
			if how = "all"; n.vague { // the part that is allowed may be the part that is meant
				return
			}
		}
		c.report(n.find(aclDenied, 0, "the ACL does not let %s %s %s of %.120q", who, verb, how, n.Text).
			fix("narrow it, or change the ACL so that it grants %.120q", n.filter.Pattern()).proof(example))
	}
	read, write := list.Policy(c.like.Rules, user, acl.Read), list.Policy(c.like.Rules, user, acl.Write)
	for _, s := range subscriptions {
		check(read, &s.name, "read")
	}
	for _, p := range publications {
		check(write, &p.name, "write")
	}
}

// checkExpectations publishes each expected topic through the real broker. One
// instance stands for all of a client's.
func (c *checker) checkExpectations(p *plan.Plan) error {
	if len(p.Expect) == 0 {
		return nil
	}
	subscriptions, _ := p.Subscriptions(c.like, 1) // the invalid ones have their findings
	stage, err := dryrun.Start(context.Background(), subscriptions, c.like.Rules, embedbroker.RoundRobin)
	if err != nil {
		return err
	}
	defer stage.Close()
	for _, e := range p.Expect {
		topic := name{subject: subject{Value: e.Topic}}
		if _, err := c.parse(topic.Text, asTopic); err != nil {
			c.report(topic.describe(err, asTopic))
			continue
		}
		got := map[string]match.Filter{}
		_, err := stage.Publish(topic.Text, stage.MaxGroupSize(topic.Text), func(d dryrun.Delivery) error {
			got[subscriptions[d[0]].Name] = subscriptions[d[0]].Filter
			return nil
		})
		if err != nil {
			return e.Topic.Errorf("%w", err)
		}
		c.judge(e, got, subscriptions)
	}
	return nil
}

func (c *checker) judge(e plan.Expectation, got map[string]match.Filter, subscriptions []dryrun.Subscription) {
	topic := e.Topic.Text
	for _, client := range e.Never {
		if f, reached := got[client.Text]; reached {
			c.report(subject{Value: client}.find(expectation, 0, "%.120q reaches %.80q, through %.120q", topic, client.Text, f).
				fix("narrow that filter, or change the expectation").proof(topic))
		}
	}
	for _, client := range e.Reaches {
		if _, reached := got[client.Text]; !reached {
			c.report(subject{Value: client}.find(expectation, 0, "%.120q does not reach %.80q%s", topic, client.Text, whyNot(topic, client.Text, subscriptions)).
				fix("correct the filter or the topic, or change the expectation").proof(topic))
		}
	}
}

// whyNot explains the client's filter that gets furthest.
func whyNot(topic, client string, subscriptions []dryrun.Subscription) string {
	why, furthest := ", which has no valid subscription", -1
	for _, s := range subscriptions {
		if s.Name != client {
			continue
		}
		e := s.Filter.Explain(topic)
		if depth := slices.IndexFunc(e.Steps, func(step match.Step) bool { return !step.Outcome.Matches() }); depth > furthest {
			why, furthest = fmt.Sprintf("; its nearest filter is %.120q, at %s", s.Filter, e.Reason), depth
		}
	}
	return why
}
