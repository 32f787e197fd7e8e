// Package client is one MQTT client for versions 3.1, 3.1.1 and 5, built on
// paho.golang.
//
// Publishing is pipelined, and each publish has a receipt with the broker's
// verdict. Receiving is pull-style, and nothing is acknowledged until the
// application says so. A lost connection is made again with back-off, and the
// subscriptions with it, to another broker if there are [Config.Fallbacks].
//
// # Inside the package
//
// The rest of this comment is for those who read the source. It uses these terms:
//
//   - A verdict is the broker's last word on a publish at QoS 1 or 2.
//   - The receipt table holds the publishes that await a verdict. The window is how many it may hold.
//   - The inbox holds deliveries from their arrival until they are acknowledged.
//   - A request is one SUBSCRIBE or UNSUBSCRIBE.
//   - A connection is one network connection. The session outlives it.
//   - The server list holds the brokers, and says which to try next.
//   - The supervisor is the goroutine that waits for a connection to end, and makes the next.
//
// All use of paho is in internal/mqtt/pahoconn. Its Conn reads, writes and pings on one
// connection, and its Session numbers packets and sends them again. What arrives comes
// back through the methods in handler.go. One lock, Client.mu, guards the inbox, the
// receipt table and the choice of connection. It is taken before any lock of pahoconn.
//
// A publish goes out like this:
//
//  1. Publish (publish.go) waits for a connection with room in its window, and checks the
//     message against that broker's limits.
//  2. At QoS 1 and 2 the session numbers it, and its Receipt joins the receipt table (receipts.go).
//  3. The Conn encodes it into a buffer, which another goroutine writes.
//  4. The broker's reply comes to HandleReply (handler.go), and the receipt table settles the Receipt.
//  5. If the connection is lost first, the supervisor (reconnect.go) makes another. A resumed
//     session sends the message again itself. With Fallbacks or Resend, resend.go sends it in a new one.
//
// A delivery comes in like this:
//
//  1. Before each read the Conn calls BeforeRead, which waits while too much is unread (readahead.go).
//  2. The Conn decodes a PUBLISH and calls HandlePublish, which copies it into the inbox
//     (inbox.go), unless it repeats a message that the application has had.
//  3. Receive (receive.go) hands it to the application.
//  4. Ack marks it, and the inbox sends the acknowledgements in the order of arrival.
package client
