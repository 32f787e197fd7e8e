// Package dryrun finds out who gets a topic by really publishing it: through
// an in-process broker, to one real client for each subscriber. mq route shows the
// outcome, and mq lint checks a plan's expectations against it.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

// A Subscription is one filter of a named client.
type Subscription struct {
	Name   string
	Filter match.Filter
	// Instance counts from 1 when several clients have this name, and is else zero.
	Instance int
}

// publisherID cannot be a subscriber's id, which starts with a name that is never empty.
const publisherID = "/publisher"

// clientID is the same in every run, because the hash strategies rank members by it.
// Escaping makes any name a valid id, and keeps it apart from the instance.
func (s Subscription) clientID() string {
	id := url.PathEscape(s.Name)
	if s.Instance > 0 {
		id += fmt.Sprint("/", s.Instance)
	}
	return id
}

// ParseSubscription parses NAME=FILTER.
func ParseSubscription(text string, like *dialect.Dialect) (Subscription, error) {
	name, filter, found := strings.Cut(text, "=")
	if !found || name == "" || strings.ContainsFunc(name, unicode.IsControl) {
		return Subscription{}, fmt.Errorf("%q is not NAME=FILTER, such as 'audit=jobs/#'", text)
	}
	f, err := like.Parse(filter)
	if err != nil {
		return Subscription{}, fmt.Errorf("subscriber %s: %w", name, err)
	}
	return Subscription{Name: name, Filter: f}, nil
}

// A Delivery is one copy of a message, as the subscriptions that it came by.
// They are indexes into the list given to [Start], in order, and all belong to
// one client: its overlapping plain filters share a copy.
type Delivery []int

// A Broker is an in-process broker, with the subscribers and one publisher connected.
type Broker struct {
	broker     *embedbroker.Broker
	publisher  *client.Client
	clients    []*client.Client // the subscribers and the publisher
	deliveries chan Delivery
	groups     match.Index[int] // how many members each has
	delivered  uint64           // how many copies have been taken from deliveries
	ctx        context.Context  // it ends at Close, or when a subscriber fails
	cancel     context.CancelCauseFunc
	receivers  sync.WaitGroup
}

// Start connects one client for each name, and subscribes in the order given.
func Start(ctx context.Context, subscriptions []Subscription, rules match.Rules, strategy embedbroker.Strategy) (*Broker, error) {
	broker, err := embedbroker.New(embedbroker.Config{
		MaxLevels:        match.MaxLength + 1,
		MaxSubscriptions: len(subscriptions) + 1,
		Rules:            rules,
		Strategy:         strategy,
		NoSys:            true,
	})
	if err != nil {
		return nil, err
	}
	b := &Broker{broker: broker, deliveries: make(chan Delivery)}
	b.ctx, b.cancel = context.WithCancelCause(ctx)
	if err := b.connectAll(subscriptions); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

func (b *Broker) connectAll(subscriptions []Subscription) (err error) {
	byID := map[string]*client.Client{}
	for i, sub := range subscriptions {
		if sub.Filter.Shared() {
			members, _ := b.groups.Get(sub.Filter)
			b.groups.Set(sub.Filter, members+1)
		}
		id := sub.clientID()
		c := byID[id]
		if c == nil {
			c, err = b.connect(id)
			if err != nil {
				return err
			}
			byID[id] = c
			b.receivers.Go(func() { b.cancel(b.receive(c)) })
		}
		// The identifier tells which of a client's filters a copy came by.
		if _, err := c.Subscribe(b.ctx, client.Subscription{Filter: sub.Filter.String(), ID: i + 1}); err != nil {
			return err
		}
	}
	b.publisher, err = b.connect(publisherID)
	return err
}

func (b *Broker) connect(id string) (*client.Client, error) {
	c, err := client.Dial(b.ctx, client.Config{Dial: b.broker.DialContext, ClientID: id, Version: client.V5, NoReconnect: true})
	if err != nil {
		return nil, err
	}
	b.clients = append(b.clients, c)
	return c, nil
}

func (b *Broker) receive(c *client.Client) error {
	for {
		d, err := c.Receive(b.ctx)
		if err != nil {
			return err
		}
		var delivery Delivery
		for _, id := range slices.Sorted(slices.Values(d.SubscriptionIDs)) {
			delivery = append(delivery, id-1)
		}
		select {
		case b.deliveries <- delivery:
		case <-b.ctx.Done():
			return nil
		}
	}
}

// publish sends one message, and returns its deliveries in the order of the subscriptions.
func (b *Broker) publish(topic string) ([]Delivery, error) {
	receipt, err := b.publisher.Publish(b.ctx, client.Message{Topic: topic, QoS: 1})
	if err != nil {
		return nil, err
	}
	if err := receipt.Wait(b.ctx); err != nil {
		return nil, err
	}
	// Every subscriber is idle, so the broker sent all the copies before it
	// acknowledged. Its count says how many to wait for, with no need of a timeout.
	var deliveries []Delivery
	sent := b.broker.Stats().Delivered
	for ; b.delivered < sent; b.delivered++ {
		select {
		case d := <-b.deliveries:
			deliveries = append(deliveries, d)
		case <-b.ctx.Done():
			return nil, context.Cause(b.ctx)
		}
	}
	slices.SortFunc(deliveries, slices.Compare)
	return deliveries, nil
}

// MaxGroupSize returns the number of members of the largest group that topic reaches,
// or 1. By round robin, that many messages reach every member.
func (b *Broker) MaxGroupSize(topic string) int {
	return slices.Max(b.groups.AppendMatches([]int{1}, topic))
}

// Close stops the clients and the broker.
func (b *Broker) Close() {
	b.cancel(errors.New("the dry run is over"))
	for _, c := range b.clients {
		c.Close()
	}
	b.receivers.Wait()
	_ = b.broker.Shutdown(context.Background()) // It fails only when its context ends.
}

// maxListed is the most messages that a [Result] follows one by one.
const maxListed = 30

// A Result sums up the messages to one topic.
type Result struct {
	Topic    string
	Messages int
	Copies   int
	// Counts and Received are by subscription: how many messages it got, and which,
	// with bit 0 for the first. Received is nil when there are too many messages to draw.
	Counts   map[int]int
	Received map[int]uint32
}

// Publish sends a number of messages to topic, and calls each for every delivery.
func (b *Broker) Publish(topic string, times int, each func(Delivery) error) (Result, error) {
	r := Result{Topic: topic, Messages: times, Counts: map[int]int{}}
	if times <= maxListed {
		r.Received = map[int]uint32{}
	}
	for n := range times {
		deliveries, err := b.publish(topic)
		if err != nil {
			return r, err
		}
		for _, d := range deliveries {
			r.Copies++
			for _, i := range d {
				r.Counts[i]++
				if r.Received != nil {
					r.Received[i] |= 1 << n
				}
			}
			if err := each(d); err != nil {
				return r, err
			}
		}
	}
	return r, nil
}
