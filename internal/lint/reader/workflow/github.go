package workflow

import (
	"cmp"
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// actions is the state of reading one workflow or composite action of GitHub's.
type actions struct {
	host *embedded.Host
	// exported are the variables that some step writes to $GITHUB_ENV, and so changes for the later ones.
	exported map[string]bool
}

func readActions(host *embedded.Host, root yamldoc.Node) {
	a := actions{host, exportedNames(host.File.Text)}
	variables := &embedded.Scope{}
	for name := range a.exported {
		variables.Set(name, "")
	}
	variables = a.withEnv(variables, root)
	defaultShell := root.Get("defaults", "run", "shell").Text()

	a.readSteps(root.Get("runs", "steps"), variables, "bash", "")
	for _, job := range root.Get("jobs").Pairs() {
		runnerShell := "bash"
		if mentionsWindows(job.Get("runs-on")) {
			runnerShell = "pwsh"
		}
		jobVariables := a.withEnv(a.withEnv(variables, job.Get("container")), job)
		jobShell := cmp.Or(job.Get("defaults", "run", "shell").Text(), defaultShell, runnerShell)
		a.readSteps(job.Get("steps"), jobVariables, jobShell, embedded.ImageOf(job.Get("container")))
		for _, service := range job.Get("services").Pairs() {
			a.readHealthCheck(service, jobVariables)
		}
	}
}

func exportedNames(text string) map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(text) {
		if !strings.Contains(line, "GITHUB_ENV") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			name, _, isAssignment := strings.Cut(strings.TrimLeft(word, `"'`), "=")
			if isAssignment {
				names[name] = true
			}
		}
	}
	return names
}

// withEnv returns a scope with the env of a workflow, a job, a container or a step.
func (a actions) withEnv(outer *embedded.Scope, owner yamldoc.Node) *embedded.Scope {
	variables := outer.Inner()
	for name, value := range a.host.Variables(owner.Get("env")) {
		if !a.exported[name] {
			variables.Set(name, a.evaluate(value, outer).Text)
		}
	}
	return variables
}

// evaluate replaces each ${{ expression }}. Only env.NAME can be known.
func (a actions) evaluate(text textfile.Excerpt, variables *embedded.Scope) textfile.Excerpt {
	return embedded.ReplaceTags(text, "${{", "}}", func(expression string) string {
		name, isVariable := strings.CutPrefix(expression, "env.")
		if value, isSet := variables.Lookup(name); isVariable && isSet && a.host.Spend(len(value)) {
			return value
		}
		return shell.UnknownForTag(expression)
	})
}

func (a actions) readSteps(steps yamldoc.Node, outer *embedded.Scope, defaultShell string, image shell.Image) {
	for _, step := range steps.Items() {
		a.readContainerStep(step, outer)
		run, line := embedded.Entry(step, "run")
		if !run.IsScalar() {
			continue
		}
		variables := a.withEnv(outer, step)
		context := embedded.Context{Shell: shellOf(cmp.Or(step.Get("shell").Text(), defaultShell)), Image: image, Variables: variables, Statement: line}
		a.host.ReadScript(context, a.evaluate(a.host.Scalar(run), variables))
	}
}

// readContainerStep reads the args of a step that uses a client's image.
func (a actions) readContainerStep(step yamldoc.Node, outer *embedded.Scope) {
	reference, isContainer := strings.CutPrefix(step.Get("uses").Text(), "docker://")
	image := shell.ImageNamed(reference)
	args, line := embedded.Entry(step.Get("with"), "args")
	if !isContainer || image == "" || !args.IsScalar() {
		return
	}
	words := splitAsRunner(a.evaluate(a.host.Scalar(args), a.withEnv(outer, step)))
	a.host.ReadArguments(embedded.Context{Image: image, Statement: line}, words)
}

// shellOf reads the value of the key shell, such as "bash -e {0}".
func shellOf(setting string) embedded.Shell {
	if strings.Contains(setting, "${{") {
		return embedded.POSIXOrCmd
	}
	if strings.HasPrefix(setting, "msys2") || strings.HasPrefix(setting, "wsl-bash") {
		return embedded.POSIX
	}
	return embedded.ShellAmong(setting)
}

// readHealthCheck reads the --health-cmd among a service's options. Docker gives that to a shell.
func (a actions) readHealthCheck(service yamldoc.Node, outer *embedded.Scope) {
	options, line := embedded.Entry(service, "options")
	if !options.IsScalar() {
		return
	}
	const flag = "--health-cmd"
	context := embedded.Context{Variables: a.withEnv(nil, service), Statement: line, IsHealthCheck: true}
	words := splitAsRunner(a.evaluate(a.host.Scalar(options), outer))
	for i, word := range words {
		switch {
		case word.Text == flag && i+1 < len(words):
			a.host.ReadScript(context, words[i+1])
		case strings.HasPrefix(word.Text, flag+"="):
			a.host.ReadScript(context, embedded.From(word, len(flag)+1))
		}
	}
}

// splitAsRunner splits by the rules of .NET, which knows only double quotes.
func splitAsRunner(text textfile.Excerpt) []textfile.Excerpt {
	quoting := embedded.Quoting{
		Separators: embedded.Blanks,
		Quotes:     `"`,
		Special: func(r *embedded.Rewriter, _ byte) bool {
			return strings.HasPrefix(r.Rest(), `\"`) && embedded.Unescape(r, '\\')
		},
	}
	return quoting.Split(text)
}
