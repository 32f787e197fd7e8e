package backlog_test

import (
	"math/rand/v2"
	"testing"

	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/message"
)

func TestLongFIFOAgreesWithADeque(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var fifo backlog.FIFO
	var want deque.Deque[message.Delivery]
	for run := range 200 {
		action := random.IntN(5)
		for n := range random.IntN(2500) {
			switch d := on(n); {
			case action == 0:
				fifo.PushBack(d)
				want.PushBack(d)
			case action == 1:
				fifo.PushFront(d)
				want.PushFront(d)
			case want.Len() == 0:
			case action == 2 && fifo.PopBack() != want.PopBack(), action > 2 && fifo.Pop() != want.PopFront():
				t.Fatalf("run %d: pop %d gave another delivery", run, n)
			}
			if fifo.Len() != want.Len() {
				t.Fatalf("run %d: it has %d deliveries, want %d", run, fifo.Len(), want.Len())
			}
		}
	}
}
