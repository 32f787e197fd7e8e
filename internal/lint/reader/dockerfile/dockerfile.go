// Package dockerfile reads the commands in a Dockerfile.
//
// Docker replaces variables in ENV, ARG and COPY, but leaves a command to the
// shell. A command in the exec form, which is a JSON array, sees no shell.
package dockerfile

import (
	"encoding/json"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
)

// Reader reads Dockerfile and Containerfile, also with a word before or after the name.
var Reader = &reader.Reader{
	Name:      "dockerfile",
	Doc:       "Dockerfiles",
	MatchName: matchName,
	Read:      read,
}

func matchName(name reader.Name) bool {
	for _, stem := range []string{"dockerfile", "containerfile"} {
		rest, isFirst := strings.CutPrefix(string(name), stem)
		if isFirst && (rest == "" || strings.ContainsAny(rest[:1], ".-_")) || name.HasExtension("."+stem) {
			return !name.HasExtension(".dockerignore", ".yaml", ".yml", ".json")
		}
	}
	return false
}

// A stage is what the instructions from one FROM on have set.
type stage struct {
	shell embedded.Shell
	image shell.Image
	// environment has the variables of ENV, and whileBuilding those of ARG too.
	environment, whileBuilding *embedded.Scope
	// These are read when the stage ends, since they get the last value of each variable.
	entrypoint, command, healthCheck *instruction
	hasOwnCommand                    bool
}

// A build is the state of reading one file.
type build struct {
	host   *embedded.Host
	escape byte
	stage
	globalArguments *embedded.Scope // those before the first FROM
	name            string          // of the current stage
	finished        map[string]stage
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	if !embedded.NamesClient(file.Text) {
		return nil, nil
	}
	b := &build{host: embedded.NewHost(file, options, embedded.Format{}), escape: escapeOf(file), finished: map[string]stage{}}
	b.globalArguments = &embedded.Scope{}
	b.stage = stage{environment: &embedded.Scope{}, whileBuilding: b.globalArguments}
	for _, in := range parse(file, b.escape) {
		b.apply(in)
	}
	b.endStage()
	return b.host.Documents(), nil
}

func (b *build) apply(in *instruction) {
	switch in.keyword {
	case "FROM":
		b.endStage()
		b.startStage(strings.Fields(strings.ToLower(in.arguments.Text)))
	case "ARG":
		b.setArguments(in.arguments)
	case "ENV":
		b.setEnvironment(in.arguments)
	case "SHELL":
		b.setShell(in.arguments)
	case "RUN":
		b.run(in)
	case "COPY", "ADD":
		b.readCopiedScripts(in)
	case "CMD":
		b.command, b.hasOwnCommand = in, true
	case "ENTRYPOINT":
		b.entrypoint = in
		if !b.hasOwnCommand {
			b.command = nil
		}
	case "HEALTHCHECK":
		_, in.arguments = embedded.CutWord(in.arguments)
		b.healthCheck = in
	}
}

func (b *build) setShell(arguments textfile.Excerpt) {
	words, _ := execForm(arguments)
	if len(words) == 0 {
		return
	}
	b.shell = embedded.ShellAmong(embedded.Join(words, " ").Text)
	// It is then a program that starts a shell, such as conda run.
	if b.shell == embedded.NoShell {
		b.shell = embedded.POSIX
	}
}

// startStage takes the words of "FROM image AS name".
func (b *build) startStage(words []string) {
	b.stage, b.name = stage{}, ""
	if len(words) == 3 {
		b.name = words[2]
	}
	if b.escape == '`' {
		b.shell = embedded.CmdOrPowerShell
	}
	if len(words) > 0 {
		b.image = shell.ImageNamed(words[0])
		if base, isStage := b.finished[words[0]]; isStage {
			b.stage = base
		}
	}
	b.environment, b.whileBuilding = b.environment.Inner(), b.whileBuilding.Inner()
	// What the base stage runs has been read, but its entry point may get other arguments here.
	b.command, b.healthCheck, b.hasOwnCommand = nil, nil, false
}

func (b *build) endStage() {
	b.finished[b.name] = b.stage
	if b.healthCheck != nil {
		b.readCommand(b.healthCheck, b.environment)
	}
	if b.entrypoint == nil {
		if b.command != nil {
			b.readCommand(b.command, b.environment)
		}
		return
	}
	if !b.host.Spend(len(b.entrypoint.arguments.Text)) {
		return
	}
	entrypoint, isExecForm := execForm(b.entrypoint.arguments)
	if !isExecForm || b.command == nil {
		b.readCommand(b.entrypoint, b.environment)
		return
	}
	command, isExecForm := execForm(b.command.arguments)
	if !isExecForm {
		b.readCommand(b.entrypoint, b.environment)
		b.readCommand(b.command, b.environment)
		return
	}
	b.host.ReadArguments(b.context(b.command, b.environment), append(entrypoint, command...))
}

func (b *build) context(in *instruction, variables *embedded.Scope) embedded.Context {
	return embedded.Context{Shell: b.shell, Image: b.image, Variables: variables, Statement: in.line, IsHealthCheck: in == b.healthCheck}
}

func (b *build) readCommand(in *instruction, variables *embedded.Scope) {
	if words, isExecForm := execForm(in.arguments); isExecForm {
		b.host.ReadArguments(b.context(in, variables), words)
	} else {
		b.host.ReadScript(b.context(in, variables), in.arguments)
	}
}

func (b *build) run(in *instruction) {
	if len(in.documents) == 0 {
		b.readCommand(in, b.whileBuilding)
		return
	}
	context := b.context(in, b.whileBuilding)
	first := in.documents[0]
	if in.arguments.Text == first.operator {
		if language, hasShebang := embedded.ShellOfShebang(first.body.Text); hasShebang {
			context.Shell = language
		}
		b.host.ReadScript(context, first.body)
		return
	}
	pieces := []textfile.Excerpt{in.arguments}
	for _, document := range in.documents {
		pieces = append(pieces, document.body, embedded.Literal(document.name, document.body.PlaceOf(0)))
	}
	b.host.ReadScript(context, pieces...)
}

// readCopiedScripts reads the here-documents of a COPY that are shell scripts.
func (b *build) readCopiedScripts(in *instruction) {
	for _, document := range in.documents {
		language, hasShebang := embedded.ShellOfShebang(document.body.Text)
		if !hasShebang && strings.HasSuffix(in.arguments.Text, ".sh") {
			language = embedded.POSIX
		}
		if language != embedded.POSIX {
			continue
		}
		script := document.body
		if !document.isQuoted {
			script = b.expandDocument(script)
		}
		b.host.ReadScript(embedded.Context{Variables: b.environment, Statement: in.line}, script)
	}
}

// execForm returns the strings of a JSON array. Docker gives anything else to the shell.
func execForm(arguments textfile.Excerpt) (words []textfile.Excerpt, isExecForm bool) {
	var values []string
	if !strings.HasPrefix(arguments.Text, "[") || json.Unmarshal([]byte(arguments.Text), &values) != nil {
		return nil, false
	}
	unescape := func(r *embedded.Rewriter, _ byte) bool { return embedded.UnescapeC(r) || embedded.Unescape(r, '\\') }
	return embedded.Quoting{Separators: embedded.Blanks + "[],", Quotes: `"`, Special: unescape}.Split(arguments), true
}
