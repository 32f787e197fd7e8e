package embedbroker

import (
	"slices"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/routing"
)

// A Strategy says how a shared group picks the member for each message.
type Strategy string

// The strategies. The last three keep order: a message waits for its member to
// have room, and moves to another only when none before it is unacknowledged.
const (
	RoundRobin Strategy = "round-robin" // each in turn, among those that have room
	Random     Strategy = "random"      // any that has room
	Sticky     Strategy = "sticky"      // one, for as long as it is connected
	HashTopic  Strategy = "hash-topic"  // one for each topic
	HashClient Strategy = "hash-client" // one for each publisher's client id
)

// Strategies returns all the strategies.
func Strategies() []Strategy { return []Strategy{RoundRobin, Random, Sticky, HashTopic, HashClient} }

func (s Strategy) isKnown() bool { return slices.Contains(Strategies(), s) }

func (s Strategy) forRouting() routing.Strategy {
	switch s {
	case Sticky: // every message has the same key
		return routing.Strategy{Key: func(*message.Message) string { return "" }, Sticky: true}
	case HashTopic:
		return routing.Strategy{Key: func(m *message.Message) string { return m.Topic }}
	case HashClient:
		return routing.Strategy{Key: func(m *message.Message) string { return m.PublisherID }}
	}
	return routing.Strategy{Random: s == Random}
}
