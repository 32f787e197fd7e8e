package conffile

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/words"
)

// A section is the well-formed lines of the broker, of one listener or of one bridge, by canonical name.
type section struct {
	lines map[string][]mosquittoconf.Setting
}

func newSection() *section { return &section{lines: map[string][]mosquittoconf.Setting{}} }

// last returns the line that counts.
func (s *section) last(name string) (line mosquittoconf.Setting, found bool) {
	all := s.lines[name]
	if len(all) == 0 {
		return line, false
	}
	return all[len(all)-1], true
}

// line is last for a setting that is known to be there, or whose absence needs no telling apart.
func (s *section) line(name string) mosquittoconf.Setting {
	line, _ := s.last(name)
	return line
}

func (s *section) has(name string) bool { return len(s.lines[name]) > 0 }

func (s *section) text(name string) string { return s.line(name).Value.Text }

func (s *section) word(name string) string { return firstWord(s.line(name)) }

// number is zero for a setting that is not there.
func (s *section) number(name string) int { return mosquittoconf.LeadingNumber(s.word(name)) }

func (s *section) isTrue(name string) bool { return s.word(name) == "true" || s.word(name) == "1" }

func (s *section) isFalse(name string) bool { return s.has(name) && !s.isTrue(name) }

// sections are all those of one configuration.
type sections struct {
	broker *section
	// unnamed is mosquitto's default listener. It has the lines that no listener line comes before in their own file.
	unnamed   *section
	listeners []*section
	bridges   []*section
}

// A position is what the lines so far in one file have opened.
type position struct {
	listener, bridge *section
	// port is a line for the default listener that followed a listener line. Mosquitto 2.1
	// gives it the listener's settings after it, and 2.0 does not.
	port *mosquittoconf.Setting
}

// maxSections bounds the listeners and the bridges, since each is compared with the others.
const maxSections = 1000

func (r *reader) sortIntoSections() {
	r.broker, r.unnamed = newSection(), newSection()
	isFaulty := map[textfile.Place]bool{}
	for _, fault := range r.config.Faults {
		r.Remarks = append(r.Remarks, Remark{Place: fault.Place, Text: fault.Problem.Error(), Stops: true})
		isFaulty[textfile.Place{File: fault.Place.File, Line: fault.Place.Line}] = true
	}
	known := indexGrammar()
	positions := map[*textfile.File]*position{}
	for _, file := range r.config.Files {
		positions[file] = &position{listener: r.unnamed}
	}
	for _, line := range r.config.Settings {
		name := canonical(line.Name.Text)
		form, isKnown := known[name]
		switch {
		case isFaulty[textfile.Place{File: line.Name.File, Line: line.Name.Line}]:
		case !isKnown:
			r.refuseUnknown(line, known)
		case max(len(r.listeners), len(r.bridges)) > maxSections:
			r.stop(line, "the configuration is over its limit of %d listeners or bridges", maxSections)
			return
		default:
			r.add(line, name, form, positions[line.Name.File])
		}
	}
}

// refuseUnknown names the line only if it looks like a setting, since it may be a piece of a secret.
func (r *reader) refuseUnknown(line mosquittoconf.Setting, known map[string]syntax) {
	const maxSuggestions = 100 // each takes long, and a file with more is no mosquitto.conf
	name, _, _ := strings.Cut(line.Name.Text, "=")
	_, isMiswritten := known[strings.ToLower(strings.TrimSuffix(name, ":"))]
	isWord := line.Value.Text != "" && len(name) > 3 && len(name) <= 40 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_") == ""
	text := "mosquitto 2 has no such setting; correct the line, or take it out"
	switch {
	case isMiswritten:
		text = name + ": write the name in lower case, then a space, and then the value"
	case strings.ContainsFunc(name, func(r rune) bool { return r > unicode.MaxASCII || unicode.IsControl(r) }):
		text = "the setting's name has a character beyond ASCII, which may be invisible; type the line again"
	case isWord && len(r.Remarks) < maxSuggestions:
		nearest := words.Nearest(name, slices.Sorted(maps.Keys(known)))
		if strings.Contains(name, "_") || nearest[:3] == name[:3] {
			text = name + ": mosquitto 2 has no such setting; the nearest is " + nearest
		}
	}
	r.Remarks = append(r.Remarks, Remark{Place: line.Name.Place, Text: text, Stops: true})
}

func (r *reader) add(line mosquittoconf.Setting, name string, form syntax, at *position) {
	s := r.sectionFor(line, name, form.scope, at)
	if err := form.check(name, line); err != nil {
		r.stop(line, "%v", err)
		return
	}
	if word := firstWord(line); form.form == number && !isNumber(word) {
		r.note(line, "%.40q is not a whole number; like mosquitto, mq reads it as %d", word, mosquittoconf.LeadingNumber(word))
	}
	if first, found := s.last(name); found && form.form == text && first.Value.Text != line.Value.Text {
		r.stop(line, "%s:%d has set it to something else; keep one of the two", first.Name.File.Path, first.Name.Line)
		return
	}
	if name == "per_listener_settings" && !r.checkPerListener(line) {
		return
	}
	s.lines[name] = append(s.lines[name], line)
}

func isNumber(word string) bool {
	_, err := strconv.Atoi(word)
	return err == nil
}

// sectionFor returns the section that a line belongs to, which may be one that it opens.
func (r *reader) sectionFor(line mosquittoconf.Setting, name string, s scope, at *position) *section {
	switch {
	case name == "listener":
		at.listener, at.port = newSection(), nil
		r.listeners = append(r.listeners, at.listener)
		return at.listener
	case name == "connection":
		at.bridge = newSection()
		r.bridges = append(r.bridges, at.bridge)
		return at.bridge
	case name == "port" || name == "bind_address":
		if at.listener != r.unnamed {
			at.port = &line
		}
		return r.unnamed
	case s == ofBridge:
		return at.bridge // the parser has found a line with no connection before it faulty
	case s == ofBroker || s == ofSecurity && !r.isPerListener():
		return r.broker
	case at.port != nil:
		r.stop(line, "mosquitto 2.0 and 2.1 give this to different listeners; move the %s of line %d above the listener lines",
			at.port.Name.Text, at.port.Name.Line)
	}
	return at.listener
}

func (r *reader) isPerListener() bool { return r.broker.isTrue("per_listener_settings") }

// checkPerListener refuses a change of per_listener_settings that comes after a line which depends on it.
func (r *reader) checkPerListener(line mosquittoconf.Setting) bool {
	turnsOn := slices.Contains([]string{"true", "1"}, firstWord(line))
	isLate := slices.ContainsFunc([]string{"acl_file", "allow_anonymous", "allow_zero_length_clientid", "auto_id_prefix",
		"password_file", "psk_file"}, r.broker.has)
	switch {
	case turnsOn && isLate:
		r.stop(line, "it must come before allow_anonymous, password_file, acl_file and the like; move it to the top")
	case !turnsOn && r.isPerListener():
		r.stop(line, "an earlier line has turned it on; keep one of the two")
	default:
		return true
	}
	return false
}

// securityOf returns the section that has a listener's password file and the like.
func (r *reader) securityOf(listener *section) *section {
	if r.isPerListener() {
		return listener
	}
	return r.broker
}
