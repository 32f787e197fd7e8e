package settings

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mq/internal/lint/reader/source/layout"
)

// An Add takes one setting. Its name has the keys from the top of the file, joined by dots.
type Add func(name string, v Value)

// parserFor returns the parser for a file of settings, or nil if a path is not that of one.
func parserFor(path string) func(text string, add Add) {
	written := strings.ToLower(filepath.Base(path))
	name := layout.WithoutSampleWord(written)
	extension := filepath.Ext(name)
	hints := filepath.Base(filepath.Dir(path)) + "/" + written
	isNamed := slices.ContainsFunc([]string{"conf", "setting", "application", "default", "mqtt", "topic", "option", "secret", "compose"}, func(word string) bool {
		return strings.Contains(hints, word)
	})
	switch {
	case extension == ".env" || name == "env" || strings.HasPrefix(name, ".env.") || name == "dockerfile":
		return parsePairs
	case !isNamed && name == written, written == "configuration.yaml": // that one is Home Assistant's
	case extension == ".json":
		return parseJSON
	case extension == ".yaml" || extension == ".yml":
		return ParseYAML
	case slices.Contains([]string{".ini", ".toml", ".cfg", ".conf", ".properties"}, extension):
		return parsePairs
	}
	return nil
}

// parsePairs reads lines of name = value, under headings in square brackets.
func parsePairs(text string, add Add) {
	section := ""
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		name, value, isPair := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(line, "export "), "ENV "), "=")
		value = strings.Trim(value, " \t\"'")
		switch {
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line[:min(len(line), longestName)], "[] ") + "."
		case isPair && strings.IndexAny(line, "#;") != 0 && !strings.ContainsAny(value, `[,"`):
			add(section+strings.TrimSpace(name), Value{Texts: []string{value}})
		}
	}
}

// longestName bounds the keys that are repeated in the name of each setting under them.
const longestName = 200

// parseJSON allows lines of comment, as .NET and many others do.
func parseJSON(text string, add Add) {
	isComment := func(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "//") }
	ParseYAML(strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), isComment), "\n"), add)
}

// ParseYAML adds each scalar, and each list of scalars, of a text in YAML or JSON.
func ParseYAML(text string, add Add) {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) == nil && len(root.Content) > 0 {
		flatten(root.Content[0], "", add)
	}
}

func flatten(n *yaml.Node, name string, add Add) {
	switch {
	case len(name) > longestName:
	case n.Kind == yaml.MappingNode:
		for i := 0; i+1 < len(n.Content); i += 2 {
			flatten(n.Content[i+1], strings.TrimPrefix(name+"."+n.Content[i].Value, "."), add)
		}
	case n.Kind == yaml.SequenceNode:
		flattenList(n.Content, name, add)
	case isText(n):
		add(name, Value{Texts: []string{n.Value}})
	}
}

func flattenList(items []*yaml.Node, name string, add Add) {
	list := Value{IsList: true}
	for _, item := range items {
		switch {
		case !isText(item):
			flatten(item, name, add)
		case strings.HasSuffix(name, ".environment"): // of a service in a Compose file
			parsePairs(item.Value, add)
		default:
			list.Texts = append(list.Texts, item.Value)
		}
	}
	if len(list.Texts) > 0 {
		add(name, list)
	}
}

func isText(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && (n.Tag == "!!str" || n.Tag == "!!int")
}
