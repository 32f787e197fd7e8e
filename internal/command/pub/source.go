package pub

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/mq/internal/payload/record"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/client"
)

// An Item is one message from a source, or the reason that there is none.
type Item struct {
	// Message is valid until the next item is asked for.
	Message client.Message
	Line    int // zero unless it came from a line of the input
	Err     error
}

func (i Item) locate(err error) error {
	if i.Line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", i.Line, err)
}

// A Source yields messages until there are no more, or ctx ends.
type Source func(ctx context.Context, limit Limit, yield func(Item) bool)

// A Limit returns the size of the largest packet that the broker takes. A failover can change it.
type Limit func() int

// Repeat yields one message several times, with a pause between them.
func Repeat(m client.Message, times int, pause time.Duration) Source {
	return func(ctx context.Context, _ Limit, yield func(Item) bool) {
		for n := range times {
			if n > 0 && !sleep(ctx, pause) || !yield(Item{Message: m}) {
				return
			}
		}
	}
}

func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return true
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

// Lines yields m once for each line of r, with that as its payload. Only the
// newline is left out: empty lines, carriage returns and NULs are all sent.
func Lines(m client.Message, r io.Reader) Source {
	newGauge := func() gauge {
		size := 0
		return func(part []byte) int {
			size += len(part)
			return size
		}
	}
	return func(_ context.Context, limit Limit, yield func(Item) bool) {
		input := lineReader{bufio.NewReaderSize(r, partSize), limit, newGauge}
		input.each(yield, func(number int, line []byte) bool {
			m.Payload = line
			return yield(Item{Message: m, Line: number})
		})
	}
}

// Replay yields the messages of a recording, and passes each line that is not
// one to skipped. With a speed, it keeps the recorded gaps, that many times faster.
func Replay(r io.Reader, speed float64, skipped func(error)) Source {
	newGauge := func() gauge { return new(record.Gauge).Add }
	return func(ctx context.Context, limit Limit, yield func(Item) bool) {
		var firstRecorded, firstSent time.Time
		input := lineReader{bufio.NewReaderSize(lines.Text(r), partSize), limit, newGauge}
		input.each(yield, func(number int, line []byte) bool {
			if len(bytes.TrimSpace(line)) == 0 {
				return true
			}
			m, at, err := record.Parse(line)
			if err == nil && speed > 0 && at.IsZero() {
				err = errors.New(`it has no "time", which --speed needs`)
			}
			item := Item{Message: m, Line: number}
			if err != nil {
				skipped(item.locate(err))
				return true
			}
			if speed == 0 {
				return yield(item)
			}
			if firstSent.IsZero() {
				firstRecorded, firstSent = at, time.Now()
			}
			// Measured from the start, so that small delays do not add up.
			due := time.Duration(min(float64(at.Sub(firstRecorded))/speed, 1<<62))
			return sleep(ctx, due-time.Since(firstSent)) && yield(item)
		})
	}
}
