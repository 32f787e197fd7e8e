package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/lint/reader"
)

// This file guesses at a value that comes from outside a script: from its
// container, from settings that the user is to copy, or from a command with a fallback.

// settingsFor returns the values that a variable has in the settings nearest to the script, in its folder or above.
func (s *script) settingsFor(variable string) []string {
	path := pathOf(s.files[0])
	// The commands in another kind of file have that file's variables.
	if s.options.Tree == nil || s.environment != nil || !syntax.ValidName(variable) {
		return nil
	}
	for folder := filepath.Dir(path); ; folder = filepath.Dir(folder) {
		if values := settingsIn(s.options.Tree, folder)[variable]; values != nil || folder == filepath.Dir(folder) {
			return values
		}
	}
}

// settingsIn returns the plain values of each variable that the files of settings in a folder set.
func settingsIn(tree *reader.Tree, folder string) map[string][]string {
	type key string
	return reader.Shared(tree, key(folder), func() map[string][]string {
		settings := map[string][]string{}
		for _, path := range settingsByFolder(tree)[folder] {
			if file, err := tree.Open(path); err == nil {
				addSettings(settings, file.Text)
			}
		}
		return settings
	})
}

func settingsByFolder(tree *reader.Tree) map[string][]string {
	type key struct{}
	return reader.Shared(tree, key{}, func() map[string][]string {
		byFolder := map[string][]string{}
		for _, path := range tree.Paths() {
			if holdsSettings(string(reader.NameOf(path))) {
				byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
			}
		}
		return byFolder
	})
}

func holdsSettings(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(".-_", r) })
	has := func(wanted ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(wanted, word) })
	}
	isNamedSettings := has("cfg", "conf", "config", "settings", "sh") && !has("json", "toml", "yaml", "yml", "js", "py", "h")
	return has("env", "dockerfile", "containerfile", "compose") || isNamedSettings && has("example", "sample", "dist", "template", "default")
}

// addSettings takes the lines NAME=VALUE, also after export or ENV or in a list, and NAME: VALUE for a name in capitals.
func addSettings(settings map[string][]string, text string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(line, " #")
		line = strings.TrimRight(line, blanks+`\`)
		words := strings.Fields(line)
		keyword := ""
		if len(words) > 1 && slices.Contains([]string{"export", "ENV", "-"}, words[0]) {
			keyword, words = words[0], words[1:]
		}
		var name, setting string
		switch {
		case len(words) == 1:
			name, setting, _ = strings.Cut(strings.TrimLeft(words[0], `"'`), "=")
		case len(words) == 2 && (keyword == "ENV" || strings.HasSuffix(words[0], ":") && words[0] == strings.ToUpper(words[0])):
			name, setting = strings.TrimSuffix(words[0], ":"), words[1]
		}
		setting = strings.Trim(setting, `"'`)
		isPlainValue := setting != "" && len(setting) <= longestGuess && !strings.ContainsAny(setting, "$`<{[(\\\"'")
		if isPlainValue && len(settings[name]) < mostGuesses && !slices.Contains(settings[name], setting) {
			settings[name] = append(settings[name], setting)
		}
	}
}

// fallbackOf returns the guess for $(COMMAND || echo DEFAULT), and for $(bashio::config KEY DEFAULT) in a Home Assistant add-on.
func (s *script) fallbackOf(statements []*syntax.Stmt) []string {
	if len(statements) != 1 {
		return nil
	}
	last, program, size := statements[0], "bashio::config", 3
	if binary, isBinary := last.Cmd.(*syntax.BinaryCmd); isBinary && binary.Op == syntax.OrStmt {
		last, program, size = binary.Y, "echo", 2
	}
	call, isCall := last.Cmd.(*syntax.CallExpr)
	if !isCall || len(call.Args) != size || commandName(call) != program || redirectsOutput(last) {
		return nil
	}
	return guessesFrom(s.text(call.Args[size-1]))
}

func guessesFrom(fallback field) []string {
	return value{items: []field{fallback}}.possibleTexts()
}
