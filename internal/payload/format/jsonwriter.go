package format

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// maxNesting is the deepest payload that %J embeds. It is cJSON's limit too.
	maxNesting = 1000
	// maxIndent keeps the tabs of --pretty from growing with the square of the depth.
	maxIndent = 32
)

// A jsonWriter lays JSON out as cJSON does, since mosquitto prints with that.
type jsonWriter struct {
	bytes.Buffer
	pretty   bool
	nesting  []byte // the open brackets
	hasItems bool   // whether the innermost has an item yet
	afterKey bool
}

func (j *jsonWriter) inObject() bool { return len(j.nesting) > 0 && j.nesting[len(j.nesting)-1] == '{' }

func (j *jsonWriter) newline() {
	if j.pretty {
		j.WriteString("\n" + strings.Repeat("\t", min(len(j.nesting), maxIndent)))
	}
}

// separate writes what goes before a key or a value.
func (j *jsonWriter) separate() {
	if j.afterKey {
		j.afterKey = false
		return
	}
	if j.hasItems {
		j.WriteByte(',')
	}
	if j.inObject() {
		j.newline()
	} else if j.hasItems && j.pretty {
		j.WriteByte(' ')
	}
	j.hasItems = true
}

func (j *jsonWriter) open(bracket byte) {
	j.separate()
	j.WriteByte(bracket)
	j.nesting = append(j.nesting, bracket)
	j.hasItems = false
}

func (j *jsonWriter) close(bracket byte) {
	j.nesting = j.nesting[:len(j.nesting)-1]
	j.hasItems = true
	if bracket == '}' {
		j.newline()
	}
	j.WriteByte(bracket)
}

func (j *jsonWriter) key(name string) {
	j.value(name)
	j.WriteByte(':')
	if j.pretty {
		j.WriteByte('\t')
	}
	j.afterKey = true
}

func (j *jsonWriter) member(name string, value any) {
	j.key(name)
	j.value(value)
}

func (j *jsonWriter) value(value any) {
	j.separate()
	switch v := value.(type) {
	case nil:
		j.WriteString("null")
	case string:
		j.quote(v)
	case json.Number:
		j.WriteString(formatNumber(string(v)))
	default:
		fmt.Fprint(j, v)
	}
}

// quote writes a string. It differs from encoding/json in leaving U+2028 and U+2029 bare. A byte
// that is not UTF-8 becomes U+FFFD.
func (j *jsonWriter) quote(s string) {
	j.WriteByte('"')
	for _, r := range s {
		if at := strings.IndexRune("\"\\\b\f\n\r\t", r); at >= 0 && r < utf8.RuneSelf {
			j.WriteString(`\` + `"\bfnrt`[at:at+1])
		} else if r < ' ' {
			fmt.Fprintf(j, `\u%04x`, r)
		} else {
			j.WriteRune(r)
		}
	}
	j.WriteByte('"')
}

// embed lays out valid JSON as the value of a key. It writes nothing, and returns
// false, if that is nested too deep.
func (j *jsonWriter) embed(payload []byte) bool {
	start, outer := j.Len(), len(j.nesting)
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	for len(j.nesting)-outer <= maxNesting {
		token, err := decoder.Token()
		if err != nil { // the JSON is valid, so this is its end
			return true
		}
		switch bracket, isBracket := token.(json.Delim); {
		case bracket == '{' || bracket == '[':
			j.open(byte(bracket))
		case isBracket:
			j.close(byte(bracket))
		case j.inObject() && !j.afterKey:
			j.key(token.(string))
		default:
			j.value(token)
		}
	}
	// Go back to the state just after the key.
	j.Truncate(start)
	j.nesting = j.nesting[:outer]
	j.hasItems = true
	j.afterKey = true
	return false
}

// formatNumber spells a number as cJSON would, 21.50 as 21.5, unless passing it
// through a float could change its value.
func formatNumber(text string) string {
	const exactDigits, smallestNormal = 15, 0x1p-1022
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	value, err := strconv.ParseFloat(text, 64)
	switch {
	case digits == "" && text[0] == '-':
		return "-0"
	case digits == "":
		return "0"
	case err != nil || len(digits) > exactDigits || math.Abs(value) < smallestNormal:
		return text
	case mantissa == text && !strings.Contains(text, "."):
		return text // a whole number keeps its digits, however many zeros end it
	}
	return strconv.FormatFloat(value, 'g', exactDigits, 64)
}
