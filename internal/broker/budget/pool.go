package budget

// queueReserve is what any queue may hold when others have used up its pool.
const queueReserve = 64 << 10

// A Pool is the room that queues share, in memory or on disk. It meets three limits in turn.
//
//   - At its limit it is full, and room is reclaimed from offline sessions. If none has any to
//     give, it is crowded: every queue is full at a small size, which slows publishers.
//   - One margin further it is crowded in any case, and takes no large message.
//   - Two margins further it overflows, and no full queue takes anything.
type Pool struct {
	// CanReclaim says that some offline session has room to give. Routing keeps it up to date.
	CanReclaim bool

	queueLimit, limit, margin int64
	used                      int64
	// retained is the bytes of retained messages, which are in memory whether or not they are queued.
	retained int64
	exempt   int64 // see AddExempt
}

// Add counts bytes as used. A negative number gives them back.
func (p *Pool) Add(bytes int64) { p.used += bytes }

// AddExempt notes that so many of the used bytes are copies of retained messages, which do not make
// the pool full. A negative number takes that back.
func (p *Pool) AddExempt(bytes int64) { p.exempt += bytes }

// excess returns how far the pool is over its limit. Copies share their message, so however
// many are exempt, they stand for no more than the retained messages take.
func (p *Pool) excess() int64 { return p.used - min(p.exempt, p.retained) - p.limit }

// Used returns the sum of Add.
func (p *Pool) Used() int64 { return p.used }

// Limit returns the size at which the pool is full.
func (p *Pool) Limit() int64 { return p.limit }

// IsFull reports whether the pool has reached its limit.
func (p *Pool) IsFull() bool { return p.used >= p.limit && p.excess() >= 0 }

// IsCrowded reports whether the pool is full, and reclaiming does not make up for that.
func (p *Pool) IsCrowded() bool {
	return p.IsFull() && (!p.CanReclaim || p.excess() >= p.margin)
}

// Overflows reports whether slowing publishers has failed to bound the queues. It does
// not stop wills, retained messages, or a client that connects again for each message.
func (p *Pool) Overflows() bool { return p.used-p.retained-p.limit >= 2*p.margin }

// QueueLimit returns the size at which one queue is full just now.
func (p *Pool) QueueLimit() int64 {
	if p.IsCrowded() {
		return min(p.queueLimit, queueReserve)
	}
	return p.queueLimit
}

// HasRoomFor reports whether so many bytes may be queued at once. A full queue takes
// one more message whatever its size, so without this large ones could add up without end.
func (p *Pool) HasRoomFor(bytes int) bool { return bytes <= queueReserve || p.used-p.limit < p.margin }

// SmallQueue returns the size up to which nothing is reclaimed from a queue, when so many
// offline sessions hold something. The small ones together take half of the pool at most.
func (p *Pool) SmallQueue(offline int) int64 {
	return min(queueReserve, p.limit/int64(2*max(offline, 1)))
}
