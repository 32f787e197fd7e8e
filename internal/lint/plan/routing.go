package plan

import (
	"errors"
	"slices"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/lint/placeholder"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/match"
)

// Subscriptions returns those of every instance of every client, up to maxInstances
// of each client. It leaves out the invalid ones, and joins their errors.
func (p *Plan) Subscriptions(like *dialect.Dialect, maxInstances int) ([]dryrun.Subscription, error) {
	var all []dryrun.Subscription
	var errs []error
	for _, c := range p.Clients {
		filters, invalid := c.filters(like)
		errs = append(errs, invalid...)
		for i := range min(c.Instances, maxInstances) {
			for _, f := range filters {
				s := dryrun.Subscription{Name: c.Name, Filter: f}
				if c.Instances > 1 {
					s.Instance = i + 1
				}
				all = append(all, s)
			}
		}
	}
	return all, errors.Join(errs...)
}

// filters returns each different filter of the client, with + for its placeholders.
func (c *Client) filters(like *dialect.Dialect) (filters []match.Filter, invalid []error) {
	seen := map[match.Filter]bool{}
	for _, entry := range c.Subscribes {
		if _, err := like.Parse(entry.Text); err != nil {
			invalid = append(invalid, entry.Errorf("%w", err))
			continue
		}
		f, _, _ := placeholder.Widen(like.Rules, entry.Text)
		if !seen[f] {
			seen[f] = true
			filters = append(filters, f)
		}
	}
	return filters, invalid
}

// A Topic is one that the plan publishes to.
type Topic struct {
	Name       string
	Publishers []string
}

// addPublisher relies on being given all of one client's topics before the next client's.
func (t *Topic) addPublisher(name string) {
	if len(t.Publishers) == 0 || t.Publishers[len(t.Publishers)-1] != name {
		t.Publishers = append(t.Publishers, name)
	}
}

// Topics returns each declared topic, with its placeholders as they are. After it comes
// the same topic with each set of values that one of the subscriptions asks for.
// It leaves out the invalid ones, and joins their errors.
func (p *Plan) Topics(like *dialect.Dialect, subscriptions []dryrun.Subscription) ([]Topic, error) {
	var filters match.Index[match.Filter]
	for _, s := range subscriptions {
		filters.Set(s.Filter, s.Filter)
	}
	var topics []Topic
	var errs []error
	indexOf := map[string]int{}
	for _, c := range p.Clients {
		for _, entry := range c.Publishes {
			if err := like.CheckPublish(entry.Text); err != nil {
				errs = append(errs, entry.Errorf("%w", err))
				continue
			}
			for _, name := range withNarrowed(like.Rules, entry.Text, &filters) {
				if _, known := indexOf[name]; !known {
					indexOf[name] = len(topics)
					topics = append(topics, Topic{Name: name})
				}
				topics[indexOf[name]].addPublisher(c.Name)
			}
		}
	}
	return topics, errors.Join(errs...)
}

// withNarrowed returns topic, and then in order what each filter that can match it narrows it to.
func withNarrowed(rules match.Rules, topic string, filters *match.Index[match.Filter]) []string {
	names := []string{topic}
	widened, _, _ := placeholder.Widen(rules, topic)
	for _, f := range filters.AppendOverlapping(nil, widened) {
		names = append(names, placeholder.Narrow(topic, f))
	}
	slices.Sort(names[1:])
	return names
}
