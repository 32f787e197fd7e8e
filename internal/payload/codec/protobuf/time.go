package protobuf

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/payload/codec/protobuf/jsonfield"
	"example.com/mq/internal/payload/codec/protobuf/wire"
)

const (
	// A Timestamp is in the years 1 to 9999, and a Duration is within 10,000 years.
	firstSecond, lastSecond = -62_135_596_800, 253_402_300_799
	maxSeconds              = 315_576_000_000
	maxNanos                = 999_999_999
)

func formatTimestamp(seconds int64, nanos int32) (string, error) {
	if seconds < firstSecond || seconds > lastSecond || nanos < 0 || nanos > maxNanos {
		return "", fmt.Errorf("a Timestamp of %d seconds and %d nanoseconds is out of range", seconds, nanos)
	}
	return time.Unix(seconds, 0).UTC().Format("2006-01-02T15:04:05") + fraction(nanos) + "Z", nil
}

func formatDuration(seconds int64, nanos int32) (string, error) {
	sign, whole, part := "", seconds, nanos
	if seconds < 0 || nanos < 0 {
		sign, whole, part = "-", -seconds, -nanos
	}
	if whole < 0 || whole > maxSeconds || part < 0 || part > maxNanos {
		return "", fmt.Errorf("a Duration of %d seconds and %d nanoseconds is out of range", seconds, nanos)
	}
	return sign + strconv.FormatInt(whole, 10) + fraction(part) + "s", nil
}

// fraction has 0, 3, 6 or 9 digits.
func fraction(nanos int32) string {
	digits := fmt.Sprintf(".%09d", nanos)
	for range 3 {
		digits = strings.TrimSuffix(digits, "000")
	}
	return strings.TrimSuffix(digits, ".")
}

func parseTimestamp(value any) (seconds, nanos int64, err error) {
	text, _ := value.(string)
	t, err := time.Parse(time.RFC3339Nano, text)
	// Parse would drop a tenth digit.
	_, digits, _ := strings.Cut(strings.ReplaceAll(text, ",", "."), ".")
	isTooFine := strings.IndexAny(digits, "Z+-") > 9
	if err != nil || isTooFine || t.Unix() < firstSecond || t.Unix() > lastSecond {
		return 0, 0, jsonfield.Wrong(value, `a Timestamp, such as "2026-01-31T12:00:00Z"`)
	}
	return t.Unix(), int64(t.Nanosecond()), nil
}

func parseDuration(value any) (seconds, nanos int64, err error) {
	text, _ := value.(string)
	text, hasUnit := strings.CutSuffix(text, "s")
	text, isNegative := strings.CutPrefix(text, "-")
	if !isNegative {
		text = strings.TrimPrefix(text, "+")
	}
	whole, part, _ := strings.Cut(text, ".")
	seconds, wholeErr := strconv.ParseInt("0"+whole, 10, 64)
	nanos, partErr := strconv.ParseInt("0"+(part + "000000000")[:9], 10, 64)
	if !hasUnit || whole+part == "" || wholeErr != nil || partErr != nil || len(part) > 9 || seconds > maxSeconds {
		return 0, 0, jsonfield.Wrong(value, `a Duration, such as "1.5s"`)
	}
	if isNegative {
		return -seconds, -nanos, nil
	}
	return seconds, nanos, nil
}

// time writes the fields of a Timestamp or a Duration, from the results of parsing one.
func (e *encoder) time(seconds, nanos int64, err error) error {
	if seconds != 0 {
		e.Number(1, wire.Varint, uint64(seconds))
	}
	if nanos != 0 {
		e.Number(2, wire.Varint, uint64(nanos))
	}
	return err
}
