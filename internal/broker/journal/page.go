package journal

import (
	"fmt"
	"log/slog"
	"runtime"
	"sync"

	"example.com/mq/internal/broker/message"
	"example.com/mq/internal/store"
)

const (
	// maxReadBytes bounds the pages that are read between two commits, and minPageBytes is the
	// least that one page counts as.
	maxReadBytes = 4 << 20
	minPageBytes = 16 << 10
	// maxPartLength is how many deliveries are handed over in one hold of the lock; see [PageRequest].
	maxPartLength = 256
)

// A Reader is a backlog that has deliveries on disk. It is called under the broker's lock.
type Reader interface {
	// WantedPage is asked when the reader's turn has come. It wants none if Bytes is zero, and
	// otherwise TakePage follows.
	WantedPage() PageRequest
	TakePage(Page)
}

// A PageRequest asks for the deliveries of a queue that have never been sent and lie after a position.
type PageRequest struct {
	Queue QueueID
	After Position
	Bytes int // the page ends once its deliveries cost so much
	// InParts lets a long page come as several in a row, with the lock given up in between.
	InParts bool
}

// A Page is the answer to a [PageRequest]. The reader passes each delivery that it keeps to [Journal.Ref].
type Page struct {
	Deliveries []message.Delivery
	After      Position // as requested
	Through    Position // where the next page begins
	IsPart     bool     // another follows unasked
	IsLast     bool
	Failed     bool // the queue cannot be read from here on, and the log says why
}

// RequestPage gives a reader one turn, after the next commit. The disk is read without the lock.
func (j *Journal) RequestPage(r Reader) {
	j.readers.PushBack(r)
	j.waitingReaders.Add(1)
	j.wakeUp()
}

// ReportMissing is for a reader whose last page has come, and left so many deliveries out.
func (j *Journal) ReportMissing(count int) {
	j.noteDamage(store.ExplainDamage(j.backend.Location(), fmt.Errorf("%w (%d messages are missing)", store.ErrDamaged, count)))
}

// readPages gives each reader that waits one turn. Those that ask again wait for the
// next commit, so that reading does not hold up acknowledgements.
func (j *Journal) readPages(lock sync.Locker) {
	left := maxReadBytes
	for range j.waitingReaders.Load() {
		if left <= 0 {
			j.wakeUp()
			return
		}
		left -= max(j.readPage(lock), minPageBytes)
	}
}

// readPage returns how many bytes the next reader asked for.
func (j *Journal) readPage(lock sync.Locker) int {
	lock.Lock()
	reader := j.readers.PopFront()
	j.waitingReaders.Add(-1)
	request := reader.WantedPage()
	queue := store.Number(request.Queue)
	after := max(store.Number(request.After), j.batch.Queue(queue).DroppedThrough())
	lock.Unlock()
	if request.Bytes == 0 {
		return 0
	}

	limit := store.Limit{Bytes: request.Bytes, Overhead: message.FixedCost}
	stored, more, err := j.backend.Read(queue, after, limit)

	for request.InParts && len(stored) > maxPartLength {
		lock.Lock()
		part := j.makePage(request, stored[:maxPartLength], true)
		part.IsPart = true
		reader.TakePage(part)
		lock.Unlock()
		runtime.Gosched()
		request.After, stored = part.Through, stored[maxPartLength:]
	}

	lock.Lock()
	defer lock.Unlock()
	if err != nil {
		j.noteDamage(err)
		reader.TakePage(Page{Failed: true})
	} else {
		reader.TakePage(j.makePage(request, stored, more))
	}
	return request.Bytes
}

// makePage brings what was read up to date with the batch. No commit is under way, so between
// them the two have every change. That is also how a queue drains while commits fail.
func (j *Journal) makePage(request PageRequest, stored []store.Delivery, more bool) Page {
	queue := store.Number(request.Queue)
	changes := j.batch.Queue(queue)
	page := Page{Deliveries: make([]message.Delivery, 0, len(stored)), After: request.After}
	dropped := changes.DroppedThrough()
	page.Through = max(request.After, Position(dropped))
	room := request.Bytes
	add := func(d *store.Delivery) {
		page.Through = max(page.Through, Position(d.Number))
		room -= d.Size() + message.FixedCost
		if d.Number > dropped && !d.Taken && !changes.HasChanged(d.Number) {
			page.Deliveries = append(page.Deliveries, j.deliveryOf(queue, d))
		}
	}
	for i := range stored {
		add(&stored[i])
	}
	if more {
		return page
	}
	for d := range changes.AddedAfter(store.Number(page.Through)) {
		if room <= 0 || request.InParts && len(page.Deliveries) >= 2*maxPartLength {
			return page
		}
		add(d)
	}
	page.IsLast = true
	return page
}

// noteDamage stops the broker from promising anything more on this store, which its operator
// will have to replace. What can still be read is delivered.
func (j *Journal) noteDamage(err error) {
	if j.damage == nil {
		j.report.Log(slog.LevelError, "cannot read the store; publishes that need it are refused from now on",
			"file", j.backend.Location(), "error", err.Error())
		j.damage = err
	}
}
