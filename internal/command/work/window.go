package work

import (
	"slices"
	"time"

	"example.com/mq/internal/consume"
	"example.com/mq/pkg/client"
)

// A window finds out how much a broker sends before it waits for acknowledgements. A batch
// that has reached that much cannot grow, and need not wait.
//
// MQTT does not say, and a broker that holds messages back is as silent as one that has none.
// So a part batch is followed by a test. Its acknowledgements wait until the broker has been silent
// for a moment. If they then bring as much again, without a pause, the test is passed. A
// publisher's timing can pass one by chance, so the window is known only after several in a row.
type window struct {
	// silence is how long a gap must be to show that the broker has stopped sending.
	silence time.Duration
	// usual has the sizes that brokers have by default, for which even the first batch need not wait.
	usual []int

	inFlight    load
	lastArrival time.Time

	test   windowTest // the one under way, if it has begun
	passed windowTest // the last that was passed
	passes int        // in a row

	limit   load // zero until it is known
	inBytes bool // the broker counts bytes, so the number of messages varies
}

// A load is some messages at QoS 1 or 2.
type load struct{ messages, bytes int }

// A windowTest starts when all that is in flight is acknowledged.
type windowTest struct {
	released  load
	began     time.Time
	silentFor time.Duration // before it began
}

const (
	// A silence is this much more than it took to connect, which is at least two round trips.
	// That outlasts the delayed acknowledgements of TCP, which hold up a broker's small writes.
	shortestSilence = 100 * time.Millisecond
	longestSilence  = time.Second
	// fewMessages is how many a trickle can bring at once by chance.
	fewMessages = 3
)

// usualMQTT3Windows are mosquitto's, and those of mq serve for a group and for a session.
var usualMQTT3Windows = []int{20, 64, 1024}

func newWindow(version client.Version, dialTime time.Duration) window {
	w := window{silence: min(shortestSilence+dialTime, longestSilence)}
	if version != client.V5 {
		w.usual = usualMQTT3Windows
	}
	return w
}

func (l *load) add(d *client.Delivery) {
	l.messages++
	l.bytes += consume.Size(d)
}

// nears allows some slack in bytes, since a broker counts them in its own way, and stops between two messages.
func (l load) nears(other load) bool {
	return l.messages >= other.messages || l.bytes >= other.bytes-other.bytes/4
}

// isFilledBy reports whether a batch has all that the broker is known to send.
func (w *window) isFilledBy(batch load) bool {
	if w.inBytes {
		return batch.nears(w.limit)
	}
	return w.limit.messages > 0 && batch.messages >= w.limit.messages
}

// mayBeFilledBy reports whether a batch should start after a silence, so that the next test comes soon.
func (w *window) mayBeFilledBy(batch load, gatheredIn time.Duration) bool {
	if w.passes > 0 && w.passes >= passesNeeded(w.passed.released)/2 {
		return batch.nears(w.passed.released)
	}
	isBurst := gatheredIn < 5*w.silence
	return isBurst && batch == w.inFlight && slices.Contains(w.usual, batch.messages)
}

func passesNeeded(released load) int {
	if released.messages <= fewMessages {
		return 4
	}
	return 2
}

// delayBeforeTest returns how long to hold acknowledgements back. Two tests in a row come
// after silences of different lengths, so that a publisher with a fixed period cannot pass both.
func (w *window) delayBeforeTest(now time.Time) time.Duration {
	silentFor := now.Sub(w.lastArrival) + w.silence
	if w.passes > 0 && (silentFor-w.passed.silentFor).Abs() < 2*w.silence {
		return 5 * w.silence
	}
	return w.silence
}

func (w *window) beginTest(now time.Time) {
	if w.isTesting() {
		w.failTest()
	}
	w.test = windowTest{released: w.inFlight, began: now, silentFor: now.Sub(w.lastArrival)}
	w.lastArrival = now
}

func (w *window) release(released load) {
	w.inFlight.messages -= released.messages
	w.inFlight.bytes -= released.bytes
	if w.isTesting() && w.lastArrival.After(w.test.began) { // less came than the test asked for
		w.failTest()
	}
}

// arrive counts a message, and reports whether that has made the window known.
func (w *window) arrive(d *client.Delivery, now time.Time) (found bool) {
	gap := now.Sub(w.lastArrival)
	w.lastArrival = now
	w.inFlight.add(d)
	switch {
	case w.overrunsUsualSize(now):
		w.limit, w.passes = w.passed.released, 0
		return true
	case !w.isTesting():
	case gap > w.silence:
		w.failTest()
	// After one pass a burst will do, since the backlog may be near its end.
	case w.inFlight.nears(w.test.released), w.passes > 0 && w.inFlight.messages > fewMessages:
		return w.passTest()
	}
	return false
}

// overrunsUsualSize reports whether a test at a usual size has just brought more than it released.
// Mosquitto 2.0.11 stops at its window, but then answers each acknowledgement with a whole
// window more. There may be no part batch for a second test, so this stands in for one.
func (w *window) overrunsUsualSize(now time.Time) bool {
	size := w.passed.released.messages
	return w.passes > 0 && w.inFlight.messages > size && now.Sub(w.passed.began) < 2*w.silence && slices.Contains(w.usual, size)
}

func (w *window) isTesting() bool { return !w.test.began.IsZero() }

func (w *window) failTest() { w.test, w.passes = windowTest{}, 0 }

func (w *window) passTest() (found bool) {
	earlier, latest := w.passed.released, w.test.released
	w.passed, w.test = w.test, windowTest{}
	w.passes++
	if w.passes < passesNeeded(latest) {
		return false
	}
	w.passes = 0
	if latest.messages >= 2*earlier.messages && latest.bytes >= 2*earlier.bytes { // the broker overran its window
		latest = earlier
	}
	limitChanged := w.limit.messages > 0 && w.limit.messages != latest.messages
	w.inBytes = w.inBytes || limitChanged || earlier.messages != latest.messages
	w.limit = load{max(earlier.messages, latest.messages), min(earlier.bytes, latest.bytes)}
	return true
}
