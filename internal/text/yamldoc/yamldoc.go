// Package yamldoc reads YAML and JSON as trees that know their places.
package yamldoc

import (
	"iter"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/words"
)

// A Node is a mapping, a list or a scalar, with aliases resolved. The zero Node
// is one that is absent, and has no children.
type Node struct {
	source *source
	raw    *yaml.Node
}

// A source is the text that was parsed.
type source struct {
	file *textfile.File
	// excerpt is set when the text is a part of another file, in which the nodes have their places.
	excerpt *textfile.Excerpt
}

func (s *source) outer(p textfile.Place) textfile.Place {
	if s.excerpt == nil {
		return p
	}
	return s.excerpt.PlaceOf(p.Index())
}

func wrap(s *source, n *yaml.Node) Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	return Node{s, n}
}

func (n Node) is(kind yaml.Kind) bool { return n.raw != nil && n.raw.Kind == kind }

// Exists reports whether the node is in the document, if only as a null.
func (n Node) Exists() bool { return n.raw != nil }

// IsNull reports whether the node is absent or has no value.
func (n Node) IsNull() bool { return n.raw == nil || n.raw.ShortTag() == "!!null" }

// IsMapping reports whether the node has keys.
func (n Node) IsMapping() bool { return n.is(yaml.MappingNode) }

// IsList reports whether the node has items.
func (n Node) IsList() bool { return n.is(yaml.SequenceNode) }

// IsScalar reports whether the node is one value, and not a null.
func (n Node) IsScalar() bool { return n.is(yaml.ScalarNode) && !n.IsNull() }

// Text returns a scalar as it is written, or "".
func (n Node) Text() string {
	if !n.IsScalar() {
		return ""
	}
	return n.raw.Value
}

// Decode reads a scalar into a bool or a number, and reports whether it is one.
func (n Node) Decode(target any) bool { return n.IsScalar() && n.raw.Decode(target) == nil }

// Place returns where a node that exists starts.
func (n Node) Place() textfile.Place { return n.source.outer(n.parsedPlace()) }

// parsedPlace returns the place in the text that was parsed.
func (n Node) parsedPlace() textfile.Place {
	if n.raw.Line == 0 {
		return n.source.file.PlaceOf(n.raw.Column) // see parseJSON
	}
	return n.source.file.PlaceAt(n.raw.Line, n.raw.Column)
}

// Line returns the line in which a node that exists starts. It costs less than Place.
func (n Node) Line() int {
	if n.raw.Line == 0 || n.source.excerpt != nil {
		return n.Place().Line
	}
	return n.raw.Line
}

// File returns the file of a node that exists.
func (n Node) File() *textfile.File {
	if n.source.excerpt != nil {
		return n.source.excerpt.File
	}
	return n.source.file
}

// Value returns the text and the place of a node that exists.
func (n Node) Value() textfile.Value { return textfile.Value{Text: n.Text(), Place: n.Place()} }

// Excerpt returns a scalar that exists, with the place of each of its bytes.
func (n Node) Excerpt() textfile.Excerpt {
	value := n.Value()
	if n.raw.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		value.Place = n.source.outer(textfile.Place{File: n.source.file, Line: n.raw.Line + 1})
	}
	return value.Excerpt()
}

// Tag returns a tag of the application's own, such as !secret, or "".
func (n Node) Tag() string {
	if n.raw == nil || strings.HasPrefix(n.raw.Tag, "!!") {
		return ""
	}
	return n.raw.Tag
}

// IsPlain reports whether the node is a scalar with no quotes and in no block, so that " #" ends it.
func (n Node) IsPlain() bool { return n.is(yaml.ScalarNode) && n.raw.Style&^yaml.TaggedStyle == 0 }

// HashComment returns the comment that stands where a null's value would, as in "topic: #" or
// "- #/state". A comment with words after its "# " is taken to be meant as one, and is not returned.
func (n Node) HashComment() (comment textfile.Value, found bool) {
	if !n.IsPlain() || n.raw.Value != "" {
		return textfile.Value{}, false
	}
	place := n.parsedPlace()
	rest := strings.TrimLeft(place.Source()[len(place.Before()):], " \t")
	place.Offset = len(place.Source()) - len(rest)
	words := strings.Fields(rest)
	if len(words) == 0 || words[0] != "#" && !strings.HasPrefix(words[0], "#/") || len(words) > 1 && words[1][0] != '#' {
		return textfile.Value{}, false
	}
	return textfile.Value{Text: words[0], Place: n.source.outer(place)}, true
}

// Items returns the items of a list.
func (n Node) Items() (items []Node) {
	if n.IsList() {
		for _, item := range n.raw.Content {
			items = append(items, wrap(n.source, item))
		}
	}
	return items
}

// AsList returns the items of a list, or else the node itself if it exists.
func (n Node) AsList() []Node {
	if n.IsList() || !n.Exists() {
		return n.Items()
	}
	return []Node{n}
}

// TaggedMerges returns what a mapping merges in with << under a tag of the application's own,
// as in "<<: !include base.yaml". Pairs leaves those out.
func (n Node) TaggedMerges() (tagged []Node) {
	if !n.IsMapping() {
		return nil
	}
	for pair := range slices.Chunk(n.raw.Content, 2) {
		if pair[0].Tag != "!!merge" {
			continue
		}
		for _, source := range wrap(n.source, pair[1]).AsList() {
			if source.Tag() != "" {
				tagged = append(tagged, source)
			}
		}
	}
	return tagged
}

// Pairs yields the keys and values of a mapping, and then those that it merges in with <<.
func (n Node) Pairs() iter.Seq2[Node, Node] {
	return func(yield func(Node, Node) bool) {
		if !n.IsMapping() {
			return
		}
		var merged []Node
		for pair := range slices.Chunk(n.raw.Content, 2) {
			key, value := wrap(n.source, pair[0]), wrap(n.source, pair[1])
			if key.raw.ShortTag() == "!!merge" {
				merged = append(merged, value)
				merged = append(merged, value.Items()...)
				continue
			}
			if !yield(key, value) {
				return
			}
		}
		if merged != nil {
			n.yieldMerged(merged, yield)
		}
	}
}

func (n Node) yieldMerged(sources []Node, yield func(Node, Node) bool) {
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.raw.Content, 2) {
		seen[pair[0].Value] = true
	}
	for _, source := range sources {
		if source.Tag() != "" {
			continue
		}
		var names []string
		for key, value := range source.Pairs() {
			if !seen[key.Text()] && !yield(key, value) {
				return
			}
			names = append(names, key.Text())
		}
		// A key that one source repeats is yielded each time, as it is for the source itself.
		for _, name := range names {
			seen[name] = true
		}
	}
}

// Get follows a path of keys.
func (n Node) Get(path ...string) Node {
	if len(path) == 0 {
		return n
	}
	for key, value := range n.Pairs() {
		if key.Text() == path[0] {
			return value.Get(path[1:]...)
		}
	}
	return Node{}
}

// Last is Get for an application that takes the last value of a repeated key.
func (n Node) Last(name string) (last Node) {
	for key, value := range n.Pairs() {
		if key.Text() == name {
			last = value
		}
	}
	return last
}

// CheckKeys refuses a key that is repeated or, when some are listed, unknown.
func (n Node) CheckKeys(known ...string) error {
	seen := map[string]bool{}
	for key := range n.Pairs() {
		name := key.Text()
		if len(known) > 0 && !slices.Contains(known, name) {
			return key.Place().Errorf("unknown key %.80q; did you mean %q? The keys here are %s",
				name, words.Nearest(name, known), strings.Join(known, ", "))
		}
		if seen[name] {
			return key.Place().Errorf("the key %.80q is there twice", name)
		}
		seen[name] = true
	}
	return nil
}

// HasTopKey reports, without parsing, whether a line of YAML starts with this key.
func HasTopKey(text, key string) bool {
	for line := range strings.Lines(text) {
		rest, found := strings.CutPrefix(strings.TrimLeft(line, `"'`), key)
		if found && strings.HasPrefix(strings.TrimLeft(rest, `"' `), ":") {
			return true
		}
	}
	return false
}
