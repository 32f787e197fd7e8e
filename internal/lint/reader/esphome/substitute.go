package esphome

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// deepestSubstitution is how many substitutions may lead to one another.
const deepestSubstitution = 16

// A variable is a substitution, or one of the vars of an include.
type variable struct {
	value yamldoc.Node
	// in is the file whose variables the value may use.
	in *inclusion
}

// An expansion fills in the substitutions of one text.
type expansion struct {
	*device
	// forTopic is set when the text is, or may be part of, a topic.
	forTopic bool
	depth    int
	reason   string // why the last unknown is one
}

func (d *device) substitute(text string, in *inclusion, forTopic bool) string {
	e := &expansion{device: d, forTopic: forTopic}
	return e.expand(text, in)
}

// topicText returns the text of a topic's value.
func (d *device) topicText(n yamldoc.Node, in *inclusion) smarthome.Topic {
	e := &expansion{device: d, forTopic: true}
	text := e.valueOf(n, in, "topic")
	return smarthome.Topic{Text: text, Reason: e.reason}
}

// substituteInCode fills in the substitutions of a lambda.
func (d *device) substituteInCode(code textfile.Excerpt, in *inclusion) textfile.Excerpt {
	var b textfile.ExcerptBuilder
	for at := 0; ; {
		start, end := nextReference(code.Text, at)
		b.Copy(code.Slice(at, start))
		if start == end {
			return b.Excerpt()
		}
		b.Put(d.substitute(code.Text[start:end], in, true), code.PlaceOf(start))
		at = end
	}
}

// nextReference finds the first $name or ${name} at or after an offset. If there is none, both results are the end of the text.
func nextReference(text string, from int) (start, end int) {
	for start = from; start+1 < len(text); start++ {
		if text[start] != '$' {
			continue
		}
		if name := smarthome.NameAt(text[start+1:]); name != "" {
			return start, start + 1 + len(name)
		}
		if text[start+1] != '{' {
			continue
		}
		open := 0
		for end = start + 1; end < len(text); end++ {
			switch text[end] {
			case '{':
				open++
			case '}':
				open--
			}
			if open == 0 {
				return start, end + 1
			}
		}
		break
	}
	return len(text), len(text)
}

// noting returns a text, and keeps the reason for its unknown.
func (e *expansion) noting(text smarthome.Topic) string {
	e.reason = text.Reason
	return text.Text
}

func (e *expansion) expand(text string, in *inclusion) string {
	e.depth++
	defer func() { e.depth-- }()
	var b strings.Builder
	for at := 0; ; {
		e.budget--
		if e.depth > deepestSubstitution || e.budget < 0 || at > 0 && b.Len() > smarthome.LongestTopic {
			return e.noting(smarthome.Unknown("topic", "its substitutions lead too far"))
		}
		start, end := nextReference(text, at)
		b.WriteString(text[at:start])
		if start == end {
			return b.String()
		}
		b.WriteString(e.reference(text[start:end], start == 0, in))
		at = end
	}
}

// reference returns what one $name or ${name} stands for.
func (e *expansion) reference(written string, isFirst bool, in *inclusion) string {
	name := written[1:]
	hasBraces := strings.HasPrefix(name, "{")
	if hasBraces {
		name = strings.TrimSpace(e.expand(name[1:len(name)-1], in))
	}
	for ; in != nil; in = in.outer {
		if v, found := in.variables[name]; found {
			return e.valueOf(v.value, v.in, name)
		}
	}
	v, found := e.substitutions[name]
	// The substitutions of a package are defaults, and each device that includes it has its own.
	if found && (!e.forTopic || !e.isPackage()) {
		return e.valueOf(v.value, v.in, name)
	}
	// ESPHome leaves alone what is not declared, such as $SYS, or Homie's $state.
	isReserved := name == "SYS" || name == "share" || name == "queue" || name == "aws"
	if !found && !hasBraces && (isReserved || !isFirst && e.hasCore && len(e.unread) == 0 && !e.isPackage()) {
		return written
	}
	shown := smarthome.ExpressionName(model.FillUnknowns(name, ""))
	return e.noting(smarthome.Unknown(shown, "its substitution is not set in this file"))
}

func (d *device) isPackage() bool { return isIncluded(d.tree, d.file) }

// valueOf returns the text of a scalar, or an unknown with a name.
func (e *expansion) valueOf(n yamldoc.Node, in *inclusion, name string) string {
	switch tag := n.Tag(); {
	case tag == "!secret":
		return e.noting(smarthome.Secret(e.tree, n))
	case tag == "!env_var":
		return e.noting(smarthome.EnvironmentVariable(n))
	case tag == "!lambda":
		return e.noting(smarthome.Unknown(name, "it comes from a lambda"))
	case e.depth > 0 && len(n.Text()) > smarthome.LongestTopic:
		return e.noting(smarthome.Unknown(name, "its substitution is too long"))
	case tag != "" || n.IsList() || n.IsMapping():
		return e.noting(smarthome.Unknown(name, "its value is not a string"))
	case strings.Contains(n.Text(), "<%"):
		return e.noting(smarthome.Unknown(name, "it comes from a template"))
	}
	// Files are often made from templates, whose {{ }} is no part of a topic.
	return smarthome.ReplaceBetween(e.expand(n.Text(), in), "{{", "}}", func(expression string) string {
		return model.NamedUnknown(smarthome.ExpressionName(expression))
	})
}
