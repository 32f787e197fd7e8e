package dialect

import "example.com/mq/internal/mqtt/wire"

// A Guess is what a CONNACK suggests about a broker, since MQTT has no way to ask.
type Guess int

// The guesses.
const (
	// MaybeRabbitMQOrAWS is for MQTT 3, which announces nothing, and for a broker that lacks only QoS 2.
	MaybeRabbitMQOrAWS Guess = iota
	// LikeRabbitMQ is for a broker with neither QoS 2 nor shared subscriptions.
	LikeRabbitMQ
	// NeitherRabbitMQNorAWS is for all others.
	NeitherRabbitMQNorAWS
)

// GuessFrom guesses the kind of broker from the limits that its CONNACK announced.
func GuessFrom(v wire.Version, maxQoS byte, noShare bool) Guess {
	switch {
	case v != wire.V5:
		return MaybeRabbitMQOrAWS
	case maxQoS != 1:
		return NeitherRabbitMQNorAWS
	case noShare:
		return LikeRabbitMQ
	}
	return MaybeRabbitMQOrAWS
}
