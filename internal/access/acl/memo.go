package acl

import (
	"hash/maphash"
	"strings"

	"example.com/mq/pkg/match"
)

const (
	// memoFrom is the size from which a table no longer stays in the processor's
	// nearest cache, and a lookup costs several times what a memo does.
	memoFrom = 64
	// maxColumns is how many tables a memo serves.
	maxColumns            = 64
	firstSlots, mostSlots = 1 << 10, 1 << 17
	memoBytes             = 1 << 20
	// restFor is how many checks go round a memo that filled up with little to show for it.
	restFor = 1 << 21
	maxKey  = 255
)

// A memo remembers what large tables said of recent topics. All sessions share one,
// so its memory does not grow with them. It is packed, since its cost is that of
// cache misses, and it starts afresh when it is full.
type memo struct {
	columns int
	depth   int // the most levels that a rule has before any #
	seed    maphash.Seed
	// A note is the length of a key, the key, and a row with a byte for each table.
	// Before the first is the row of the empty key, which a new memo has at hand.
	notes       []byte
	count, hits int // since it was last empty
	resting     int
	// A slot has a note's offset in its low bits, and part of its hash above. Zero is free.
	slots []uint32
	// The latest note is at hand, since a message's checks follow one another.
	keyAt, rowAt int
	isPrefix     bool
}

// serve gives a table a column, if it is worth one.
func (m *memo) serve(t *table, rules []Rule) {
	if t.Len() < memoFrom || m.columns == maxColumns {
		return
	}
	if m.columns == 0 {
		m.seed, m.slots, m.notes = maphash.MakeSeed(), make([]uint32, firstSlots, mostSlots), make([]byte, maxColumns, memoBytes)
	}
	t.memo, t.column, m.columns = m, m.columns, m.columns+1
	for _, rule := range rules {
		m.depth = max(m.depth, 1+strings.Count(strings.TrimSuffix(rule.Filter.Text, "/"+match.MultiLevel), "/"))
	}
}

func (m *memo) verdict(t *table, topic string, scratch *[]*entry) verdict {
	if last := m.notes[m.keyAt:m.rowAt]; len(topic) < len(last) || len(topic) > len(last) && !m.isPrefix || topic[:len(last)] != string(last) {
		if m.resting > 0 {
			m.resting--
			return t.lookUp(topic, scratch)
		}
		key, isPrefix := m.decidingPart(topic)
		if len(key) > maxKey {
			return t.lookUp(topic, scratch)
		}
		m.keyAt = m.find(key) + 1
		m.rowAt, m.isPrefix = m.keyAt+len(key), isPrefix
	}
	known := &m.notes[m.rowAt+t.column]
	if *known == 0 {
		*known = byte(t.lookUp(topic, scratch) | noted)
	}
	return verdict(*known)
}

// decidingPart cuts off the levels that no rule names, so that ids there need no
// notes of their own. The last slash stays, to say that there were some.
func (m *memo) decidingPart(topic string) (key string, isPrefix bool) {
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

// find returns the offset of a key's note, which it makes if need be.
func (m *memo) find(key string) int {
	hash, mask := maphash.String(m.seed, key), uint64(len(m.slots)-1)
	at, tag := hash&mask, uint32(hash>>32)&^(memoBytes-1)
	for ; m.slots[at] != 0; at = (at + 1) & mask {
		if offset := m.slots[at] ^ tag; offset < memoBytes && string(m.notes[offset+1:][:m.notes[offset]]) == key {
			m.hits++
			return int(offset)
		}
	}
	offset, end := len(m.notes), len(m.notes)+1+len(key)+m.columns
	if m.count == len(m.slots)/4 || end > memoBytes {
		if m.hits < m.count && (len(m.slots) == mostSlots || end > memoBytes) {
			m.resting = restFor
		}
		m.slots, m.notes, m.count, m.hits = m.slots[:min(2*len(m.slots), mostSlots)], m.notes[:maxColumns], 0, 0
		clear(m.slots)
		return m.find(key)
	}
	m.slots[at], m.count = tag|uint32(offset), m.count+1
	m.notes = append(append(m.notes, byte(len(key))), key...)[:end]
	clear(m.notes[end-m.columns:])
	return offset
}
