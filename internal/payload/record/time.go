package record

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// zoneLayouts are the ways in which ISO 8601 ends a time. With no zone, it is local.
var zoneLayouts = []string{"Z07:00", "-0700", "-07", ""}

// timeSpellings undoes a space for the T, which RFC 3339 allows, and the Z that
// mosquitto 2.0 puts before an offset.
var timeSpellings = strings.NewReplacer(" ", "T", "Z+", "+", "Z-", "-")

func (in *input) time() (time.Time, error) {
	if in.Time != nil {
		return parseTime("time", *in.Time)
	}
	if isAbsent(in.Timestamp) {
		return time.Time{}, nil
	}
	var value any
	if err := json.Unmarshal(in.Timestamp, &value); err != nil {
		return time.Time{}, err
	}
	if seconds, isNumber := value.(float64); isNumber { // as mosquitto 1.6 writes it
		return time.UnixMicro(int64(seconds * 1e6)), nil
	}
	return parseTime("tst", fmt.Sprint(value))
}

func parseTime(key, text string) (time.Time, error) {
	usual := timeSpellings.Replace(strings.ToUpper(text))
	for _, zone := range zoneLayouts {
		if at, err := time.ParseInLocation("2006-01-02T15:04:05"+zone, usual, time.Local); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf(`the %q %.60q is not RFC 3339, such as "2026-03-01T09:30:00+01:00"`, key, text)
}
