package flight

import (
	"math"
	"time"
)

// A Tick is a time on the broker's clock, in tenths of a second. It is that coarse so that
// it fits in a flight's padding, and so that many flights have the same one.
type Tick uint32

const tickLength = 100 * time.Millisecond

// TickAt rounds a time down. Ticks stop rising after 13 years, which keeps them in order.
func TickAt(t time.Duration) Tick { return Tick(min(uint64(t)/uint64(tickLength), math.MaxUint32)) }

// Age returns how long before now the tick began.
func (t Tick) Age(now time.Duration) time.Duration { return now - time.Duration(t)*tickLength }
