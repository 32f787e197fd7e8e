package telegraf

import (
	"errors"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"example.com/mq/internal/text/textfile"
)

// A table is the settings of one plugin, without its subtables.
type table struct {
	name     string
	header   textfile.Place
	settings map[string]setting
	fault    error // why the rest of it could not be read
}

// A setting is the value of a key, or the items if that is an array.
type setting struct {
	line   int
	values []textfile.Value
}

func (s setting) text() string {
	if len(s.values) == 0 {
		return ""
	}
	return s.values[0].Text
}

// parseTables parses only the tables of the MQTT plugins, so that what is not TOML elsewhere does no harm.
func parseTables(file *textfile.File) (tables []*table) {
	data, headers := scan(file.Text)
	for i, h := range headers {
		end := len(data)
		if i+1 < len(headers) {
			end = headers[i+1].offset
		}
		if h.name == inputName || h.name == outputName {
			t := &table{name: h.name, header: file.PlaceOf(h.offset), settings: map[string]setting{}}
			t.parse(file, data[h.offset:end:end], h.offset)
			tables = append(tables, t)
		}
	}
	return tables
}

// parse reads data, which stands for the text of the file from an offset on.
func (t *table) parse(file *textfile.File, data []byte, offset int) {
	var parser unstable.Parser
	parser.Reset(data)
	for parser.NextExpression() {
		entry := parser.Expression()
		if entry.Kind != unstable.KeyValue {
			continue
		}
		key := entry.Key()
		key.Next()
		s := setting{line: file.PlaceOf(offset + int(key.Node().Raw.Offset)).Line}
		if entry.Value().Kind != unstable.Array {
			s.values = append(s.values, valueOf(entry.Value(), file, offset))
		}
		for items := entry.Value().Children(); entry.Value().Kind == unstable.Array && items.Next(); {
			s.values = append(s.values, valueOf(items.Node(), file, offset))
		}
		t.settings[string(key.Node().Data)] = s
	}
	if fault, ok := errors.AsType[*unstable.ParserError](parser.Error()); ok {
		at := t.header
		if len(fault.Highlight) > 0 {
			at = file.PlaceOf(offset + int(parser.Range(fault.Highlight).Offset))
		}
		t.fault = at.Errorf("it is not valid TOML: %s", fault.Message)
	}
}

func valueOf(n *unstable.Node, file *textfile.File, offset int) textfile.Value {
	start := offset + int(n.Raw.Offset)
	value := textfile.Value{Text: string(n.Data), Place: file.PlaceOf(start)}
	// An unquoted variable is replaced by TOML, of which nothing is known, not even from its default.
	if written := file.Text[start : start+int(n.Raw.Length)]; n.Kind == unstable.String && written[0] != '"' && written[0] != '\'' {
		value.Text = unknownFor(written)
	}
	return value
}

// A header is the line that starts a table.
type header struct {
	name   string
	offset int
}

// scan finds the headers of a text, and returns a copy that has a string of the same length in place
// of each unquoted variable, as in "qos = ${QOS}". That is not TOML, but Telegraf can replace it first.
func scan(text string) (data []byte, headers []header) {
	data = []byte(text)
	atLineStart := true
	for i := 0; i < len(text); {
		rest, size := text[i:], 1
		switch c := text[i]; {
		case c == '#':
			size = lineSize(rest)
		case c == '"' || c == '\'':
			size = stringSize(rest)
		case c == '[' && atLineStart:
			if name := tableName(rest[:lineSize(rest)]); name != "" {
				headers = append(headers, header{name, i})
			}
		case !strings.ContainsRune(separators, rune(c)):
			size = wordSize(rest)
			if size > 1 && (strings.Contains(rest[:size], "$") || strings.HasPrefix(rest, "{{")) {
				copy(data[i:], "'"+strings.Repeat(" ", size-2)+"'")
			}
		}
		atLineStart = text[i] == '\n' || atLineStart && (text[i] == ' ' || text[i] == '\t')
		i += size
	}
	return data, headers
}

const separators = " \t\r\n,=[]#\"'"

func lineSize(text string) int {
	line, _, _ := strings.Cut(text, "\n")
	return len(line)
}

// stringSize returns the length of the string that starts a text. One that is not closed ends where it would have to.
func stringSize(text string) int {
	quote := text[:1]
	if strings.HasPrefix(text, strings.Repeat(quote, 3)) {
		quote = text[:3]
	}
	for i := len(quote); i < len(text); i++ {
		switch {
		case text[i] == '\\' && quote[0] == '"':
			i++
		case text[i] == '\n' && len(quote) == 1:
			return i
		case strings.HasPrefix(text[i:], quote) && (len(quote) == 1 || !strings.HasPrefix(text[i+1:], quote)):
			return i + len(quote)
		}
	}
	return len(text)
}

// wordSize returns the length of the unquoted word that starts a text. The braces of a variable may hold separators.
func wordSize(text string) int {
	depth := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == '{' && (depth > 0 || i > 0 && text[i-1] == '$' || strings.HasPrefix(text[i:], "{{")):
			depth++
		case c == '}' && depth > 0:
			depth--
		case c == '\n', depth == 0 && strings.ContainsRune(separators, rune(c)):
			return i
		}
	}
	return len(text)
}

// tableName returns the name in a header, or "" if the line is something else, such as a row of an array.
func tableName(line string) string {
	name, _, closed := strings.Cut(strings.TrimLeft(line, "[ \t"), "]")
	if !closed || name == "" || name[0] < 'a' || strings.Contains(name, ",") {
		return ""
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(name, `"`, "")), "")
}
