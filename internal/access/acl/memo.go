package acl

import (
	"hash/maphash"
	"strings"

	"example.com/mq/pkg/match"
)

const (
	// minMemoRules is the size from which a table no longer stays in the processor's
	// nearest cache, and a lookup costs several times what a memo does.
	minMemoRules = 64
	// maxColumns is how many tables can use one memo.
	maxColumns = 64

	initialSlots = 1 << 10
	maxSlots     = 1 << 17
	// memoBytes bounds the items. It is a power of two, so that an offset fills the low bits of a slot.
	memoBytes = 1 << 20
	// maxKeyLength is what the length byte of an item can hold.
	maxKeyLength = 255
	// bypassChecks is how many checks skip a memo that filled up with fewer hits than items.
	bypassChecks = 1 << 21
)

// A memo caches the effects of large tables on recent topics. All sessions use the same
// one, so its memory does not grow with them. It is a hash table that is packed into
// bytes, since its cost is that of cache misses, and it is emptied when it is full.
type memo struct {
	columns int // how many tables use it
	depth   int // the most levels that a rule has before any #
	seed    maphash.Seed
	// An item is the length of a key, the key, and a row with an effect for each table.
	// Before the first item is a row for the empty key, so that a new memo has a latest item too.
	items       []byte
	count, hits int // since it was last emptied
	bypass      int // how many more checks skip the memo
	// A slot has an item's offset in its low bits, and part of its key's hash above. Zero is free.
	slots []uint32

	// These locate the latest item, which is tried first, since the checks of one message follow one another.
	keyAt, rowAt int
	isPrefix     bool // its key stands for every topic that starts with it
}

// attach gives a table a column, if the table is large enough and there is one left.
func (m *memo) attach(t *table, rules []Rule) {
	if t.Len() < minMemoRules || m.columns == maxColumns {
		return
	}
	if m.columns == 0 {
		m.seed = maphash.MakeSeed()
		m.slots = make([]uint32, initialSlots, maxSlots)
		m.items = make([]byte, maxColumns, memoBytes)
	}
	t.memo = m
	t.column = m.columns
	m.columns++
	for _, rule := range rules {
		beforeHash := strings.TrimSuffix(rule.Filter.Text, "/"+match.MultiLevel)
		m.depth = max(m.depth, 1+strings.Count(beforeHash, "/"))
	}
}

// lookUp is t.lookUp through the cache.
func (m *memo) lookUp(t *table, topic string, scratch *[]*entry) effect {
	if !m.isLatest(topic) {
		if m.bypass > 0 {
			m.bypass--
			return t.lookUp(topic, scratch)
		}
		key, isPrefix := m.keyOf(topic)
		if len(key) > maxKeyLength {
			return t.lookUp(topic, scratch)
		}
		m.keyAt = m.findOrAdd(key) + 1
		m.rowAt = m.keyAt + len(key)
		m.isPrefix = isPrefix
	}
	cell := &m.items[m.rowAt+t.column]
	if *cell == 0 {
		*cell = byte(t.lookUp(topic, scratch) | cached)
	}
	return effect(*cell)
}

// isLatest reports whether the latest item is the one for a topic.
func (m *memo) isLatest(topic string) bool {
	key := m.items[m.keyAt:m.rowAt]
	if m.isPrefix && len(topic) > len(key) {
		topic = topic[:len(key)]
	}
	return topic == string(key)
}

// keyOf cuts off the levels that no rule names, so that ids there need no items of
// their own. The last slash stays, to say that there were more levels.
func (m *memo) keyOf(topic string) (key string, isPrefix bool) {
	end := 0
	for range m.depth {
		slash := strings.IndexByte(topic[end:], '/')
		if slash < 0 {
			return topic, false
		}
		end += slash + 1
	}
	return topic[:end], true
}

// findOrAdd returns the offset of a key's item. A new item has no effects yet.
func (m *memo) findOrAdd(key string) int {
	hash := maphash.String(m.seed, key)
	tag := uint32(hash>>32) &^ (memoBytes - 1)
	mask := uint64(len(m.slots) - 1)
	at := hash & mask
	for ; m.slots[at] != 0; at = (at + 1) & mask {
		// Only the offset is left of a slot that has the same tag.
		offset := m.slots[at] ^ tag
		if offset < memoBytes && string(m.items[offset+1:][:m.items[offset]]) == key {
			m.hits++
			return int(offset)
		}
	}
	offset := len(m.items)
	end := offset + 1 + len(key) + m.columns
	if outOfBytes := end > memoBytes; outOfBytes || m.count == len(m.slots)/4 {
		m.reset(outOfBytes)
		return m.findOrAdd(key)
	}
	m.slots[at] = tag | uint32(offset)
	m.count++
	m.items = append(m.items, byte(len(key)))
	m.items = append(m.items, key...)
	m.items = m.items[:end]
	clear(m.items[end-m.columns:])
	return offset
}

// reset empties a full memo and doubles its slots. If it can grow no more and was of
// little use, topics seldom repeat, and it is bypassed for a while.
func (m *memo) reset(outOfBytes bool) {
	if m.hits < m.count && (outOfBytes || len(m.slots) == maxSlots) {
		m.bypass = bypassChecks
	}
	m.slots = m.slots[:min(2*len(m.slots), maxSlots)]
	clear(m.slots)
	m.items = m.items[:maxColumns]
	m.count, m.hits = 0, 0
}
