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
	var items []item
	lineSource(client.Message{}, input)(t.Context(), func() int { return 100 }, func(it item) bool {
		items = append(items, it)
		return true
	})
	if len(items) != 2 || items[0].Err != nil || !errors.Is(items[1].Err, broken) || items[1].Line != 2 {
		t.Errorf("got %+v, want one whole line and then the error, at line 2", items)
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

func firstOf(t *testing.T, source source) (first item) {
	source(t.Context(), func() int { return testLimit }, func(it item) bool {
		first = it
		return false
	})
	return first
}

func replay(t *testing.T, r io.Reader) source {
	return replaySource(r, 0, func(err error) { t.Error(err) })
}

func TestAnEndlessLineIsRefusedAtTheBrokersLimit(t *testing.T) {
	for _, unit := range []string{"x", " ", `\\`, `\u0000`} {
		lines, recording := &endless{unit: unit}, &endless{unit: unit}
		for input, source := range map[*endless]source{lines: lineSource(client.Message{}, lines), recording: replay(t, recording)} {
			it := firstOf(t, source)
			refusal, ok := errors.AsType[*client.RefusedError](it.Err)
			if !ok || refusal.Code != 0x95 || it.Line != 1 || input.read > 2*len(unit)*testLimit {
				t.Errorf("%q: read %d bytes, and got %v", unit, input.read, it.Err)
			}
		}
	}
}

func TestALongLineThatFitsIsTaken(t *testing.T) {
	const size = testLimit - 10
	for name, source := range map[string]source{
		"-l":      lineSource(client.Message{}, strings.NewReader(strings.Repeat("x", size)+"\nnext")),
		"escapes": replay(t, strings.NewReader(`{"topic":"t","payload":"`+strings.Repeat(`\u0000`, size)+`"}`)),
		"base64":  replay(t, strings.NewReader(`{"topic":"t","payload_base64":"`+strings.Repeat(`\/\/\/\/`, size/3)+`"}`)),
	} {
		it := firstOf(t, source)
		if it.Err != nil || len(it.Message.Payload) != size {
			t.Errorf("%s: got %d bytes, and error %v", name, len(it.Message.Payload), it.Err)
		}
	}
}
