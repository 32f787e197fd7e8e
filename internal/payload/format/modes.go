package format

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"example.com/mq/pkg/client"
)

// A Func writes one message. Any error is kept by the writer.
type Func = func(*bufio.Writer, *client.Delivery)

// WatchHeader returns the text that clears the screen for [Watch].
func WatchHeader(host string) string { return "\x1b[2J\x1b[1;1HBroker: " + host + "\n" }

// Watch gives each topic a line of the screen, where write puts its latest message.
func Watch(write Func) Func {
	const firstRow = 2
	rows := map[string]int{}
	return func(w *bufio.Writer, d *client.Delivery) {
		if rows[d.Topic] == 0 {
			rows[d.Topic] = firstRow + len(rows)
		}
		fmt.Fprintf(w, "\x1b[%d;1H", rows[d.Topic])
		write(w, d)
		fmt.Fprintf(w, "\x1b[%d;1H\n", firstRow+len(rows)-1)
	}
}

// Sample writes each message with a chance of so many percent.
func Sample[M any](write func(*bufio.Writer, M), percent float64) func(*bufio.Writer, M) {
	return func(w *bufio.Writer, m M) {
		if rand.Float64()*100 < percent {
			write(w, m)
		}
	}
}

// Rate writes no message. Instead it writes to out each second how many there were,
// until ctx ends. It calls fail with each error from out.
func Rate(ctx context.Context, out io.Writer, fail func(error)) Func {
	var count atomic.Int64
	go func() {
		ticks := time.Tick(time.Second)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if _, err := fmt.Fprintf(out, "%d msgs/s\n", count.Swap(0)); err != nil {
				fail(fmt.Errorf("cannot write the output: %w", err))
			}
		}
	}()
	return func(*bufio.Writer, *client.Delivery) { count.Add(1) }
}
