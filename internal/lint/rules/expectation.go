package rules

import (
	"context"
	"fmt"
	"slices"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

var expectation = &Rule{
	ID:       "expectation",
	Severity: model.Error,
	Doc:      "An expectation that the real routing does not meet",
	Help: "A plan's expect entry was published through a real broker, and did not reach the clients that it lists, " +
		"or reached one that it rules out. Correct the filters or the entry.",
	run: checkExpectations,
}

func checkExpectations(c *checker) {
	for _, m := range c.expected.unmet {
		subject := &model.Subject{Value: m.client}
		if m.reached {
			c.report(subject.Finding(0, "%.120q reaches %.80q, through %.120q", m.topic, m.client.Text, m.through).
				WithFix("narrow that filter, or change the expectation").
				WithExample(m.topic))
			continue
		}
		why := explainNotReached(m.topic, m.client.Text, c.expected.subscriptions)
		c.report(subject.Finding(0, "%.120q does not reach %.80q%s", m.topic, m.client.Text, why).
			WithFix("correct the filter or the topic, or change the expectation").
			WithExample(m.topic))
	}
}

// explainNotReached returns the end of a sentence, about the client's filter that matches the most levels.
func explainNotReached(topic, client string, subscriptions []dryrun.Subscription) string {
	why := ", which has no valid subscription"
	furthest := -1
	for _, s := range subscriptions {
		if s.Name != client {
			continue
		}
		e := s.Filter.Explain(topic)
		depth := slices.IndexFunc(e.Steps, func(step match.Step) bool { return !step.Outcome.Matches() })
		if depth > furthest {
			furthest = depth
			why = fmt.Sprintf("; its nearest filter is %.120q, at %s", s.Filter, e.Reason)
		}
	}
	return why
}

// expected is what came of publishing the topics of a plan's expectations.
type expected struct {
	subscriptions []dryrun.Subscription
	unmet         []unmetExpectation
	// invalid has the topics that could not be published, for the rules about errors in a text.
	invalid []*use
}

// An unmetExpectation is a client that got a topic and must not, or must and did not.
type unmetExpectation struct {
	topic   string
	client  textfile.Value
	reached bool
	through match.Filter // the filter that it was reached by
}

// publishExpected publishes each expected topic through the real broker, and fills in
// c.expected. One instance stands for all of a client's.
func (c *checker) publishExpected() error {
	p := c.document.Plan
	if p == nil || len(p.Expect) == 0 {
		return nil
	}
	// The errors are those of invalid filters, which other rules report.
	c.expected.subscriptions, _ = p.Subscriptions(c.like, 1)
	broker, err := dryrun.Start(context.Background(), c.expected.subscriptions, c.like.Rules, embedbroker.RoundRobin)
	if err != nil {
		return err
	}
	defer broker.Close()
	for _, e := range p.Expect {
		if err := c.like.CheckPublish(e.Topic.Text); err != nil {
			topic := &use{
				Use:    &model.Use{Subject: model.Subject{Value: e.Topic}, Role: model.Publish},
				parsed: parsedText{text: e.Topic.Text, err: err},
			}
			c.uses = append(c.uses, topic)
			c.expected.invalid = append(c.expected.invalid, topic)
			continue
		}
		if err := c.expected.publish(broker, e); err != nil {
			return e.Topic.Errorf("%w", err)
		}
	}
	return nil
}

// publish sends enough messages to reach every member of a group, and records what is not as e says.
func (x *expected) publish(broker *dryrun.Broker, e plan.Expectation) error {
	topic := e.Topic.Text
	filterOf := map[string]match.Filter{} // of each client that got the topic
	_, err := broker.Publish(topic, broker.MaxGroupSize(topic), func(d dryrun.Delivery) error {
		s := x.subscriptions[d[0]]
		filterOf[s.Name] = s.Filter
		return nil
	})
	if err != nil {
		return err
	}
	for _, client := range e.Never {
		if f, reached := filterOf[client.Text]; reached {
			x.unmet = append(x.unmet, unmetExpectation{topic: topic, client: client, reached: true, through: f})
		}
	}
	for _, client := range e.Reaches {
		if _, reached := filterOf[client.Text]; !reached {
			x.unmet = append(x.unmet, unmetExpectation{topic: topic, client: client})
		}
	}
	return nil
}
