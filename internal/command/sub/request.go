package sub

import (
	"bufio"
	"context"
	"fmt"
	"time"

	"example.com/mq/pkg/client"
)

// A Request is what mq rr publishes once it has subscribed to the response topic.
type Request struct {
	Message client.Message
	// Unheard is called if the broker says that nobody subscribes to the request.
	Unheard func(address string)

	sent, answered time.Time
}

// Run sends the request, and writes the first answer.
func (q *Request) Run(ctx context.Context, options Options) error {
	format := options.Format
	options.Count, options.publishes = 1, q.Message.QoS == 0
	options.Format = func(w *bufio.Writer, d *client.Delivery) {
		q.answered = time.Now()
		format(w, d)
	}
	options.Subscribed = func(ctx context.Context, c *client.Client, _ []client.Grant) error {
		if c.Version() == client.V5 { // on MQTT 3 the responder must know it already
			q.Message.Properties.ResponseTopic = options.Filters[0].String()
		}
		q.sent = time.Now()
		receipt, err := c.Publish(ctx, q.Message)
		if err == nil {
			err = receipt.Wait(ctx)
		}
		if err == nil && receipt.Unmatched() {
			q.Unheard(receipt.Address())
		}
		return err
	}
	return Run(ctx, options)
}

// Latency returns mosquitto_rr's line about a run that has succeeded.
func (q *Request) Latency() string {
	switch d := max(q.answered.Sub(q.sent), 0); {
	case d >= time.Second:
		return fmt.Sprintf("Latency: %d.%09d\n", d/time.Second, d%time.Second)
	case d >= time.Millisecond:
		return fmt.Sprintf("Latency: %fms\n", d.Seconds()*1e3)
	case d >= time.Microsecond:
		return fmt.Sprintf("Latency: %fµs\n", d.Seconds()*1e6)
	default:
		return fmt.Sprintf("Latency: %dns\n", d.Nanoseconds())
	}
}
