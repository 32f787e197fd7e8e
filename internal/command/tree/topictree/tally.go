package topictree

import "time"

// A tally is what can be added up over a branch.
type tally struct {
	topics int
	// initial counts the messages that the broker had retained, which are no part of a rate.
	messages, initial int64
	recent            meter
}

func (t *tally) add(other tally) {
	t.topics += other.topics
	t.messages += other.messages
	t.initial += other.initial
	t.recent.add(other.recent)
}

const period = 5 * time.Second

// A meter counts messages in a period and in the one before it.
type meter struct{ period, current, previous uint32 }

// in returns the meter as it stands in the same or a later period.
func (m meter) in(period uint32) meter {
	switch period {
	case m.period:
		return m
	case m.period + 1:
		return meter{period, 0, m.current}
	}
	return meter{period: period}
}

func (m *meter) add(other meter) {
	latest := max(m.period, other.period)
	*m = m.in(latest)
	other = other.in(latest)
	m.current += other.current
	m.previous += other.previous
}

// rate is in messages a second, over the last one to two periods.
func (m meter) rate(age time.Duration) float64 {
	m = m.in(uint32(age / period))
	return float64(m.current+m.previous) / max(min(age, period+age%period), time.Second).Seconds()
}

// Totals describe a topic, or a branch with all its topics.
type Totals struct {
	Topics   int
	Messages int64
	// Rate is in live messages a second: lately, or over the whole time once the tree has stopped.
	Rate float64
}

func (t *Tree) totals(sum tally) Totals {
	totals := Totals{Topics: sum.topics, Messages: sum.messages}
	if t.duration > 0 {
		totals.Rate = float64(sum.messages-sum.initial) / t.duration.Seconds()
	} else {
		totals.Rate = sum.recent.rate(time.Since(t.began))
	}
	return totals
}
