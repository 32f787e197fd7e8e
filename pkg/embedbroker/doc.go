// Package embedbroker is an MQTT 3.1, 3.1.1 and 5 broker that runs inside a Go
// program. It routes only through pkg/match, and keeps its state in memory and,
// with [Config.DataDir], also on disk.
//
// A shared group ($share/NAME/FILTER or $queue/FILTER) owns its queue. Messages
// go to the members that are connected and have room, by a [Strategy], and a lost
// member's unacknowledged QoS 1 messages go to another at once.
//
// Every queue is bounded. A full queue slows its publishers for as long as it
// drains, as [WhenFull] describes, and every message that the broker gives up on
// is counted in [Stats] and logged.
//
// What mq admin does to a running broker is also here: [Broker.Clients], [Broker.Group] and
// [Broker.Peek] look, and [Broker.Kick], [Broker.Forget], [Broker.Purge] and [Broker.Backup] act.
package embedbroker

// This package has the public API, the lock, and the reading half of each connection: it
// decodes packets, checks them, and calls internal/broker/routing. The rest of the broker
// is under internal/broker. docs/architecture.md follows one message through all of it.
