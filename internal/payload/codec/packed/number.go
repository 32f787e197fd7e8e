package packed

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/mq/internal/payload/jsonvalue"
)

// IsInteger reports whether a number is written with no point and no exponent.
func IsInteger(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

// Float returns the nearest float of 64 bits, and refuses a number that has none.
func Float(n json.Number) (float64, error) {
	f, err := n.Float64()
	if err != nil {
		return 0, fmt.Errorf("the number %.40s is too large for a float of 64 bits", n)
	}
	return f, nil
}

// WriteFloat writes a whole number as 1.0, so that it is still a float when it is encoded again.
func WriteFloat(w *jsonvalue.Writer, f float64, bits int) {
	if f != math.Trunc(f) || math.IsInf(f, 0) {
		w.Float(f, bits)
		return
	}
	text := string(jsontext.AppendFloat(make([]byte, 0, 32), f, bits))
	if IsInteger(json.Number(text)) {
		text += ".0"
	}
	w.Raw(text)
}
