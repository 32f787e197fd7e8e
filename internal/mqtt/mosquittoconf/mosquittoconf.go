// Package mosquittoconf reads the configuration file of mosquitto 2.0 and 2.1.
//
// It splits lines as mosquitto does. [Parse] opens no other file, and [Read] follows include_dir.
// Neither checks the names of settings, nor any value but that of a bridge's topic line.
package mosquittoconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A Config is one file, or from [Read] a file with those that it includes.
type Config struct {
	// Files are in the order in which they were opened.
	Files []*textfile.File
	// Settings has every setting in order, those of the bridges too.
	Settings []Setting
	Bridges  []*Bridge
	// Faults are the lines that could not be read. Mosquitto does not start on any of them.
	Faults []Fault
}

// A Setting is one line. Its value is all that follows the name, since a # there starts no comment.
type Setting struct{ Name, Value textfile.Value }

// Words returns the words of the value, up to one that starts with #. A setting
// that takes words, and not all the rest of its line, ignores those that it does not need.
func (s Setting) Words() []string {
	words := strings.FieldsFunc(s.Value.Text, func(r rune) bool { return r == ' ' })
	if comment := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); comment >= 0 {
		return words[:comment]
	}
	return words
}

// A Bridge is a connection line, with the bridge settings up to the next one.
type Bridge struct {
	Name     textfile.Value
	Settings []Setting
	Topics   []Topic
}

// A Fault is a line that could not be read.
type Fault struct {
	Place   textfile.Place
	Problem error
}

// Err returns the problem with its place.
func (f Fault) Err() error { return f.Place.Errorf("%w", f.Problem) }

// Parse reads a file, and goes on after a fault.
func Parse(file *textfile.File) *Config {
	c := &Config{Files: []*textfile.File{file}}
	for i, line := range file.Lines() {
		if content := strings.TrimSpace(line); content == "" || content[0] == '#' {
			continue
		}
		place := textfile.Place{File: file, Line: i + 1}
		name, value := cutWord(textfile.Value{Text: strings.TrimRight(line, " \t"), Place: place})
		err := c.add(Setting{name, trimLeft(value, " \t")})
		if err != nil {
			c.Faults = append(c.Faults, Fault{place, err})
		}
	}
	return c
}

func (c *Config) add(s Setting) error {
	name := s.Name.Text
	if strings.Contains(name, "\t") {
		return errors.New("mosquitto takes a tab for part of a setting's name; write a space")
	}
	c.Settings = append(c.Settings, s)
	switch {
	case name == "connection":
		bridgeName, _ := cutWord(s.Value)
		c.Bridges = append(c.Bridges, &Bridge{Name: bridgeName})
	case isBridgeSetting(name) && len(c.Bridges) == 0:
		return fmt.Errorf("%.40s is a bridge's setting, and no connection line comes before it", name)
	case isBridgeSetting(name):
		return c.Bridges[len(c.Bridges)-1].add(s)
	}
	return nil
}

func (b *Bridge) add(s Setting) error {
	b.Settings = append(b.Settings, s)
	if s.Name.Text != "topic" {
		return nil
	}
	topic, err := parseTopic(s.Value)
	if err == nil {
		b.Topics = append(b.Topics, topic)
	}
	return err
}

// A PathKind is what a setting's path leads to.
type PathKind byte

// The kinds of path.
const (
	ACLFile PathKind = iota + 1
	PasswordFile
	// IncludeFolder holds more configuration, in the files whose names end in .conf.
	IncludeFolder
	// TLSFile is a certificate, a key, a revocation list or the like, or a folder of certificates.
	TLSFile
)

// A Path is a setting that names a file or a folder for the broker to read.
type Path struct {
	Kind PathKind
	Setting
}

// Paths returns the files and folders that the configuration names, in order.
func (c *Config) Paths() (paths []Path) {
	for _, s := range c.Settings {
		if kind := pathKindOf(s.Name.Text); kind != 0 && s.Value.Text != "" {
			paths = append(paths, Path{kind, s})
		}
	}
	return paths
}

// cutWord splits text after its first word. Only spaces separate words.
func cutWord(text textfile.Value) (word, rest textfile.Value) {
	word = trimLeft(text, " ")
	end := strings.IndexByte(word.Text, ' ')
	if end < 0 {
		end = len(word.Text)
	}
	rest = from(word, end)
	word.Text = word.Text[:end]
	return word, rest
}

func trimLeft(text textfile.Value, blanks string) textfile.Value {
	return from(text, len(text.Text)-len(strings.TrimLeft(text.Text, blanks)))
}

// from returns text without its first bytes.
func from(text textfile.Value, start int) textfile.Value {
	text.Text = text.Text[start:]
	text.Offset += start
	return text
}
