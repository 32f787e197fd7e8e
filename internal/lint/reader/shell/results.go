package shell

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// The results of following scripts are a document for each file, by its clean path. A function that is
// called many times, or a file that is included by many, gives the same result over and over, and it is kept once.
type results struct {
	documents map[string]*model.Document
	paths     []string // in the order of their first result
	seen      map[string]bool
}

func newResults() *results {
	return &results{documents: map[string]*model.Document{}, seen: map[string]bool{}}
}

func (r *results) documentOf(path string) *model.Document {
	path = filepath.Clean(path)
	if r.documents[path] == nil {
		r.documents[path] = &model.Document{}
		r.paths = append(r.paths, path)
	}
	return r.documents[path]
}

func (r *results) isNew(key string) bool {
	seen := r.seen[key]
	r.seen[key] = true
	return !seen
}

// keyOf leaves out the names of unknowns, which differ between callers that mean the same.
func keyOf(s *model.Subject) string {
	if s == nil {
		return ""
	}
	text := model.ReplaceUnknowns(s.Text, func(mark rune, _ string) string { return string(mark) })
	return fmt.Sprintf("%s:%d:%d:%s\x00", filepath.Clean(s.File.Path), s.Line, s.Offset, text)
}

func (r *results) addClient(path string, client *model.Client) {
	var key strings.Builder
	fmt.Fprint(&key, client.BeforeV5, keyOf(client.ID), keyOf(client.Version))
	for _, u := range client.Uses {
		fmt.Fprint(&key, u.Role, u.QoS, u.Retain, u.Unrolled, keyOf(&u.Subject))
	}
	if r.isNew(key.String()) {
		document := r.documentOf(path)
		document.Clients = append(document.Clients, client)
	}
}

func (r *results) addExpansion(path string, e model.Expansion) {
	if r.isNew(e.Role.String() + keyOf(&e.Subject)) {
		document := r.documentOf(path)
		document.Expansions = append(document.Expansions, e)
	}
}

func (r *results) skip(src *source, reasons ...error) { r.skipIn(src.code.File.Path, reasons) }

func (r *results) skipIn(path string, reasons []error) {
	for _, reason := range reasons {
		if reason != nil && len(r.documentOf(path).Skipped) < mostReasons && r.isNew(reason.Error()) {
			r.documentOf(path).Skipped = append(r.documentOf(path).Skipped, reason)
		}
	}
}

// add adds other results, each to the document that pathFor names for its own.
func (r *results) add(other *results, pathFor func(path string) string) {
	for _, path := range other.paths {
		document, target := other.documents[path], pathFor(path)
		for _, client := range document.Clients {
			r.addClient(target, client)
		}
		for _, e := range document.Expansions {
			r.addExpansion(target, e)
		}
		r.skipIn(target, document.Skipped)
	}
}

// skipOverLimit records, once for a script, that a command was not followed.
func (s *script) skipOverLimit(node syntax.Node) {
	if !s.overLimit {
		s.results.skip(s.source, s.source.placeOf(node).Errorf("this is over the limit on functions, includes and strings that are followed"))
	}
	s.overLimit = true
}

// placedIn returns a copy of a document whose places in a file are in this reading of it,
// which has the path as the user wrote it.
func placedIn(file *textfile.File, document *model.Document) *model.Document {
	path := filepath.Clean(file.Path)
	move := func(s *model.Subject) *model.Subject {
		if s == nil || filepath.Clean(s.File.Path) != path {
			return s
		}
		moved := *s
		moved.File = file
		return &moved
	}
	placed := &model.Document{Skipped: document.Skipped, Expansions: slices.Clone(document.Expansions)}
	for i := range placed.Expansions {
		placed.Expansions[i].Subject = *move(&placed.Expansions[i].Subject)
	}
	for _, original := range document.Clients {
		client := *original
		client.ID, client.Version, client.Uses = move(client.ID), move(client.Version), nil
		for _, u := range original.Uses {
			moved := *u
			moved.Subject = *move(&u.Subject)
			client.Uses = append(client.Uses, &moved)
		}
		placed.Clients = append(placed.Clients, &client)
	}
	return placed
}
