package model

import (
	"cmp"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A ListedUse is a use as mq topics lists it, and as the rules about a whole project compare it.
type ListedUse struct {
	*Use
	// Topic is the text of the use with marks for all that stands for something else, placeholders included.
	Topic string
	// Type is the name of the reader that found it.
	Type     string
	Document *Document
	Client   *Client // nil for a use that is no client's, such as an access rule
}

// IsUnresolved reports whether too little of the topic is known to check it.
func (u ListedUse) IsUnresolved() bool { return !u.Template && IsUnresolved(u.Text) }

// ComparePlaces orders places by file, line and column.
func ComparePlaces(a, b textfile.Place) int {
	return cmp.Or(strings.Compare(a.File.Path, b.File.Path), a.Line-b.Line, a.Offset-b.Offset)
}
