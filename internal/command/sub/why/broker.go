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
	guess := dialect.GuessFrom(wire.Version(c.Version()), limits.MaxQoS, limits.NoSharedSubscriptions)
	return broker{guess: guess, noShare: limits.NoSharedSubscriptions}
}

// identify reads sub's CONNACK. That of MQTT 3 announces nothing, so where the user
// chose that version and it can matter, a brief connection asks in MQTT 5.
func (e *Explainer) identify(ctx context.Context) broker {
	matters := slices.ContainsFunc(e.evidence, func(ev *evidence) bool {
		return ev.granted && (ev.filter.Shared() || e.wantsRetainedByWildcard(ev))
	})
	if !matters || e.client.Version() == client.V5 || e.run.Target.Config.Version == 0 {
		return brokerOf(e.client)
	}
	config, err := e.config()
	if err != nil {
		return brokerOf(e.client)
	}
	config.Version, config.ConnectTimeout = client.V5, answerTimeout
	asker, err := client.Dial(ctx, config)
	if err != nil {
		return brokerOf(e.client)
	}
	defer disconnect(ctx, asker)
	return brokerOf(asker)
}

func (e *Explainer) wantsRetainedByWildcard(ev *evidence) bool {
	return ev.filter.HasWildcard() && !ev.filter.Shared() && !e.run.SkipRetained && e.run.Template.RetainHandling != client.RetainedNever
}

// hasNoGroup is true for a shared filter that the broker has taken for an ordinary one.
func (e *Explainer) hasNoGroup(ev *evidence) bool {
	return ev.granted && ev.filter.Shared() && e.broker.noShare
}

const noGroups = "this broker has no shared subscriptions"

func (e *Explainer) reportBroker() {
	var wildcards []match.Filter
	for _, ev := range e.evidence {
		if e.hasNoGroup(ev) {
			e.Notices.Warn("%s, as it announces on MQTT 5; it took %s for an ordinary filter", noGroups, quote(ev.filter))
			e.Notices.Hint("try %s; every subscriber then gets every message", quote(withoutGroup(ev.filter)))
		}
		if ev.granted && e.wantsRetainedByWildcard(ev) {
			wildcards = append(wildcards, ev.filter)
		}
	}
	if e.broker.guess == dialect.LikeRabbitMQ && len(wildcards) > 0 {
		e.Notices.Warn("this broker looks like RabbitMQ, which sends no retained messages to a filter with a wildcard, such as %s",
			quote(wildcards[0]))
	}
}

// explainSilence gives the next steps for filters that neither connection saw anything for.
func (e *Explainer) explainSilence(silent []*evidence) {
	if e.run.Target.Hosted != nil {
		e.Notices.Hint("check that the publisher connects to %v", e.run.Target.Endpoint)
		return
	}
	byWildcard := slices.ContainsFunc(silent, e.wantsRetainedByWildcard)
	if e.broker.guess == dialect.LikeRabbitMQ { // RabbitMQ refuses a forbidden filter, so access rules are not the cause
		if byWildcard {
			e.Notices.Hint("to get a retained message from RabbitMQ, give its topic in full")
		} else {
			e.Notices.Hint("RabbitMQ sends the watcher's wildcards no retained messages, so one on a similar topic would not show")
		}
		e.Notices.Hint("for live messages, check that the publisher uses this broker and may write there")
		return
	}
	e.Notices.Hint("either nothing was published there, or access rules hide it: " +
		"brokers such as mosquitto grant a forbidden filter and then send nothing")
	e.Notices.Hint("check that the publisher uses this broker and may write there, and that this user may read there")
	if byWildcard && e.broker.guess == dialect.MaybeRabbitMQOrAWS {
		e.Notices.Hint("RabbitMQ and AWS send no retained messages to a filter with a wildcard; there, give each topic in full")
	}
}
