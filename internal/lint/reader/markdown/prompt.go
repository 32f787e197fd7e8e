package markdown

import (
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
)

// A prompt is what a terminal shows before a command.
type prompt struct {
	size  int // zero if the line has none
	shell embedded.Shell
}

// longestPrompt bounds the text that the patterns are tried on.
const longestPrompt = 160

var (
	// posixPrompt matches "$ ", "pi@host:~ $ ", "[root@host etc]# ", "/ # ", "(venv) % " and their like.
	posixPrompt = lazy.Regexp{Pattern: `^\s*(\([\w.-]+\) )?(` +
		`[$%❯➜] +|\[[^\]]*@[^\]]*\][$#] *|[\w.-]+@[\w.-]+([: ][^\s$#%]*)? ?[$#%] +|[\w.-]+@[\w.-]+:[^\s$#]*[$#]|[~/][^\s$#]* ?[$#] +|[\w.:~/-]+\$ +)`}
	windowsPrompt = lazy.Regexp{Pattern: `^\s*(PS ?> *|(PS )?[A-Za-z]:\\[^>"]*> *)`}
)

func (b *block) promptOf(line string) prompt {
	start := line[:min(len(line), longestPrompt)]
	if !strings.ContainsAny(start, "$#%>❯➜") {
		return prompt{}
	}
	if found := posixPrompt.Get().FindString(start); found != "" {
		return prompt{len(found), embedded.POSIX}
	}
	// After a path to the client itself, a > is a redirection.
	if found := windowsPrompt.Get().FindString(start); found != "" && !strings.Contains(found, " -") {
		if strings.HasPrefix(strings.TrimSpace(found), "PS") {
			return prompt{len(found), embedded.PowerShell}
		}
		return prompt{len(found), embedded.CmdOrPowerShell}
	}
	// These are prompts only before a call.
	rest := strings.TrimLeft(line[1:], " ")
	switch {
	case line[0] == '#' && b.isSession && (startsWithCall(rest) || startsWithRunner(rest)):
		return prompt{len(line) - len(rest), embedded.POSIX}
	case !startsWithCall(rest):
	case line[0] == '$' && strings.HasPrefix(rest, "mosquitto_") && b.language != script:
		return prompt{len(line) - len(rest), embedded.POSIX}
	case line[0] == '>':
		return prompt{len(line) - len(rest), embedded.CmdOrPowerShell}
	}
	return prompt{}
}

// startsWithCall reports whether a line starts with the name of a client and then an argument.
func startsWithCall(line string) bool {
	program, rest, _ := strings.Cut(strings.TrimLeft(line, " \t"), " ")
	rest = strings.TrimLeft(rest, " ")
	switch strings.TrimSuffix(program[strings.LastIndexAny(program, `/\`)+1:], ".exe") {
	case "mosquitto_sub", "mosquitto_pub", "mosquitto_rr":
		return strings.HasPrefix(rest, "-") || strings.HasPrefix(rest, `\`)
	case "mq", "mqtt", "mqttx":
		command, _, _ := strings.Cut(rest, " ")
		return embedded.IsClientCommand(command)
	case "tedge":
		return strings.HasPrefix(rest, "mqtt pub") || strings.HasPrefix(rest, "mqtt sub")
	case "aws":
		return strings.HasPrefix(rest, shell.AWSPublish)
	}
	return false
}

// isForWindows reports whether a line names its program as Windows does, or is continued as it is there.
func isForWindows(line string) bool {
	at := embedded.IndexClient(line)
	if at < 0 {
		return false
	}
	name := embedded.NameAt(line[at:])
	return strings.HasPrefix(line[at+len(name):], ".exe") || strings.HasSuffix(line[:at], `\`) ||
		strings.HasSuffix(line, " ^") || strings.HasSuffix(line, " `")
}

// withoutRemark cuts off the words that follow a call after an arrow, or after a gap as in a table.
func withoutRemark(command textfile.Excerpt) textfile.Excerpt {
	if !startsWithCall(command.Text) {
		return command
	}
	s := scanner{stops: " "}
	previous := ""
	for at := 0; at < len(command.Text); {
		word := command.Text[at : at+s.scan(command.Text[at:])]
		rest := strings.TrimLeft(command.Text[at+len(word):], " ")
		next := len(command.Text) - len(rest)
		isGap := next-at-len(word) > 1 && !strings.HasPrefix(word, "-") && !strings.HasSuffix(word, "\n")
		if previous != "" && (isGap && embedded.NameAt(rest) != "" || startsWithArrow(rest)) {
			return command.Slice(0, at+len(word))
		}
		previous, at = word, next
	}
	return command
}

func startsWithArrow(text string) bool {
	for _, arrow := range []string{"<- ", "<-- ", "-> ", "--> ", "=> ", "←", "→", "// "} {
		if strings.HasPrefix(text, arrow) {
			return true
		}
	}
	return false
}
