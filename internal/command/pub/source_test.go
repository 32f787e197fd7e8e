package pub

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"example.com/mq/pkg/client"
)

func TestAFailedReadSendsNoHalfLine(t *testing.T) {
	broken := errors.New("broken")
	input := io.MultiReader(strings.NewReader("whole\nha"), iotest.ErrReader(broken))
	var items []Item
	Lines(client.Message{}, input)(t.Context(), func() int { return 100 }, func(item Item) bool {
		items = append(items, item)
		return true
	})
	if len(items) != 2 || items[0].Err != nil || !errors.Is(items[1].Err, broken) || items[1].Line != 2 {
		t.Errorf("got %+v", items)
	}
}

// endless is a line that never ends.
type endless struct {
	unit string
	read int
}

func (e *endless) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = e.unit[(e.read+i)%len(e.unit)]
	}
	e.read += len(b)
	return len(b), nil
}

const testLimit = 1 << 20

func firstOf(t *testing.T, source Source) (first Item) {
	source(t.Context(), func() int { return testLimit }, func(item Item) bool {
		first = item
		return false
	})
	return first
}

func replay(t *testing.T, r io.Reader) Source {
	return Replay(r, 0, func(err error) { t.Error(err) })
}

func TestAnEndlessLineIsRefusedAtTheBrokersLimit(t *testing.T) {
	for _, unit := range []string{"x", " ", `\\`, `\u0000`} {
		lines, recording := &endless{unit: unit}, &endless{unit: unit}
		for input, source := range map[*endless]Source{lines: Lines(client.Message{}, lines), recording: replay(t, recording)} {
			item := firstOf(t, source)
			refusal, ok := errors.AsType[*client.RefusedError](item.Err)
			if !ok || refusal.Code != 0x95 || item.Line != 1 || input.read > 2*len(unit)*testLimit {
				t.Errorf("%q: read %d bytes, and got %v", unit, input.read, item.Err)
			}
		}
	}
}

func TestALongLineThatFitsIsTaken(t *testing.T) {
	const size = testLimit - 10
	for name, source := range map[string]Source{
		"-l":      Lines(client.Message{}, strings.NewReader(strings.Repeat("x", size)+"\nnext")),
		"escapes": replay(t, strings.NewReader(`{"topic":"t","payload":"`+strings.Repeat(`\u0000`, size)+`"}`)),
		"base64":  replay(t, strings.NewReader(`{"topic":"t","payload_base64":"`+strings.Repeat(`\/\/\/\/`, size/3)+`"}`)),
	} {
		if item := firstOf(t, source); item.Err != nil || len(item.Message.Payload) != size {
			t.Errorf("%s: got %d bytes, and error %v", name, len(item.Message.Payload), item.Err)
		}
	}
}
