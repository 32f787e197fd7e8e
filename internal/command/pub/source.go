package pub

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"example.com/mq/internal/payload/input"
	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/payload/record"
	"example.com/mq/internal/process/wait"
	"example.com/mq/internal/text/lines"
	"example.com/mq/pkg/client"
)

// An item is one message from a source, or the reason that there is none.
type item struct {
	// Message is valid until the next item is asked for.
	Message client.Message
	Line    int // zero unless it came from a line of the input
	Err     error
}

func (i item) locate(err error) error {
	if i.Line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", i.Line, err)
}

// A source yields messages until there are no more, or ctx ends.
type source func(ctx context.Context, limit sizeLimit, yield func(item) bool)

// A sizeLimit returns the size of the largest packet that the broker takes. A failover can change it.
type sizeLimit func() int

// repeatSource yields several messages, with a pause between them.
func repeatSource(nth sequence, times int, pause time.Duration) source {
	return func(ctx context.Context, _ sizeLimit, yield func(item) bool) {
		var it item
		for n := range times {
			if n > 0 {
				if err := wait.For(ctx, pause); err != nil {
					return
				}
			}
			it.Err = nth(n+1, &it.Message)
			if !yield(it) {
				return
			}
		}
	}
}

// lineSource yields m once for each line of r, with that as its payload. Only the
// newline is left out: empty lines, carriage returns and NULs are all sent.
func lineSource(m client.Message, r io.Reader) source {
	return func(_ context.Context, limit sizeLimit, yield func(item) bool) {
		reader := lineReader{bufio.NewReaderSize(r, input.PartSize), limit.check, newLengthGauge}
		reader.each(yield, func(number int, line []byte) bool {
			m.Payload = line
			return yield(item{Message: m, Line: number})
		})
	}
}

// encodedLineSource yields a message for each line of r, and passes each line that cannot be
// encoded to skipped. JSON is read as text, in which a blank line is no value.
func encodedLineSource(t *Template, r io.Reader, skipped func(error)) source {
	checkSize := func(size int) error { // the broker's limit is for what the line becomes
		if size > jsonvalue.MaxSize {
			return jsonvalue.ErrTooLarge
		}
		return nil
	}
	return func(_ context.Context, _ sizeLimit, yield func(item) bool) {
		if t.TakesJSON() {
			r = lines.Text(r)
		}
		reader := lineReader{bufio.NewReaderSize(r, input.PartSize), checkSize, newLengthGauge}
		reader.each(yield, func(number int, line []byte) bool {
			if t.TakesJSON() && len(bytes.TrimSpace(line)) == 0 {
				return true
			}
			m, err := t.with(line)
			it := item{Message: m, Line: number}
			if err != nil {
				skipped(it.locate(err))
				return true
			}
			return yield(it)
		})
	}
}

// replaySource yields the messages of a recording, and passes each line that is not
// one to skipped. With a speed, it keeps the recorded gaps, that many times faster.
func replaySource(r io.Reader, speed float64, skipped func(error)) source {
	newGauge := func() gauge { return new(record.SizeCounter).Add }
	return func(ctx context.Context, limit sizeLimit, yield func(item) bool) {
		var firstRecorded, firstSent time.Time
		reader := lineReader{bufio.NewReaderSize(lines.Text(r), input.PartSize), limit.check, newGauge}
		reader.each(yield, func(number int, line []byte) bool {
			if len(bytes.TrimSpace(line)) == 0 {
				return true
			}
			m, at, err := record.Parse(line)
			if err == nil && speed > 0 && at.IsZero() {
				err = errors.New(`it has no "time", which --speed needs`)
			}
			it := item{Message: m, Line: number}
			if err != nil {
				skipped(it.locate(err))
				return true
			}
			if speed == 0 {
				return yield(it)
			}
			if firstSent.IsZero() {
				firstRecorded, firstSent = at, time.Now()
			}
			// Each gap is measured from the start, so that small delays do not add up.
			due := time.Duration(min(float64(at.Sub(firstRecorded))/speed, 1<<62))
			if err := wait.For(ctx, due-time.Since(firstSent)); err != nil {
				return false
			}
			return yield(it)
		})
	}
}
