package shell

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/text/textfile"
)

// This file has the quick tests that spare most files from being parsed.

const (
	longestShebang = 256
	longestPeek    = 64 << 10 // at a file whose name does not say what it is
)

// IsShell reports whether a program, named without its folder, is a shell whose scripts this package reads.
func IsShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "bashio"}, program)
}

func isScriptName(name reader.Name) bool {
	return name.HasExtension(".sh", ".bash") || isTemplateOfScript(name)
}

func hasShellShebang(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	interpreter, found := strings.CutPrefix(first, "#!")
	return found && slices.ContainsFunc(strings.Fields(interpreter), func(word string) bool {
		return IsShell(path.Base(word))
	})
}

// openScript reads a file of the tree if it is a script, and otherwise returns nil. Only
// a file with no extension, or with that of a CGI script, is opened for its #! line.
func openScript(path string) *textfile.File {
	name := reader.NameOf(path)
	if !isScriptName(name) && !name.HasExtension("", ".cgi", ".zsh", ".ksh") {
		return nil
	}
	// A pipe that the user named can be read only once.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	if !isScriptName(name) && !hasShellShebang(startOf(path)) {
		return nil
	}
	file, _ := textfile.Read(path) // the error is reported when the file's turn comes
	return file
}

func startOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(lines.UnbufferedText(file), longestShebang))
	return string(start)
}

// AWSPublish is the command of aws that publishes to a topic.
const AWSPublish = "iot-data publish"

// MayCallMQTT is a quick test that most scripts fail. Those are not parsed, so
// their syntax errors are not reported either.
func MayCallMQTT(text string) bool {
	if strings.Contains(text, "mosquitto_") || strings.Contains(text, "MOSQUITTO_PUB") || strings.Contains(text, "MOSQUITTO_SUB") {
		return true
	}
	if strings.Contains(text, AWSPublish) || IndexImage(text) >= 0 || CallsVariable(text) {
		return true
	}
	if !strings.Contains(text, "mq") {
		return false
	}
	previous := ""
	for word := range strings.FieldsSeq(text) {
		switch strings.Trim(word, `"'`) {
		case "sub", "pub", "rr", "work", "match", "route":
			return true
		case "publish", "subscribe":
			if strings.HasSuffix(previous, "mqtt") {
				return true
			}
		}
		previous = word
	}
	return false
}

// ShowsCall reports whether a line of some text names one of mosquitto's clients and then -t.
func ShowsCall(text string) bool {
	for {
		_, rest, found := strings.Cut(text, "mosquitto_")
		if !found {
			return false
		}
		line, after, _ := strings.Cut(rest, "\n")
		namesClient := strings.HasPrefix(line, "pub") || strings.HasPrefix(line, "sub") || strings.HasPrefix(line, "rr")
		if namesClient && strings.Contains(line, " -t ") {
			return true
		}
		text = after
	}
}

// HoldsCall is [ShowsCall] for the start of a file, unless that is binary, as the client itself is.
func HoldsCall(c *reader.Candidate) bool {
	return !strings.Contains(c.Start(longestShebang), "\x00") && ShowsCall(c.Start(longestPeek))
}

func matchContent(c *reader.Candidate) bool {
	return !c.Name.IsYAML() && hasShellShebang(c.Start(longestShebang)) || isBareScript(c)
}

// isBareScript reports whether a file with no extension and no #! line calls a client all the same.
// Such are a crontab, and the hooks that a system includes in a shell of its own.
func isBareScript(c *reader.Candidate) bool {
	if !c.Name.HasExtension("", ".cron", ".crontab") || !HoldsCall(c) || strings.HasPrefix(c.Start(longestShebang), "#!") {
		return false
	}
	if strings.Contains(string(c.Name), "cron") || strings.Contains(filepath.Base(filepath.Dir(c.Path)), "cron") {
		return true
	}
	for line := range strings.Lines(c.Start(longestPeek)) {
		if slices.Contains([]string{"fi", "done", "esac", "set -e"}, strings.TrimSpace(line)) {
			return true
		}
	}
	return false
}

// includesMQTT reports whether a script seems to include files, and it or one of them may call a client.
func includesMQTT(tree *reader.Tree, script *textfile.File) bool {
	type key string
	type look struct {
		mayCall  bool
		includes []string
	}
	lookAt := func(file *textfile.File) (l look) {
		names, allKnown := includedNames(file.Text)
		for _, name := range names {
			if found, ok := tree.Locate(file.Path, name); ok {
				l.includes = append(l.includes, filepath.Clean(found))
			}
		}
		l.mayCall = !allKnown || MayCallMQTT(file.Text)
		return l
	}
	if names, allKnown := includedNames(script.Text); len(names) == 0 && allKnown {
		return false
	}
	seen := map[string]bool{}
	for queue := []look{lookAt(script)}; len(queue) > 0; queue = queue[1:] {
		if queue[0].mayCall || len(seen) > mostIncludes {
			return true
		}
		for _, path := range queue[0].includes {
			if file, err := tree.Open(path); err == nil && !seen[path] {
				seen[path] = true
				queue = append(queue, reader.Shared(tree, key(path), func() look { return lookAt(file) }))
			}
		}
	}
	return false
}

// includedNames returns the ends of the paths that follow . and source, and whether that is all of them.
func includedNames(text string) (names []string, allKnown bool) {
	for line := range strings.Lines(text) {
		rest, found := afterInclude(line)
		for ; found && len(names) <= mostIncludes; rest, found = afterInclude(rest) {
			name := endOfPath(rest)
			if name == "" {
				return names, false
			}
			names = append(names, name)
		}
	}
	return names, len(names) <= mostIncludes
}

// afterInclude returns what follows the first . or source that stands where a command can.
func afterInclude(line string) (rest string, found bool) {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || isBlank(line[i-1])) {
			break
		}
		if line[i] != '.' && line[i] != 's' {
			continue
		}
		rest, found = strings.CutPrefix(line[i:], "source")
		if !found {
			rest, found = strings.CutPrefix(line[i:], ".")
		}
		if !found || rest == "" || !isBlank(rest[0]) {
			continue
		}
		before := strings.TrimRight(line[:i], " \t")
		afterKeyword := len(before) < i && slices.ContainsFunc([]string{"if", "then", "else", "do"}, func(k string) bool { return strings.HasSuffix(before, k) })
		if before == "" || strings.ContainsAny(before[len(before)-1:], ";&|({!)") || afterKeyword {
			return strings.TrimLeft(rest, blanks), true
		}
	}
	return "", false
}

// endOfPath returns the plain end of the word that text starts with, or "" if the file's name is not plain.
func endOfPath(text string) string {
	depth, end := 0, 0
	for ; end < min(len(text), longestPart) && (depth > 0 || !strings.ContainsAny(text[end:end+1], blanks+";&|)")); end++ {
		depth += strings.Count(text[end:end+1], "(") - strings.Count(text[end:end+1], ")")
	}
	word := strings.ReplaceAll(strings.ReplaceAll(text[:end], `"`, ""), "'", "")
	at := strings.LastIndexAny(word, "$`)}*")
	if at < 0 {
		return word
	}
	_, name, _ := strings.Cut(word[at:], "/")
	return name
}
