package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mq/internal/text/textfile"
)

// maxAliased is the most nodes that aliases may add to a document.
const maxAliased = 1_000_000

// bytesPerNode makes a long string count as many nodes, since a reader goes through it at each alias.
const bytesPerNode = 32

// Parse returns the file's documents.
func Parse(file *textfile.File) ([]Node, error) { return parse(&source{file: file}) }

// ParseExcerpt returns the documents in a part of a file, such as a string that holds JSON.
func ParseExcerpt(excerpt textfile.Excerpt) ([]Node, error) {
	return parse(&source{&textfile.File{Path: excerpt.File.Path, Text: excerpt.Text}, &excerpt})
}

func parse(s *source) (documents []Node, err error) {
	file := s.file
	if json.Valid([]byte(file.Text)) {
		return []Node{{s, parseJSON(file.Text)}}, nil
	}
	input := &lineReader{rest: file.Text}
	roots, err := parseYAML(input)
	if err != nil && strings.HasSuffix(file.Path, ".json") {
		return nil, jsonFault(s)
	}
	if err != nil {
		return nil, locate(s, err, len(file.Text)-len(input.rest))
	}
	for _, root := range roots {
		limit := maxAliased + len(file.Text)
		if expandedSize(root, map[*yaml.Node]int{}, limit) >= limit {
			return nil, fmt.Errorf("%s: its aliases expand past the limit of %d nodes", file.Path, maxAliased)
		}
		documents = append(documents, wrap(s, root))
	}
	return documents, nil
}

func parseYAML(input io.Reader) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(input)
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, document.Content[0])
	}
}

// A lineReader gives out at most one line at a time, so what is left shows how far a parser got.
type lineReader struct{ rest string }

func (r *lineReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	part := r.rest[:min(len(p), len(r.rest))]
	if end := strings.IndexByte(part, '\n'); end >= 0 {
		part = part[:end+1]
	}
	r.rest = r.rest[len(part):]
	return copy(p, part), nil
}

// maxReparsed is the most bytes that are parsed again to find the line of a fault.
const maxReparsed = 2 << 20

// locate finds the first line at which the text fails with this fault. The parser's own number is
// often that of the line before the enclosing block, or is missing. The fault is mostly just before
// the end of what the parser has read, so the search goes back from there in steps that double.
func locate(s *source, fault error, read int) error {
	file := s.file
	failing, passing := file.PlaceOf(max(read-1, 0)).Line, 0
	budget := maxReparsed
	for step := 1; failing-passing > 1 && budget > 0; step *= 2 {
		line := max(failing-step, (failing+passing)/2)
		start := file.Text[:textfile.Place{File: file, Line: line + 1}.Index()]
		budget -= len(start)
		if _, err := parseYAML(strings.NewReader(start)); err != nil && err.Error() == fault.Error() {
			failing = line
		} else {
			passing = line
		}
		step = min(step, failing)
	}
	problem := strings.TrimPrefix(fault.Error(), "yaml: ")
	if strings.HasPrefix(problem, "line ") {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	return s.outer(textfile.Place{File: file, Line: failing}).Errorf("it is not valid YAML: %s", problem)
}

// expandedSize counts nodes as a walk would meet them, up to limit, in linear time.
func expandedSize(n *yaml.Node, anchors map[*yaml.Node]int, limit int) int {
	if n.Kind == yaml.AliasNode {
		if size, finished := anchors[n.Alias]; finished {
			return size
		}
		return limit // it is inside its own anchor
	}
	size := 1 + len(n.Value)/bytesPerNode
	for _, child := range n.Content {
		size = min(size+expandedSize(child, anchors, limit), limit)
	}
	if n.Anchor != "" {
		anchors[n] = size
	}
	return size
}
