// Package settings reads the files of settings that a program may load. Which one it does load is not known.
package settings

import (
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source/layout"
)

// A Value is what the files give a setting.
type Value struct {
	// Texts are the items of a list, or else alternatives.
	Texts  []string
	IsList bool
}

// An option is one key of a file of settings.
type option struct {
	Value
	path string
	keys []string // from the top of the file, each as Key spells it
}

// Key makes one of the spellings that frameworks take for the same name.
func Key(name string) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(name, "-", ""), "_", ""))
}

// Topic returns the value of the option whose keys end most like some keys, in the files
// nearest to the one at from. An option that does not seem to be about a topic is passed over.
func Topic(tree *reader.Tree, from string, keys []string) (found Value) {
	const eachSide, mostTexts = 48, 48
	type options struct{}
	all := reader.Shared(tree, options{}, func() map[string][]option { return readOptions(tree) })[Key(keys[len(keys)-1])]
	at, _ := slices.BinarySearchFunc(all, from, func(o option, path string) int { return strings.Compare(o.path, path) })
	best := -1
	for _, o := range all[max(at-eachSide, 0):min(at+eachSide, len(all))] {
		shared := o.sharedKeys(keys)
		switch score := layout.Closeness(o.path, from)/2*len(keys) + shared; {
		case !o.isTopic(shared):
		case score > best:
			found, best = o.Value, score
		case score == best && !found.IsList && !o.IsList && len(found.Texts) < mostTexts && !slices.Contains(found.Texts, o.Texts[0]):
			found.Texts = append(slices.Clip(found.Texts), o.Texts[0])
		}
	}
	return found
}

// sharedKeys counts the last keys that agree, given that the very last does. A list is named in the plural, and its item is not.
func (o option) sharedKeys(keys []string) int {
	singular := func(key string) string { return strings.TrimSuffix(Key(key), "s") }
	shared := 1
	for shared < min(len(keys), len(o.keys)) && singular(keys[len(keys)-1-shared]) == singular(o.keys[len(o.keys)-1-shared]) {
		shared++
	}
	return shared
}

func (o option) isTopic(sharedKeys int) bool {
	path, name := strings.Join(o.keys, "."), o.keys[len(o.keys)-1]
	switch {
	case strings.Contains(path, "kafka") && !strings.Contains(path, "mqtt"), strings.Contains(path, "ntfy"):
		return false
	case strings.Contains(path, "topic"):
		return true
	case layout.EndsIn(name, "prefix", "base", "root") && strings.Contains(path, "mqtt"):
		return true
	}
	return strings.Contains(o.Texts[0], "/") && (sharedKeys > 1 || len(o.keys) == 1)
}

// readOptions returns the options by their last keys, in the order of their paths.
func readOptions(tree *reader.Tree) map[string][]option {
	const largest = 128 << 10
	all := map[string][]option{}
	paths := slices.DeleteFunc(slices.Clone(tree.Paths()), func(path string) bool { return parserFor(path) == nil || layout.IsTest(tree, path) })
	slices.Sort(paths)
	for _, path := range paths {
		file, err := tree.Open(path)
		if err != nil || len(file.Text) > largest || !mayHoldTopics(path+file.Text) {
			continue
		}
		parserFor(path)(file.Text, func(name string, v Value) {
			keys := strings.Split(Key(name), ".")
			for i, text := range v.Texts {
				v.Texts[i] = withDefault(text)
			}
			if len(v.Texts) > 0 && !slices.Contains(v.Texts, "") {
				all[keys[len(keys)-1]] = append(all[keys[len(keys)-1]], option{v, path, keys})
			}
		})
	}
	return all
}

func mayHoldTopics(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "topic") || strings.Contains(text, "mqtt")
}

// withDefault returns the default of ${NAME:-default} or ${NAME:default}, "" for any other use of a variable, or else the text.
func withDefault(text string) string {
	inside, isVariable := strings.CutPrefix(text, "${")
	if _, fallback, found := strings.Cut(inside, ":"); isVariable && found {
		text = strings.TrimPrefix(strings.TrimSuffix(fallback, "}"), "-")
	}
	if strings.Contains(text, "${") || strings.Contains(text, "{{") || strings.HasPrefix(text, "$") && !strings.Contains(text, "/") {
		return ""
	}
	return text
}
