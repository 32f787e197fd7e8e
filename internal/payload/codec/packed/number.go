package packed

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/mq/internal/payload/jsonvalue"
)

// MaxBignum is in bytes. The time to convert a number to decimal grows faster than its length.
const MaxBignum = 4096

// ErrLongBignum is the refusal of a number past [MaxBignum].
var ErrLongBignum = errors.New("it has a number of more than 4096 bytes, which is mq's limit")

// IsInteger reports whether a number is written with no point and no exponent.
func IsInteger(n json.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

// Float returns the nearest float of so many bits, and refuses a number that has none.
func Float(n json.Number, bits int) (float64, error) {
	f, err := strconv.ParseFloat(string(n), bits)
	if err != nil {
		return 0, fmt.Errorf("the number %.40s is too large for a float of %d bits", n, bits)
	}
	return f, nil
}

// HasDate reports whether a Unix time is in the years 0 to 9999, which are those of RFC 3339.
func HasDate(seconds int64) bool { return seconds >= -62167219200 && seconds < 253402300800 }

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
