package why

import (
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// This file has what is said as it happens, and summary.go what is said at the end.

// place names the broker and the user.
func (q *Inquiry) place() string {
	return fmt.Sprintf("at %s, as %s", q.server.Address, userWords(q.server.Username))
}

func (q *Inquiry) reportNoConnection() {
	config := &q.Sub.Target.Config
	tried := []string{config.Address + " as " + userWords(config.Username)}
	for _, s := range config.Fallbacks {
		tried = append(tried, s.Address+" as "+userWords(s.Username))
	}
	q.Notices.Warn("nothing can come without a connection; tried %s", listOf(tried))
}

func (q *Inquiry) reportGrants(grants []client.Grant) {
	q.Notices.Status("connected to %s as %s, with MQTT %v", q.server.Address, userWords(q.server.Username), q.sub.Version())
	if grants == nil {
		q.Notices.Warn("no SUBACK came, so the broker granted nothing; some close the connection on a filter that they forbid, or ignore it")
	}
	for i, grant := range grants {
		f, asked := q.Sub.Filters[i], q.Sub.Template.QoS
		s := q.subjectOf(f)
		if s != nil {
			s.granted = grant.Err == nil
		}
		switch {
		case grant.Err != nil:
			q.refused = true
			q.Notices.Warn("the broker refused %s: %s", quote(f), refusalWords(grant.Err))
		case grant.QoS < asked:
			q.Notices.Warn("the broker granted %s, but lowered it from QoS %d to QoS %d", quote(f), asked, grant.QoS)
		case s != nil:
			q.Notices.Status("the broker granted %s at QoS %d", quote(f), grant.QoS)
		}
	}
	if slices.ContainsFunc(q.Sub.Filters, func(f match.Filter) bool { return q.subjectOf(f) == nil }) {
		q.Notices.Warn("--why explains only the first %d filters", maxFilters)
	}
}

// reportScouting gets the reason that there is no watcher, if there is none.
func (q *Inquiry) reportScouting(err error) {
	for _, f := range q.scout.checks {
		if denial := q.scout.denials[f]; denial != "" {
			q.Notices.Warn("without the group, the plain filter %s is also %s", quote(f), denial)
		} else if slices.Contains(q.scout.tried, f) {
			q.Notices.Hint("the plain filter %s is allowed, so the obstacle is the shared subscription", quote(f))
		}
	}
	var denials []string
	denied := map[string][]match.Filter{}
	for _, f := range q.scout.tried {
		if denial := q.scout.denials[f]; denial != "" && !slices.Contains(q.scout.checks, f) {
			if denied[denial] = append(denied[denial], f); len(denied[denial]) == 1 {
				denials = append(denials, denial)
			}
		}
	}
	for _, denial := range denials {
		q.Notices.Status("the watcher's request for %s was %s", quoteAll(denied[denial]), denial)
	}
	if err != nil {
		q.Notices.Warn("cannot watch for near misses %s: %v", q.place(), err)
		return
	}
	q.Notices.Status("watching %s on a second connection, for up to %v", quoteAll(q.scout.watched), q.Duration)
}

func (q *Inquiry) reportNearMiss(s *subject, d *client.Delivery, miss nearmiss.Miss) {
	topic := fmt.Sprintf("%.200q", d.Topic)
	if d.Retain {
		topic += " (retained)"
	}
	if len(q.subjects) > 1 {
		topic += " for " + quote(s.filter)
	}
	q.Notices.Warn("near miss on %s: %s", topic, listOf(miss.Causes))
	if !slices.Contains(miss.Causes, nearmiss.SharePrefix) { // the levels of a prefix are not to be compared
		q.Notices.Status("  %s", s.filter.Explain(d.Topic).Reason)
	}
	q.Notices.Hint("try %s", quote(miss.Fix))
}

func (q *Inquiry) reportMissed(s *subject) {
	if s.got.live.Load() > 0 { // the first that the watcher saw may be one that came
		q.Notices.Warn("some messages that match %s did not come here: %s", quote(s.filter), q.whereElse(s))
		return
	}
	q.Notices.Warn("a message on %.200q matches %s, but did not come here: %s", s.seen.liveTopic, quote(s.filter), q.whereElse(s))
	standard, err := match.Parse("$share/queue/" + s.filter.Pattern())
	switch {
	case q.hasNoGroup(s): // it has had its hint
	case err == nil && usesQueue(s.filter):
		q.Notices.Hint("try %s", quote(standard))
	case s.filter.Shared() && q.sub.Version() != client.V5:
		q.Notices.Hint("NATS, for one, has none; to find out, run mq probe with the same connection flags, and look at share-v3")
	}
}

// usesQueue is true for the prefix that only some brokers know.
func usesQueue(f match.Filter) bool { return strings.HasPrefix(f.String(), "$queue/") }

// whereElse says what can have become of a matching message that only the watcher got.
func (q *Inquiry) whereElse(s *subject) string {
	others := fmt.Sprintf("other members of the group %.100q, connected or not, take their share", s.filter.Group())
	switch limit := q.Sub.Target.Config.Connect.MaxPacketSize; {
	case q.hasNoGroup(s):
		return noGroups
	case limit > 0 && s.filter.Shared():
		return fmt.Sprintf("%s, and the broker withholds what is over the maximum-packet-size of %d", others, limit)
	case limit > 0:
		return fmt.Sprintf("the broker withholds what is over the maximum-packet-size of %d", limit)
	case !s.filter.Shared():
		return "the broker may have rules for this client id, or may have dropped messages"
	case s.got.all.Load() > 0:
		return others
	case usesQueue(s.filter):
		return "either other members took the traffic, or this broker does not know $queue/"
	case q.sub.Version() != client.V5:
		return others + ", unless this broker has no shared subscriptions on MQTT 3"
	case q.Sub.Target.Config.ClientID != "":
		return others + ", unless the broker has rules for this client id"
	}
	return others
}

// reportRetained tells once of retained messages that sub did not get. Where no rule
// withholds them, it needs to be sure that sub had the time.
func (q *Inquiry) reportRetained(s *subject, sure bool) {
	if s.toldRetained || s.seen.retainedTopic == "" || s.got.retained.Load() > 0 {
		return
	}
	var cause string
	switch {
	case q.Sub.SkipRetained:
		cause = "-R leaves those out"
	case q.Sub.Template.RetainHandling == client.RetainedNever:
		cause = "--retain-handling never leaves those out"
	case s.filter.Shared():
		cause = "a shared subscription gets no retained messages"
		defer q.Notices.Hint("read it with the plain filter %s", quote(plain(s.filter)))
	case !sure || s.got.all.Load() > 0:
		return
	case q.Sub.Template.RetainHandling == client.RetainedIfNew && q.Sub.Target.Config.Persistent:
		cause = "--retain-handling new leaves those out when the session has the subscription already"
	default:
		cause = q.whereElse(s)
	}
	s.toldRetained = true
	q.Notices.Warn("a retained message on %.200q matches %s, but did not come here: %s", s.seen.retainedTopic, quote(s.filter), cause)
}

func (q *Inquiry) reportSoFar() {
	for _, s := range q.subjects {
		if s.granted && s.got.all.Load() == 0 && s.seen == (sightings{}) && s.near == 0 {
			q.Notices.Status("nothing for %s in %v %s: %s; still watching", quote(s.filter), firstWord, q.place(), q.surroundings(s))
		}
	}
}
