package bench

// A seenSet records which messages have reached those who should get each one once
// between them: one subscriber, or all the members of a group.
type seenSet struct {
	seen     []uint64 // a bit for each message
	distinct int
}

// A tracker counts the deliveries of a run.
type tracker struct {
	sets                 []seenSet
	received, duplicates int
	// slowest is the fewest distinct messages in any set, and atSlowest is how many sets have just that many.
	slowest, atSlowest int
}

func newTracker(sets int) tracker { return tracker{sets: make([]seenSet, sets), atSlowest: sets} }

// record adds the numbers of delivered messages to a set, and reports whether slowest has risen.
func (t *tracker) record(set *seenSet, numbers []uint32) bool {
	before := set.distinct
	for _, n := range numbers {
		word, bit := int(n/64), uint64(1)<<(n%64)
		for word >= len(set.seen) {
			set.seen = append(set.seen, 0)
		}
		if set.seen[word]&bit == 0 {
			set.seen[word] |= bit
			set.distinct++
		}
	}
	fresh := set.distinct - before
	t.received += fresh
	t.duplicates += len(numbers) - fresh
	if fresh == 0 || before != t.slowest {
		return false
	}
	t.atSlowest--
	if t.atSlowest > 0 {
		return false
	}
	t.slowest = set.distinct
	for _, other := range t.sets {
		if other.distinct < t.slowest {
			t.slowest, t.atSlowest = other.distinct, 0
		}
		if other.distinct == t.slowest {
			t.atSlowest++
		}
	}
	return true
}
