package project

import (
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/mq/internal/lint/reader/source/outline"
)

// This file reads the files of settings that a program may load. Which one it does load is not known.

// An option is one key of a file of settings.
type option struct {
	path   string
	keys   []string // from the top of the file, each as settingKey spells it
	values []string
	isList bool
}

// Setting returns the value of the option whose keys end most like some keys, in the nearest
// file of settings. It returns none if options that fit equally well disagree.
func (p *Project) Setting(from *outline.File, keys []string) (values []string, isList bool) {
	type options struct{}
	name := settingKey(keys[len(keys)-1])
	all := once(p, options{}, p.readOptions)[name]
	at, _ := slices.BinarySearchFunc(all, from.Path, func(o option, path string) int { return strings.Compare(o.path, path) })
	best := -1
	for _, o := range all[max(at-mostCandidates, 0):min(at+mostCandidates, len(all))] {
		shared := 1
		for shared < min(len(keys), len(o.keys)) && settingKey(keys[len(keys)-1-shared]) == o.keys[len(o.keys)-1-shared] {
			shared++
		}
		isTopic := strings.Contains(name, "topic") || strings.Contains(o.values[0], "/") && (shared > 1 || len(o.keys) == 1)
		switch score := closeness(o.path, from.Path)/2*len(keys) + shared; {
		case !isTopic || name == "topic" && shared == 1 && slices.Contains(o.keys, "kafka"):
		case score > best:
			values, isList, best = o.values, o.isList, score
		case score == best && !slices.Equal(values, o.values):
			values = nil
		}
	}
	return values, isList
}

// readOptions returns the options by their last keys, in the order of their paths.
func (p *Project) readOptions() map[string][]option {
	const largest = 128 << 10
	all := map[string][]option{}
	paths := slices.DeleteFunc(slices.Clone(p.tree.Paths()), func(path string) bool { return optionParser(path) == nil || p.IsTest(path) })
	slices.Sort(paths)
	for _, path := range paths {
		file, err := p.tree.Open(path)
		if err != nil || len(file.Text) > largest {
			continue
		}
		optionParser(path)(file.Text, func(name string, values []string, isList bool) {
			keys := strings.Split(settingKey(name), ".")
			if len(values) > 0 && values[0] != "" {
				all[keys[len(keys)-1]] = append(all[keys[len(keys)-1]], option{path, keys, values, isList})
			}
		})
	}
	return all
}

type addOption func(name string, values []string, isList bool)

// optionParser returns the parser for a file of settings, or nil if a path is not that of one.
func optionParser(path string) func(text string, add addOption) {
	name := withoutSampleWord(strings.ToLower(filepath.Base(path)))
	extension := filepath.Ext(name)
	switch stem := strings.TrimSuffix(name, extension); {
	case extension == ".env":
		return parsePairs
	case !slices.Contains([]string{"config", "settings", "appsettings", "application", "default", "mqtt"}, stem):
	case extension == ".json" || extension == ".yaml" || extension == ".yml":
		return parseYAML
	case slices.Contains([]string{".ini", ".toml", ".cfg", ".conf", ".properties"}, extension):
		return parsePairs
	}
	return nil
}

// parsePairs reads lines of name = value, under headings in square brackets.
func parsePairs(text string, add addOption) {
	section := ""
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(strings.TrimSpace(line), " #")
		name, value, isPair := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		value = strings.Trim(value, " \t\"'")
		switch {
		case strings.HasPrefix(line, "["):
			section = strings.Trim(line, "[] ") + "."
		case isPair && strings.IndexAny(line, "#;") != 0 && !strings.ContainsAny(value, `[,"`):
			add(section+strings.TrimSpace(name), []string{value}, false)
		}
	}
}

func parseYAML(text string, add addOption) {
	var root yaml.Node
	if yaml.Unmarshal([]byte(text), &root) == nil && len(root.Content) > 0 {
		flatten(root.Content[0], "", add)
	}
}

// flatten adds each scalar, or list of scalars, of a mapping under its keys, joined by dots.
func flatten(n *yaml.Node, path string, add addOption) {
	const longestPath = 200
	items := n.Content
	if n.Kind == yaml.ScalarNode {
		items = []*yaml.Node{n}
	}
	if n.Kind != yaml.MappingNode {
		var values []string
		for _, item := range items {
			if item.Kind == yaml.ScalarNode && (item.Tag == "!!str" || item.Tag == "!!int") {
				values = append(values, item.Value)
			}
		}
		add(strings.TrimPrefix(path, "."), values, n.Kind == yaml.SequenceNode)
		return
	}
	for i := 0; i+1 < len(items) && len(path) < longestPath; i += 2 {
		flatten(items[i+1], path+"."+items[i].Value, add)
	}
}

// withoutSampleWord returns config.h for config.h.example, config.sample.h or config_template.h.
func withoutSampleWord(name string) string {
	for _, word := range []string{"example", "sample", "template", "dist"} {
		if at := strings.Index(name, word); at > 0 && strings.ContainsRune("._-", rune(name[at-1])) {
			return name[:at-1] + name[at+len(word):]
		}
	}
	return name
}
