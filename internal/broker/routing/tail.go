package routing

import (
	"math"
	"time"

	"github.com/gammazero/deque"

	"example.com/mq/internal/broker/backlog"
	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/broker/report"
)

// Every QoS 1 and 2 delivery in the queue of a stored session or group is on disk. The first
// of them are in memory too, as the head, while a subscriber is connected. Those behind the
// head are the tail. Once there is a tail, all that is new joins it, and the journal
// moves it to the head page by page.

const (
	// maxHeadBytes is enough for a subscriber to go on while the next page is read.
	maxHeadBytes = 1 << 20
	// maxKeyedHeadBytes is larger, so that members who keep about the same pace need no skipping.
	maxKeyedHeadBytes = 8 << 20
	maxPageBytes      = maxHeadBytes / 2
	minPageBytes      = 16 << 10

	never time.Duration = math.MaxInt64
)

// A tail is what a queue knows of its deliveries on disk.
type tail struct {
	id     journal.QueueID
	length int // of the deliveries that are only on disk
	bytes  int64
	after  journal.Position // they all lie after it, but for those that were skipped
	skips  *skips           // nil unless the queue has many keys

	headLength, headBytes int // of the stored deliveries that are in memory too

	exemptBytes int64 // of all the stored deliveries; see exempt.go

	// QoS 0 is never stored. It waits here to keep its order, each delivery behind a position.
	unstored          backlog.FIFO
	unstoredPositions deque.Deque[journal.Position]

	mayExpire   bool          // some stored delivery has an expiry
	firstExpiry time.Duration // the first in the tail does not expire before it

	requested  bool // a page has been asked for, and has not come
	forAll     bool // that page is not only for idle members
	toDiscard  int  // the size of that page, if it is wanted only to discard from
	unreadable bool
}

// store has the queue keep its QoS 1 and 2 deliveries on disk from now on.
func (q *queue) store(id journal.QueueID) { q.tail = &tail{id: id} }

func (q *queue) hasTail() bool { return q.tail != nil && q.tail.length > 0 }

func (t *tail) addToHead(d message.Delivery) {
	t.headLength++
	t.headBytes += d.Cost()
	t.mayExpire = t.mayExpire || d.HasExpiry
}

func (t *tail) removeFromHead(d message.Delivery) {
	t.headLength--
	t.headBytes -= d.Cost()
	t.mayExpire = t.mayExpire && t.headLength+t.length > 0
}

func (q *queue) growTail(length int, bytes int64) {
	q.tail.length += length
	q.tail.bytes += bytes
	q.budget.AddOnDisk(length)
}

// setFirst notes when the first delivery of the tail expires. It is nil if that one is not known.
func (t *tail) setFirst(m *message.Message) {
	switch {
	case m != nil && m.HasExpiry:
		t.firstExpiry = m.ExpiresAt()
	case m == nil && t.mayExpire:
		t.firstExpiry = math.MinInt64
	default:
		t.firstExpiry = never
	}
}

// restoreTail takes over what an earlier run has left on disk.
func (q *queue) restoreTail(b journal.Backlog) {
	q.growTail(b.Length, b.Bytes)
	q.tail.mayExpire = b.MayExpire
	q.tail.setFirst(nil)
}

// headLimit shrinks with the room in memory, of which no head takes much.
func (q *queue) headLimit() int {
	if q.pressure.Subscribers() == 0 {
		return 0
	}
	memory := &q.budget.Memory
	return int(min(int64(q.taker.headLimit()), memory.QueueLimit(), memory.Limit()/8+1))
}

func (q *queue) belongsInTail(d message.Delivery) bool {
	if d.Stored == nil {
		return q.tail.notSkipped() > 0
	}
	return q.hasTail() || q.tail.headBytes >= q.headLimit()
}

func (q *queue) pushToTail(d message.Delivery) {
	t := q.tail
	if d.Stored == nil {
		t.unstored.PushBack(q.keep(d))
		t.unstoredPositions.PushBack(q.journal.LastPosition())
		return
	}
	if t.length == 0 {
		t.after = q.journal.LastPosition()
		t.setFirst(d.Message)
	}
	t.mayExpire = t.mayExpire || d.HasExpiry
	q.journal.Append(d)
	q.growTail(1, int64(d.Cost()))
	q.refillHead()
	q.lookPastHead()
}

// roomInHead returns the size of the page that the head is ready for, or zero.
func (q *queue) roomInHead() int {
	limit := q.headLimit()
	room := limit - q.tail.headBytes
	if room <= 0 || room < min(limit/2, maxPageBytes) {
		return 0
	}
	return min(room, maxPageBytes)
}

// refillHead must follow whatever can make room in the head, a subscriber's arrival too.
func (q *queue) refillHead() {
	if q.hasTail() && !q.tail.requested && q.roomInHead() > 0 {
		q.requestPage()
	}
}

// requestPageToDiscard asks for the first deliveries of the tail, though no subscriber may want them.
func (q *queue) requestPageToDiscard(bytes int64) {
	q.tail.toDiscard = int(min(max(bytes, minPageBytes), maxPageBytes))
	q.requestPage()
}

func (q *queue) requestPage() {
	if t := q.tail; !t.requested && !t.unreadable {
		t.requested = true
		q.journal.RequestPage(q)
	}
}

// lookForExpiredOnDisk reports whether the first delivery of the tail may have expired. Until
// its page has come, the queue is taken to have room: a wrong guess costs only a little space.
func (q *queue) lookForExpiredOnDisk() (looking bool) {
	if !q.hasTail() || q.tail.unreadable || q.tail.headLength > 0 || q.clock.Now() <= q.tail.firstExpiry {
		return false
	}
	q.requestPageToDiscard(maxPageBytes)
	return true
}

// WantedPage implements [journal.Reader].
func (q *queue) WantedPage() journal.PageRequest {
	t := q.tail
	request := journal.PageRequest{Queue: t.id, After: t.after}
	if t.length > 0 {
		request.Bytes = max(q.roomInHead(), t.toDiscard)
	}
	t.forAll = request.Bytes > 0
	if t.length > 0 && t.skips != nil && (t.forAll || q.mayOverfillHead()) {
		var found bool
		request.After, found = t.startOfPage(t.forAll)
		if found && !t.forAll {
			request.Bytes = min(q.headLimit(), maxPageBytes)
		}
	}
	// Each page costs a look at every skipped slot, and one for an offline session goes back at once.
	request.InParts = q.pressure.Subscribers() > 0 && t.forAll && t.notSkipped() == t.length
	t.requested, t.toDiscard = request.Bytes > 0, 0
	return request
}

// TakePage implements [journal.Reader].
func (q *queue) TakePage(page journal.Page) {
	t := q.tail
	t.requested, t.unreadable = page.IsPart, page.Failed
	if page.Failed || t.length == 0 { // the owner may have ended meanwhile
		return
	}
	switch {
	case t.skips != nil:
		page.Deliveries = t.selectFrom(page, t.forAll)
		q.moveToHead(page)
	case page.After == t.after: // or else the head has gone back to the tail meanwhile
		q.moveToHead(page)
	}
	before := q.backlog.Len()
	for more := !q.pressure.IsDraining(); more; {
		more = q.dropExpired()
	}
	foundExpired := q.backlog.Len() < before
	q.taker.afterPage()
	if foundExpired {
		q.lookForExpiredOnDisk()
	}
	q.refillHead()
}

func (q *queue) moveToHead(page journal.Page) {
	t := q.tail
	for _, d := range page.Deliveries {
		q.moveUnstoredToHead(journal.PositionOf(d))
		q.growTail(-1, -int64(d.Cost()))
		q.pushToHead(d)
	}
	t.after = max(t.after, page.Through)
	t.setFirst(nil)
	if t.notSkipped() == 0 {
		q.moveUnstoredToHead(math.MaxUint64)
	} else {
		q.moveUnstoredToHead(t.after)
	}
	missing := t.notSkipped()
	if t.skips != nil && len(t.skips.slots) == 0 {
		missing = t.length
	}
	if page.IsLast && missing > 0 {
		t.unreadable = true
		q.journal.ReportMissing(missing)
	}
}

func (q *queue) moveUnstoredToHead(before journal.Position) {
	t := q.tail
	for t.unstored.Len() > 0 && t.unstoredPositions.Front() < before {
		t.unstoredPositions.PopFront()
		d := t.unstored.Pop()
		q.pushToHead(d)
		q.free(d)
	}
}

// leaveOnDisk frees the memory of a stored session's queue, whose head is in fifo, when it is
// offline. Otherwise enough abandoned sessions would fill memory with their heads.
func (q *queue) leaveOnDisk(fifo *backlog.FIFO) {
	t := q.tail
	if t.headLength > 0 {
		q.growTail(t.headLength, int64(t.headBytes))
		t.headLength, t.headBytes, t.after = 0, 0, 0
		t.setFirst(nil)
		if first := fifo.Front(); first.Stored != nil {
			t.setFirst(first.Message)
		}
	}
	for _, inMemory := range []*backlog.FIFO{fifo, &t.unstored} {
		q.disposeOf(inMemory.Take(), func(d message.Delivery) {
			q.budget.Refund(d)
			if d.Stored == nil {
				q.countDrop(report.Offline)
			}
		})
	}
	t.unstoredPositions = deque.Deque[journal.Position]{}
}

// dropTail is for an owner that has ended. It takes the same time however long the tail is.
func (q *queue) dropTail() {
	t := q.tail
	if !q.journal.IsFrozen() { // or else it is safe on disk
		q.report.DropMany(q.owner, report.SessionEnded, t.length)
	}
	q.journal.DropQueue(t.id, t.bytes)
	q.growTail(-t.length, -t.bytes)
	q.discardAll(&t.unstored, q.owner)
}
