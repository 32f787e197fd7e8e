package plan

import (
	"cmp"
	"errors"
	"slices"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/match"
)

// Subscriptions returns those of every instance of every client, up to most
// instances of each. It leaves out the invalid ones, and joins their errors.
func (p *Plan) Subscriptions(like *dialect.Dialect, most int) (all []dryrun.Subscription, err error) {
	var faults []error
	for _, c := range p.Clients {
		var filters []match.Filter
		seen := map[match.Filter]bool{}
		for _, entry := range c.Subscribes {
			if _, err := like.Parse(entry.Text); err != nil {
				faults = append(faults, entry.Errorf("%w", err))
			} else if f, _, _ := Widen(like.Rules, entry.Text); !seen[f] {
				filters, seen[f] = append(filters, f), true
			}
		}
		for i := range min(c.Instances, most) {
			for _, f := range filters {
				s := dryrun.Subscription{Name: c.Name, Filter: f}
				if c.Instances > 1 {
					s.Instance = i + 1
				}
				all = append(all, s)
			}
		}
	}
	return all, errors.Join(faults...)
}

// A Topic is one that the plan publishes to.
type Topic struct {
	Name       string
	Publishers []string
}

// Topics returns each declared topic, with its placeholders as they are. After
// it come the values of those that some subscription singles out.
func (p *Plan) Topics(like *dialect.Dialect, subscriptions []dryrun.Subscription) (topics []Topic, err error) {
	var filters match.Index[match.Filter]
	for _, s := range subscriptions {
		filters.Set(s.Filter, s.Filter)
	}
	var faults []error
	at := map[string]int{}
	for _, c := range p.Clients {
		for _, entry := range c.Publishes {
			if err := like.CheckPublish(entry.Text); err != nil {
				faults = append(faults, entry.Errorf("%w", err))
				continue
			}
			names := []string{entry.Text}
			widened, _, _ := Widen(like.Rules, entry.Text)
			for _, f := range filters.AppendOverlapping(nil, widened) {
				names = append(names, narrow(entry.Text, f))
			}
			slices.SortFunc(names[1:], cmp.Compare)
			for _, name := range names {
				if at[name] == 0 {
					topics = append(topics, Topic{Name: name})
					at[name] = len(topics)
				}
				if t := &topics[at[name]-1]; len(t.Publishers) == 0 || t.Publishers[len(t.Publishers)-1] != c.Name {
					t.Publishers = append(t.Publishers, c.Name)
				}
			}
		}
	}
	return topics, errors.Join(faults...)
}
