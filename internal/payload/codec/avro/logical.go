package avro

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"time"

	"example.com/mq/internal/payload/codec/packed"
	"example.com/mq/internal/payload/jsonvalue"
)

// A logicalType is a [timeType] or a [bytesType].
type logicalType interface {
	// wanted describes the JSON that it takes.
	wanted() string
}

// A bytesType gives a meaning to bytes or a fixed.
type bytesType interface {
	logicalType
	write(w *jsonvalue.Writer, data []byte)
	parse(value any) (data []byte, fits bool)
}

// logicalTypeOf returns nil for one that is unknown or invalid, which the specification says to ignore.
func logicalTypeOf(n *node, d definition) logicalType {
	name, _ := d["logicalType"].(string)
	isFixed := n.kind == kindFixed
	switch {
	case name == "decimal" && (isFixed || n.kind == kindBytes):
		return decimalTypeOf(n, d)
	case name == "uuid" && isFixed && n.size == 16:
		return uuidType{}
	case name == "duration" && isFixed && n.size == 12:
		return durationType{}
	}
	for _, t := range timeTypes {
		if t.name == name && t.kind == n.kind {
			return t
		}
	}
	return nil
}

// A timeType counts units since the start of 1970, or since midnight.
type timeType struct {
	name   string
	kind   kind
	unit   time.Duration
	layout string
}

const (
	day         = 24 * time.Hour
	clockLayout = "15:04:05.999999999"
	localLayout = "2006-01-02T" + clockLayout
)

var timeTypes = [...]timeType{
	{"date", kindInt, day, time.DateOnly},
	{"time-millis", kindInt, time.Millisecond, clockLayout},
	{"time-micros", kindLong, time.Microsecond, clockLayout},
	{"timestamp-millis", kindLong, time.Millisecond, time.RFC3339Nano},
	{"timestamp-micros", kindLong, time.Microsecond, time.RFC3339Nano},
	{"timestamp-nanos", kindLong, time.Nanosecond, time.RFC3339Nano},
	{"local-timestamp-millis", kindLong, time.Millisecond, localLayout},
	{"local-timestamp-micros", kindLong, time.Microsecond, localLayout},
	{"local-timestamp-nanos", kindLong, time.Nanosecond, localLayout},
}

func (t timeType) wanted() string {
	return fmt.Sprintf("a %s, as a whole number or like %q", t.name, time.Unix(1735732800, 0).UTC().Format(t.layout))
}

func (t timeType) split(count int64) (seconds, nanoseconds int64) {
	if t.unit == day {
		return count * int64(day/time.Second), 0
	}
	perSecond := int64(time.Second / t.unit)
	return count / perSecond, count % perSecond * int64(t.unit)
}

// write leaves as a number what the layout cannot show.
func (t timeType) write(w *jsonvalue.Writer, count int64) {
	seconds, nanoseconds := t.split(count)
	at := time.Unix(seconds, nanoseconds).UTC()
	if !packed.HasDate(seconds) || at.Year() < 0 || t.layout == clockLayout && (count < 0 || count >= int64(day/t.unit)) {
		w.Int(count)
		return
	}
	w.String(at.Format(t.layout))
}

// parse refuses a time that is finer than the unit, or too far away to be counted in it.
func (t timeType) parse(text string) (count int64, fits bool) {
	at, err := time.Parse(t.layout, text)
	if t.layout == clockLayout {
		at = at.AddDate(1970, 0, 0)
	}
	if t.unit == day {
		count = at.Unix() / int64(day/time.Second)
	} else {
		count = at.Unix()*int64(time.Second/t.unit) + int64(at.Nanosecond())/int64(t.unit)
	}
	return count, err == nil && time.Unix(t.split(count)).Equal(at)
}

type uuidType struct{}

func (uuidType) wanted() string { return "a UUID" }

func (uuidType) write(w *jsonvalue.Writer, id []byte) {
	w.String(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
}

func (uuidType) parse(value any) ([]byte, bool) {
	text, _ := value.(string)
	id, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
	return id, err == nil
}

type durationType struct{}

var durationParts = [...]string{"months", "days", "milliseconds"}

func (durationType) wanted() string { return `a duration, like {"months":0,"days":1,"milliseconds":0}` }

func (durationType) write(w *jsonvalue.Writer, data []byte) {
	w.BeginObject()
	for i, name := range durationParts {
		w.Key(name)
		w.Uint(uint64(binary.LittleEndian.Uint32(data[4*i:])))
	}
	w.EndObject()
}

func (durationType) parse(value any) (data []byte, fits bool) {
	object, _ := value.(jsonvalue.Object)
	for _, name := range durationParts {
		part, _ := object.Get(name)
		number, _ := part.(json.Number)
		n, isWhole := wholeNumber(number)
		if !isWhole || n < 0 || n > math.MaxUint32 {
			return nil, false
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(n))
	}
	return data, len(object) == len(durationParts)
}
