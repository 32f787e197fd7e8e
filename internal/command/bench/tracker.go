package bench

// A ledger records the deliveries to those who should get each message once
// between them: one subscriber, or all the members of a group.
type ledger struct {
	seen     []uint64 // a bit for each message
	distinct int
}

// books are all the ledgers of a run.
type books struct {
	ledgers              []ledger
	received, duplicates int
	// slowest is the least that any ledger has, and atSlowest how many have just that.
	slowest, atSlowest int
}

func newBooks(ledgers int) books { return books{ledgers: make([]ledger, ledgers), atSlowest: ledgers} }

// enter takes the numbers of messages, and reports whether slowest has risen.
func (b *books) enter(l *ledger, numbers []uint32) bool {
	before := l.distinct
	for _, n := range numbers {
		word, bit := int(n/64), uint64(1)<<(n%64)
		for word >= len(l.seen) {
			l.seen = append(l.seen, 0)
		}
		if l.seen[word]&bit == 0 {
			l.seen[word] |= bit
			l.distinct++
		}
	}
	fresh := l.distinct - before
	b.received, b.duplicates = b.received+fresh, b.duplicates+len(numbers)-fresh
	if fresh == 0 || before != b.slowest {
		return false
	}
	if b.atSlowest--; b.atSlowest > 0 {
		return false
	}
	b.slowest = l.distinct
	for _, other := range b.ledgers {
		if other.distinct < b.slowest {
			b.slowest, b.atSlowest = other.distinct, 0
		}
		if other.distinct == b.slowest {
			b.atSlowest++
		}
	}
	return true
}
