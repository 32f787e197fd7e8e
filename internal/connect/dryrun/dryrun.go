// Package dryrun finds out who gets a topic by really publishing it: through
// an in-process broker, to one real client for each subscriber.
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

// publisherID is no subscriber's, since a name is never empty.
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

// A Broker is a running broker with its clients.
type Broker struct {
	broker     *embedbroker.Broker
	publisher  *client.Client
	clients    []*client.Client
	deliveries chan Delivery
	groups     match.Index[int] // how many members each has
	delivered  uint64
	life       context.Context
	end        context.CancelCauseFunc
	receivers  sync.WaitGroup
}

// Start connects one client for each name, and subscribes in the order given.
func Start(ctx context.Context, subscriptions []Subscription, rules match.Rules, strategy embedbroker.Strategy) (*Broker, error) {
	broker, err := embedbroker.New(embedbroker.Config{MaxLevels: match.MaxLength + 1, MaxSubscriptions: len(subscriptions) + 1, Rules: rules, Strategy: strategy, NoSys: true})
	if err != nil {
		return nil, err
	}
	s := &Broker{broker: broker, deliveries: make(chan Delivery)}
	s.life, s.end = context.WithCancelCause(ctx)
	if err := s.connectAll(subscriptions); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Broker) connectAll(subscriptions []Subscription) (err error) {
	byName := map[Subscription]*client.Client{}
	for i, sub := range subscriptions {
		if sub.Filter.Shared() {
			members, _ := s.groups.Get(sub.Filter)
			s.groups.Set(sub.Filter, members+1)
		}
		who := Subscription{Name: sub.Name, Instance: sub.Instance}
		c := byName[who]
		if c == nil {
			if c, err = s.connect(who.clientID()); err != nil {
				return err
			}
			byName[who] = c
			s.receivers.Go(func() { s.end(s.receive(c)) })
		}
		// The identifier tells which of a client's filters a copy came by.
		if _, err := c.Subscribe(s.life, client.Subscription{Filter: sub.Filter.String(), ID: i + 1}); err != nil {
			return err
		}
	}
	s.publisher, err = s.connect(publisherID)
	return err
}

func (s *Broker) connect(id string) (*client.Client, error) {
	c, err := client.Dial(s.life, client.Config{Dial: s.broker.DialContext, ClientID: id, Version: client.V5, NoReconnect: true})
	if err == nil {
		s.clients = append(s.clients, c)
	}
	return c, err
}

func (s *Broker) receive(c *client.Client) error {
	for {
		d, err := c.Receive(s.life)
		if err != nil {
			return err
		}
		var delivery Delivery
		for _, id := range slices.Sorted(slices.Values(d.SubscriptionIDs)) {
			delivery = append(delivery, id-1)
		}
		select {
		case s.deliveries <- delivery:
		case <-s.life.Done():
			return nil
		}
	}
}

// publish sends one message, and returns its deliveries in the order of the subscriptions.
func (s *Broker) publish(topic string) ([]Delivery, error) {
	receipt, err := s.publisher.Publish(s.life, client.Message{Topic: topic, QoS: 1})
	if err == nil {
		err = receipt.Wait(s.life)
	}
	if err != nil {
		return nil, err
	}
	// Every subscriber is idle, so the broker sent all the copies before it
	// acknowledged. Its count says how many to wait for, with no need of a timeout.
	var deliveries []Delivery
	for sent := s.broker.Stats().Delivered; s.delivered < sent; s.delivered++ {
		select {
		case d := <-s.deliveries:
			deliveries = append(deliveries, d)
		case <-s.life.Done():
			return nil, context.Cause(s.life)
		}
	}
	slices.SortFunc(deliveries, slices.Compare)
	return deliveries, nil
}

// MaxGroupSize returns how many messages it takes for topic to reach every member of its groups, by round robin.
func (s *Broker) MaxGroupSize(topic string) int {
	return slices.Max(s.groups.AppendMatches([]int{1}, topic))
}

// Close stops the clients and the broker.
func (s *Broker) Close() {
	s.end(errors.New("the rehearsal is over"))
	for _, c := range s.clients {
		c.Close()
	}
	s.receivers.Wait()
	_ = s.broker.Shutdown(context.Background()) // it fails only when its context ends
}

// marked is how many messages a [Result] follows one by one.
const marked = 30

// A Result sums up the messages to one topic.
type Result struct {
	Topic    string
	Messages int
	Copies   int
	// Counts and Received are by subscription: how many messages it got, and which, as
	// bits from the lowest. Received is nil when there are too many messages to draw.
	Counts   map[int]int
	Received map[int]uint32
}

// Publish sends a number of messages to topic, and calls each for every delivery.
func (s *Broker) Publish(topic string, times int, each func(Delivery) error) (Result, error) {
	r := Result{Topic: topic, Messages: times, Counts: map[int]int{}}
	if times <= marked {
		r.Received = map[int]uint32{}
	}
	for n := range times {
		deliveries, err := s.publish(topic)
		if err != nil {
			return r, err
		}
		for _, d := range deliveries {
			r.Copies++
			for _, i := range d {
				if r.Counts[i]++; r.Received != nil {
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
