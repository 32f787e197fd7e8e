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
func (e *Explainer) place() string {
	return fmt.Sprintf("at %s, as %s", e.server.Address, userWords(e.server.Username))
}

func (e *Explainer) reportNoConnection() {
	config := &e.run.Target.Config
	tried := []string{config.Address + " as " + userWords(config.Username)}
	for _, s := range config.Fallbacks {
		tried = append(tried, s.Address+" as "+userWords(s.Username))
	}
	e.Notices.Warn("nothing can come without a connection; tried %s", listOf(tried))
}

func (e *Explainer) reportGrants(grants []client.Grant) {
	e.Notices.Status("connected to %s as %s, with MQTT %v", e.server.Address, userWords(e.server.Username), e.client.Version())
	if grants == nil {
		e.Notices.Warn("no SUBACK came, so the broker granted nothing; " +
			"some close the connection on a filter that they forbid, or ignore it")
	}
	for i, grant := range grants {
		f, asked := e.run.Filters[i], e.run.Template.QoS
		ev := e.evidenceFor(f)
		if ev != nil {
			ev.granted = grant.Err == nil
		}
		switch {
		case grant.Err != nil:
			e.refused = true
			e.Notices.Warn("the broker refused %s: %s", quote(f), refusalWords(grant.Err))
		case grant.QoS < asked:
			e.Notices.Warn("the broker granted %s, but lowered it from QoS %d to QoS %d", quote(f), asked, grant.QoS)
		case ev != nil:
			e.Notices.Status("the broker granted %s at QoS %d", quote(f), grant.QoS)
		}
	}
	if slices.ContainsFunc(e.run.Filters, func(f match.Filter) bool { return e.evidenceFor(f) == nil }) {
		e.Notices.Warn("--why explains only the first %d filters", maxFilters)
	}
}

// reportSearch says what the watcher was denied and what it watches. If there is no
// watcher, err is the reason.
func (e *Explainer) reportSearch(err error) {
	for _, f := range e.search.checks {
		if denial := e.search.denials[f]; denial != "" {
			e.Notices.Warn("without the group, the plain filter %s is also %s", quote(f), denial)
		} else if slices.Contains(e.search.tried, f) {
			e.Notices.Hint("the plain filter %s is allowed, so the obstacle is the shared subscription", quote(f))
		}
	}
	var denials []string
	denied := map[string][]match.Filter{}
	for _, f := range e.search.tried {
		if denial := e.search.denials[f]; denial != "" && !slices.Contains(e.search.checks, f) {
			if len(denied[denial]) == 0 {
				denials = append(denials, denial)
			}
			denied[denial] = append(denied[denial], f)
		}
	}
	for _, denial := range denials {
		e.Notices.Status("the watcher's request for %s was %s", quoteAll(denied[denial]), denial)
	}
	if err != nil {
		e.Notices.Warn("cannot watch for near misses %s: %v", e.place(), err)
		return
	}
	e.Notices.Status("watching %s on a second connection, for up to %v", quoteAll(e.search.watched), e.Duration)
}

func (e *Explainer) reportNearMiss(ev *evidence, d *client.Delivery, miss nearmiss.Miss) {
	topic := fmt.Sprintf("%.200q", d.Topic)
	if d.Retain {
		topic += " (retained)"
	}
	if len(e.evidence) > 1 {
		topic += " for " + quote(ev.filter)
	}
	e.Notices.Warn("near miss on %s: %s", topic, listOf(miss.Causes))
	if !slices.Contains(miss.Causes, nearmiss.SharePrefix) { // the levels of a prefix are not to be compared
		e.Notices.Status("  %s", ev.filter.Explain(d.Topic).Reason)
	}
	e.Notices.Hint("try %s", quote(miss.Fix))
}

func (e *Explainer) reportMissed(ev *evidence) {
	if ev.bySub.live.Load() > 0 { // the first that the watcher saw may be one that came
		e.Notices.Warn("some messages that match %s did not come here: %s", quote(ev.filter), e.whereElse(ev))
		return
	}
	e.Notices.Warn("a message on %.200q matches %s, but did not come here: %s",
		ev.byWatcher.liveTopic, quote(ev.filter), e.whereElse(ev))
	if e.hasNoGroup(ev) { // reportBroker has given the hint
		return
	}
	standard, err := match.Parse("$share/queue/" + ev.filter.Pattern())
	switch {
	case err == nil && usesQueue(ev.filter):
		e.Notices.Hint("try %s", quote(standard))
	case ev.filter.Shared() && e.client.Version() != client.V5:
		e.Notices.Hint("NATS, for one, has none; to find out, run mq probe with the same connection flags, and look at share-v3")
	}
}

// usesQueue is true for the prefix that only some brokers know.
func usesQueue(f match.Filter) bool { return strings.HasPrefix(f.String(), "$queue/") }

// whereElse says what can have become of a matching message that only the watcher got.
func (e *Explainer) whereElse(ev *evidence) string {
	others := fmt.Sprintf("other members of the group %.100q, connected or not, take their share", ev.filter.Group())
	switch limit := e.run.Target.Config.Connect.MaxPacketSize; {
	case e.hasNoGroup(ev):
		return noGroups
	case limit > 0 && ev.filter.Shared():
		return fmt.Sprintf("%s, and the broker withholds what is over the maximum-packet-size of %d", others, limit)
	case limit > 0:
		return fmt.Sprintf("the broker withholds what is over the maximum-packet-size of %d", limit)
	case !ev.filter.Shared():
		return "the broker may have rules for this client id, or may have dropped messages"
	case ev.bySub.all.Load() > 0:
		return others
	case usesQueue(ev.filter):
		return "either other members took the traffic, or this broker does not know $queue/"
	case e.client.Version() != client.V5:
		return others + ", unless this broker has no shared subscriptions on MQTT 3"
	case e.run.Target.Config.ClientID != "":
		return others + ", unless the broker has rules for this client id"
	}
	return others
}

// reportRetained tells once of retained messages that sub did not get. Unless a flag or
// a group explains that, it tells only if it is sure that sub had the time to get them.
func (e *Explainer) reportRetained(ev *evidence, sure bool) {
	if ev.toldRetained || ev.byWatcher.retainedTopic == "" || ev.bySub.retained.Load() > 0 {
		return
	}
	var cause string
	switch {
	case e.run.SkipRetained:
		cause = "-R leaves those out"
	case e.run.Template.RetainHandling == client.RetainedNever:
		cause = "--retain-handling never leaves those out"
	case ev.filter.Shared():
		cause = "a shared subscription gets no retained messages"
		defer e.Notices.Hint("read it with the plain filter %s", quote(withoutGroup(ev.filter)))
	case !sure || ev.bySub.all.Load() > 0:
		return
	case e.run.Template.RetainHandling == client.RetainedIfNew && e.run.Target.Config.Persistent:
		cause = "--retain-handling new leaves those out when the session has the subscription already"
	default:
		cause = e.whereElse(ev)
	}
	ev.toldRetained = true
	e.Notices.Warn("a retained message on %.200q matches %s, but did not come here: %s",
		ev.byWatcher.retainedTopic, quote(ev.filter), cause)
}

func (e *Explainer) reportSoFar() {
	for _, ev := range e.evidence {
		if ev.granted && ev.bySub.all.Load() == 0 && ev.byWatcher == (watcherCounts{}) && ev.near == 0 {
			e.Notices.Status("nothing for %s in %v %s: %s; still watching",
				quote(ev.filter), progressAfter, e.place(), e.surroundings(ev))
		}
	}
}
