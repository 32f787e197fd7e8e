package bench

import "time"

// A schedule spreads numbered events evenly over time. In the zero schedule they are all due at once.
type schedule struct {
	rate float64
	woke time.Duration // when the last sleep ended
}

func (s *schedule) timeOf(n int) time.Duration {
	return time.Duration(float64(n) / s.rate * float64(time.Second))
}

// due returns how many events should have happened by now.
func (s *schedule) due(now time.Duration) int {
	if s.rate == 0 {
		return maxDeliveries
	}
	return int(min(now.Seconds()*s.rate+1, maxDeliveries))
}

// sleep waits for event n, but briefly, so that the end of a slow run is noticed.
func (s *schedule) sleep(n int, began time.Time) {
	time.Sleep(min(s.timeOf(n)-time.Since(began), 20*tick))
	s.woke = time.Since(began)
}

// startOf returns the time that an event's latency counts from. At a fixed rate that
// is when it was due, so that a broker which holds up the sender is charged for every
// event that had to wait (coordinated omission). It is not charged for our own oversleeping.
func (s *schedule) startOf(n int, now time.Duration) time.Duration {
	if s.rate == 0 {
		return now
	}
	return max(s.timeOf(n), s.woke)
}
