package simulation

import (
	"fmt"
	"slices"

	"example.com/mq/pkg/embedbroker"
)

// A ledger accounts for every copy in a history.
type ledger struct {
	*history
	queues []*queue
}

// An account sums up the copies of a plain subscriber, or of a group and its members. Those
// are one, because the log names the member for some of a group's drops.
type account struct {
	names       []string
	least, most int                            // drops
	mostFor     map[embedbroker.DropReason]int // for each reason
}

func newLedger(h *history) *ledger { return &ledger{h, newQueues(h)} }

func (l *ledger) audit() {
	byName := map[string]*account{}
	var accounts []*account
	for _, q := range l.queues { // a group comes before its members' own queues
		a := byName[q.name]
		if a == nil {
			a = &account{names: []string{q.name}, mostFor: map[embedbroker.DropReason]int{}}
			accounts = append(accounts, a)
			byName[q.name] = a
		}
		for _, c := range q.subscribers {
			if byName[c.id] == nil {
				byName[c.id] = a
				a.names = append(a.names, c.id)
			}
		}
		for _, d := range q.copies {
			l.checkDuplicates(d)
			l.enter(d, a)
			l.countSituations(d)
		}
		q.checkOrder()
	}
	shortfall := 0
	for _, a := range accounts {
		shortfall += l.balance(a, l.unloggedDrops-shortfall)
	}
	for name, drops := range l.drops {
		if byName[name] == nil {
			l.fault(l.duration, name, "it has no queue, and the log has the drops %v", drops)
		}
	}
}

// enter checks that a copy has arrived unless a rule lets it be dropped, and adds it to its account.
func (l *ledger) enter(d *delivery, a *account) {
	settled := d.settled()
	if settled >= d.most {
		l.met[copiesAccountedFor]++
		return
	}
	excuses, mayBeLost := l.excusesFor(d), d.mayBeLostUncounted()
	if len(d.receipts) < d.least && len(excuses) == 0 && !mayBeLost {
		l.fault(d.made.to, d.queue.name, "%v was %s%s, and never arrives", d.message, d.verdict(), d.confirmation())
	}
	if len(excuses) == 1 && !mayBeLost && d.least == d.most {
		d.droppedOnArrival = excuses[0].onArrival && d.most == 1
		if excuses[0].shows != "" {
			l.met[excuses[0].shows]++
		}
	}
	least, most := max(0, d.least-settled-d.acksInDoubt()), d.most-settled
	if mayBeLost {
		least = 0
	}
	if len(excuses) == 0 {
		most = least
	}
	a.least, a.most = a.least+least, a.most+most
	for i, e := range excuses {
		if !slices.ContainsFunc(excuses[:i], func(earlier excuse) bool { return earlier.reason == e.reason }) {
			a.mostFor[e.reason] += most
		}
	}
	if least == most {
		l.met[copiesAccountedFor]++
	} else {
		l.met[copiesInDoubt]++
	}
}

func (m *message) confirmation() string {
	if m.confirmedAt == never {
		return ""
	}
	return fmt.Sprint(" and confirmed at ", m.confirmedAt)
}

// acksInDoubt counts the acknowledgements that the broker may not have read before their connection ended.
func (d *delivery) acksInDoubt() (n int) {
	for _, r := range d.receipts {
		if !r.rejected && r.ackedAt <= r.connection.open.to && r.ackedAt != never && r.handledBy == never {
			n++
		}
	}
	return n
}

// balance compares an account with the log. It returns how many of the drops that a crash kept out of the log it needs.
func (l *ledger) balance(a *account, unlogged int) (shortfall int) {
	logged, byReason := 0, map[embedbroker.DropReason]int{}
	for _, name := range a.names {
		for reason, n := range l.drops[name] {
			logged += n
			byReason[reason] += n
		}
	}
	shortfall = max(0, a.least-logged)
	if shortfall > unlogged || logged > a.most {
		l.fault(l.duration, a.names[0], "between %d and %d copies were dropped, and the log has %v", a.least, a.most, byReason)
		return 0
	}
	for reason, n := range byReason {
		if n > a.mostFor[reason] {
			l.fault(l.duration, a.names[0], "the log has %d drops as %s, and the rules allow %d", n, reason, a.mostFor[reason])
		}
	}
	if logged > 0 && a.least == a.most {
		l.met[exactBalance]++
	}
	return shortfall
}

// checkDuplicates allows a copy to come again only at QoS 1, and only until the broker has handled an acknowledgement.
func (l *ledger) checkDuplicates(d *delivery) {
	for i, r := range d.receipts {
		taken := 0
		for _, earlier := range d.receipts[:i] {
			// What a client reads on a connection that has ended was sent before that.
			wasHandled := earlier.handledBy < min(r.at, r.connection.open.to)
			if d.qos == 0 || d.qos == 2 && !earlier.isRepeat && !earlier.rejected || wasHandled {
				taken++
			}
		}
		if taken >= d.most && !r.isRepeat {
			l.fault(r.at, d.queue.name, "%v comes again at QoS %d", d.message, d.qos)
			return
		}
	}
}

func (l *ledger) countSituations(d *delivery) {
	q := d.queue
	if len(d.receipts) == 0 {
		return
	}
	count := func(s situation, met bool) {
		if met {
			l.met[s]++
		}
	}
	waited := period{d.made.from, d.receipts[0].at}
	count(redelivered, len(d.receipts) > d.most)
	count(watcherGotRefused, d.acceptedAt == never)
	count(promiseKept, d.confirmedAt != never && d.qos > 0 && len(l.excusesOnceQueued(d)) == 0)
	count(smallQueueSpared, !q.isGroup() && d.qos > 0 && q.wasOffline(d.made) && l.crowding(d.made) > hasRoom &&
		!q.mayHaveHeld(l.smallQueue(d.made), d.made, nil))
	for _, s := range l.stopped {
		count(restartWithBacklog, !s.isCrash && d.isStored() && waited.surrounds(instant(s.at)))
		count(crashWithBacklog, s.isCrash && d.isStored() && waited.surrounds(instant(s.at)))
	}
	if d == q.copies[len(q.copies)-1] {
		count(longStoredBacklog, d.isStored() && q.mostWaiting(func(d *delivery) moment { return d.made.to }) > 2<<20)
	}
}
