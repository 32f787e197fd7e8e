// Package pahoconn runs paho.golang for pkg/client. It is the only package of mq that
// imports paho, and its API has only its own types and those of package wire.
//
// It has three parts:
//
//   - A [Conn] is one network connection, with the paho client that runs on it.
//   - A [Session] is paho's session state, which outlives connections. It gives packets
//     their identifiers, answers a PUBREC, and sends publishes again when it is resumed.
//   - A [Handler] is the owner of a Conn, which is told what arrives.
//
// paho speaks only MQTT 5, queues deliveries by count and not by size, acknowledges on
// a timer, and reports no outcome for a publish that does not block. Three of its
// extension points close those gaps:
//
//   - Its net.Conn is an adapter. The adapter translates to and from MQTT 3, gathers many
//     packets into one write (write.go), and passes deliveries straight to the Handler (read.go).
//   - Its session manager is a sessionHook, which passes the CONNACK, each reply and the end
//     of the connection through the Handler on their way to the Session (session.go).
//   - Its pinger is one that tells a silent broker from a reader that has paused (ping.go).
//
// A Conn's own lock is never held during a call of the Handler or a write to the network.
// So the owner may call any method that does not wait while it holds a lock of its own.
package pahoconn
