package lint

import (
	"errors"
	"slices"
	"strings"

	"example.com/mq/internal/lint/baseline"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/shell"
)

// This file is about the files that no reader takes.

// isCodeOrSettings reports whether a name is that of source code or of a program's settings.
// Such a file of no known kind is skipped even when it is named, as a hook names every changed file.
func isCodeOrSettings(name reader.Name) bool {
	for _, sample := range []string{".example", ".sample", ".dist", ".template"} {
		name = reader.Name(strings.TrimSuffix(string(name), sample))
	}
	return name.IsYAML() || name.HasExtension(".toml", ".conf", ".cfg", ".ini", ".properties", ".tf", ".j2") || isOtherLanguage(name)
}

// isNoTopicList reports whether a name is that of a file that nobody would take for a list of topics.
// Any other named file may be one, and skipping it would pass a check that the user asked for.
func isNoTopicList(name reader.Name) bool {
	return slices.Contains([]reader.Name{"license", "copying", "notice", "codeowners", "requirements.txt", "cmakelists.txt"}, name) ||
		name.HasExtension(
			".css", ".scss", ".html", ".xml", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".rst", ".sql", ".proto", ".lock", ".mod", ".sum",
			".gradle", ".csproj", ".sln", ".gitignore", ".gitattributes", ".gitmodules", ".dockerignore", ".editorconfig",
		)
}

func isOtherLanguage(name reader.Name) bool {
	return name.HasExtension(
		".be", ".clj", ".dart", ".erl", ".ex", ".exs", ".fs", ".gd", ".groovy", ".hs", ".ipynb", ".lua", ".m", ".mm",
		".nim", ".pas", ".php", ".pl", ".pm", ".ps1", ".qml", ".rb", ".scala", ".swift", ".tick", ".vb", ".zig",
	)
}

var errUnreadKind = errors.New("it speaks of MQTT topics, but is of no kind that mq reads")

// unreadKind returns why a file that no reader takes counts as skipped, or nil if it seems to hold no topics.
func unreadKind(c *reader.Candidate) error {
	mayHoldCommands := isCodeOrSettings(c.Name) || c.Name.HasExtension("", ".applescript", ".bat", ".cmd", ".fish", ".just", ".nix", ".rules")
	if mayHoldCommands && shell.HoldsCall(c) {
		return errUnreadKind
	}
	if !isCodeOrSettings(c.Name) {
		return nil
	}
	const enough = 256 << 10
	text := c.Start(enough)
	text = strings.ToLower(text[:min(len(text), enough)])
	mentions := func(word string) bool { return strings.Contains(text, word) }
	if !mentions("mqtt") && !mentions("mosquitto") || mentions(baseline.Marker) {
		return nil
	}
	if mentions("topic") || isOtherLanguage(c.Name) && (mentions("publish") || mentions("subscribe")) {
		return errUnreadKind
	}
	return nil
}
