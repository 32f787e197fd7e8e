package work

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gammazero/deque"

	"example.com/mq/pkg/client"
)

const (
	// slowReply is how long a reply may take before it is taken to be stuck.
	slowReply = 100 * time.Millisecond
	maxAside  = 512 << 20
	// asideOverhead is a delivery's cost besides its topic and payload.
	asideOverhead = 512
)

// An intake hands out a client's deliveries. The client reads only so far ahead,
// so a reply that a job waits for can be stuck behind messages that wait for the
// job. The intake then sets those aside.
type intake struct {
	client *client.Client
	mu     sync.Mutex // held over each Receive, to keep the order
	aside  deque.Deque[*client.Delivery]
	bytes  int
}

func cost(d *client.Delivery) int { return asideOverhead + len(d.Topic) + len(d.Payload) }

func (in *intake) next(ctx context.Context) (*client.Delivery, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.aside.Len() == 0 {
		return in.client.Receive(ctx)
	}
	d := in.aside.PopFront()
	in.bytes -= cost(d)
	return d, nil
}

// await calls ask, which waits for a reply from the broker.
func (in *intake) await(ask func() error) error {
	var err error
	replied := make(chan struct{})
	go func() {
		defer close(replied)
		err = ask()
	}()
	for {
		select {
		case <-replied:
			return err
		case <-time.After(slowReply):
		}
		if !in.mu.TryLock() { // next is receiving, so nothing is stuck
			continue
		}
		in.setAside()
		full := in.bytes > maxAside
		if in.mu.Unlock(); full {
			in.client.Close()
			<-replied
			return fmt.Errorf("the broker's reply is behind more than %d MiB of messages; use MQTT 5 and QoS 1, so that it holds them back", maxAside>>20)
		}
	}
}

func (in *intake) setAside() {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	for range in.client.Buffered() {
		if d, err := in.client.Receive(ended); err == nil {
			in.aside.PushBack(d)
			in.bytes += cost(d)
		}
	}
}

// rest returns what has arrived and was never handed out.
func (in *intake) rest() []*client.Delivery {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.setAside()
	return in.aside.AppendToSlice(nil)
}
