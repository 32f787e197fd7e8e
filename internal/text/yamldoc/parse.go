package yamldoc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mq/internal/text/textfile"
)

// maxAliased is the most nodes that aliases may add to a document.
const maxAliased = 1_000_000

// Parse returns the file's documents.
func Parse(file *textfile.File) (documents []Node, err error) {
	if json.Valid([]byte(file.Text)) {
		return []Node{{file, parseJSON(file)}}, nil
	}
	roots, err := parseYAML(file.Text)
	if err != nil && strings.HasSuffix(file.Path, ".json") {
		return nil, jsonFault(file)
	}
	if err != nil {
		return nil, locate(file, err)
	}
	for _, root := range roots {
		limit := maxAliased + len(file.Text)
		if expandedSize(root, map[*yaml.Node]int{}, limit) >= limit {
			return nil, fmt.Errorf("%s: its aliases expand past the limit of %d nodes", file.Path, maxAliased)
		}
		documents = append(documents, wrap(file, root))
	}
	return documents, nil
}

func parseYAML(text string) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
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

// locate finds the first line at which the text fails with this fault. The parser's own
// number is often that of the line before the enclosing block, or is missing.
func locate(file *textfile.File, fault error) error {
	lines := file.Lines()
	line := 1 + sort.Search(len(lines)-1, func(i int) bool {
		_, err := parseYAML(strings.Join(lines[:i+1], "\n") + "\n")
		return err != nil && err.Error() == fault.Error()
	})
	problem := regexp.MustCompile(`^yaml: (line \d+: )?`).ReplaceAllString(fault.Error(), "")
	return textfile.Place{File: file, Line: line}.Errorf("it is not valid YAML: %s", problem)
}

// expandedSize counts nodes as a walk would meet them, up to limit, in linear time.
func expandedSize(n *yaml.Node, anchors map[*yaml.Node]int, limit int) int {
	if n.Kind == yaml.AliasNode {
		if size, finished := anchors[n.Alias]; finished {
			return size
		}
		return limit // it is inside its own anchor
	}
	size := 1
	for _, child := range n.Content {
		size = min(size+expandedSize(child, anchors, limit), limit)
	}
	if n.Anchor != "" {
		anchors[n] = size
	}
	return size
}
