package reader

import (
	"path/filepath"
	"slices"
	"strings"
)

// A Name is the name of a file in lower case, without its folder.
type Name string

// NameOf returns the name of the file at a path.
func NameOf(path string) Name { return Name(strings.ToLower(filepath.Base(path))) }

// HasExtension reports whether the name ends in one of some extensions, each given with its dot.
func (n Name) HasExtension(extensions ...string) bool {
	return slices.Contains(extensions, filepath.Ext(string(n)))
}

// A Candidate is a file whose kind is not known yet.
type Candidate struct {
	Name Name
	Path string

	peek   func(size int) string
	start  string
	peeked int // the size that start was asked for with
}

// NewCandidate returns the candidate for the file at a path. It gets the content from peek.
func NewCandidate(path string, peek func(size int) string) *Candidate {
	return &Candidate{Name: NameOf(path), Path: path, peek: peek}
}

// Start returns the start of the file: at least what its first size bytes hold. It reads
// on demand, since most of the files in a folder are of no kind that lint knows.
func (c *Candidate) Start(size int) string {
	if size > c.peeked {
		c.start, c.peeked = c.peek(size), size
	}
	return c.start
}

// Detect returns the reader for a file, or nil. It goes by the name and then, only if it
// must, by the content. Of several that match, the last one wins.
func Detect(readers []*Reader, c *Candidate) *Reader {
	for _, r := range slices.Backward(readers) {
		if r.MatchName != nil && r.MatchName(c.Name) {
			return r
		}
	}
	for _, r := range slices.Backward(readers) {
		if r.MatchContent != nil && r.MatchContent(c) {
			return r
		}
	}
	return nil
}
