package why

import (
	"context"
	"slices"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// This file has what the broker's CONNACK explains, whatever the traffic is.

// A broker is what is known of sub's broker.
type broker struct {
	guess   dialect.Guess
	noShare bool
}

func brokerOf(c *client.Client) broker {
	limits := c.Limits()
	return broker{dialect.GuessFrom(wire.Version(c.Version()), limits.MaxQoS, limits.NoSharedSubscriptions), limits.NoSharedSubscriptions}
}

// identify reads sub's CONNACK. That of MQTT 3 announces nothing, so where the user
// chose that version and it can matter, a brief connection asks in MQTT 5.
func (q *Inquiry) identify(ctx context.Context) broker {
	matters := slices.ContainsFunc(q.subjects, func(s *subject) bool { return s.granted && (s.filter.Shared() || q.wantsRetainedByWildcard(s)) })
	if !matters || q.sub.Version() == client.V5 || q.Sub.Target.Config.Version == 0 {
		return brokerOf(q.sub)
	}
	config, err := q.config()
	if err != nil {
		return brokerOf(q.sub)
	}
	config.Version, config.ConnectTimeout = client.V5, answerLimit
	asker, err := client.Dial(ctx, config)
	if err != nil {
		return brokerOf(q.sub)
	}
	defer leave(ctx, asker)
	return brokerOf(asker)
}

func (q *Inquiry) wantsRetainedByWildcard(s *subject) bool {
	return s.filter.HasWildcard() && !s.filter.Shared() && !q.Sub.SkipRetained && q.Sub.Template.RetainHandling != client.RetainedNever
}

// hasNoGroup is true for a shared filter that the broker has taken for an ordinary one.
func (q *Inquiry) hasNoGroup(s *subject) bool {
	return s.granted && s.filter.Shared() && q.broker.noShare
}

const noGroups = "this broker has no shared subscriptions"

func (q *Inquiry) reportBroker() {
	var wildcards []match.Filter
	for _, s := range q.subjects {
		if q.hasNoGroup(s) {
			q.Notices.Warn("%s, as it announces on MQTT 5; it took %s for an ordinary filter", noGroups, quote(s.filter))
			q.Notices.Hint("try %s; every subscriber then gets every message", quote(plain(s.filter)))
		}
		if s.granted && q.wantsRetainedByWildcard(s) {
			wildcards = append(wildcards, s.filter)
		}
	}
	if q.broker.guess == dialect.LikeRabbitMQ && len(wildcards) > 0 {
		q.Notices.Warn("this broker looks like RabbitMQ, which sends no retained messages to a filter with a wildcard, such as %s", quote(wildcards[0]))
	}
}

// explainSilence gives the next steps for filters that neither connection saw anything for.
func (q *Inquiry) explainSilence(silent []*subject) {
	if q.Sub.Target.Hosted != nil {
		q.Notices.Hint("check that the publisher connects to %v", q.Sub.Target.Endpoint)
		return
	}
	byWildcard := slices.ContainsFunc(silent, q.wantsRetainedByWildcard)
	if q.broker.guess == dialect.LikeRabbitMQ { // which refuses a forbidden filter
		if byWildcard {
			q.Notices.Hint("to get a retained message from RabbitMQ, give its topic in full")
		} else {
			q.Notices.Hint("RabbitMQ sends the watcher's wildcards no retained messages, so one on a similar topic would not show")
		}
		q.Notices.Hint("for live messages, check that the publisher uses this broker and may write there")
		return
	}
	q.Notices.Hint("either nothing was published there, or access rules hide it: brokers such as mosquitto grant a forbidden filter and then send nothing")
	q.Notices.Hint("check that the publisher uses this broker and may write there, and that this user may read there")
	if byWildcard && q.broker.guess == dialect.MaybeRabbitMQOrAWS {
		q.Notices.Hint("RabbitMQ and AWS send no retained messages to a filter with a wildcard; there, give each topic in full")
	}
}
