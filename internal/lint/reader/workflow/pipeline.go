package workflow

import (
	"strings"

	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// A pipeline is a file of any system but GitHub's. Its scripts are under a few
// keys at any depth, and have the variables of the mappings that they are in.
type pipeline struct {
	host   *embedded.Host
	system system
}

func (p pipeline) read(root yamldoc.Node) {
	// A job also gets variables from the jobs that it extends, and from the project's settings.
	variables := &embedded.Scope{}
	variables.AllowForUnreadFile()
	p.walk(root, embedded.Context{Variables: variables})
}

func (p pipeline) walk(node yamldoc.Node, context embedded.Context) {
	for _, item := range node.Items() {
		p.walk(item, context)
	}
	if !node.IsMapping() {
		return
	}
	context = p.contextWithin(node, context)
	for key, value := range node.Pairs() {
		if holdsVariables(key.Text()) {
			continue
		}
		if language, isScript := shellOfKey(key.Text(), context.Shell); isScript {
			script := embedded.Context{Shell: language, Image: context.Image, Variables: context.Variables, Statement: key.Place().Line}
			p.host.ReadScript(script, p.lines(value)...)
		}
		p.walk(value, context)
	}
}

func holdsVariables(key string) bool {
	return key == "variables" || key == "env" || key == "environment"
}

// shellOfKey reports whether a key holds a script, and for which shell.
func shellOfKey(key string, runners embedded.Shell) (language embedded.Shell, isScript bool) {
	switch key {
	case "script", "before_script", "after_script", "after-script", "run", "command", "commands",
		"install", "before_install", "after_success", "after_failure", "before_deploy", "after_deploy":
		return runners, true
	case "bash", "pwsh", "powershell":
		return embedded.ShellNamed(key), true
	}
	return embedded.NoShell, false
}

// contextWithin adds what a mapping says of variables, of its image and of its runner.
func (p pipeline) contextWithin(mapping yamldoc.Node, context embedded.Context) embedded.Context {
	if mentionsWindows(mapping.Get("tags")) || mentionsWindows(mapping.Get("pool", "vmImage")) {
		context.Shell = embedded.CmdOrPowerShell
	}
	if image := mapping.Get("image"); image.Exists() {
		context.Image = embedded.ImageOf(image)
	}
	for key, settings := range mapping.Pairs() {
		// GitLab's environment is the target of a deployment.
		if !holdsVariables(key.Text()) || p.system == gitLab && key.Text() != "variables" {
			continue
		}
		context.Variables = context.Variables.Inner()
		p.setVariables(context.Variables, settings)
	}
	return context
}

func (p pipeline) setVariables(variables *embedded.Scope, settings yamldoc.Node) {
	isRaw := map[string]bool{}
	for key, value := range settings.Pairs() {
		isRaw[key.Text()] = value.Get("expand").Text() == "false"
	}
	interpolation := embedded.Interpolation{Host: p.host, By: "GitLab", Escape: "$", Variables: variables}
	for name, value := range p.host.Variables(settings) {
		value = p.substitute(value)
		switch {
		case p.system == gitLab && !isRaw[name]:
			variables.Set(name, interpolation.Apply(value).Text)
		case p.system != gitLab && strings.ContainsAny(value.Text, `$"' `):
			// Some systems have a shell read the value, and others do not.
			variables.Set(name, "")
		default:
			variables.Set(name, value.Text)
		}
	}
}

// lines returns the scalars of a script, which is one of them or a list that may hold further lists.
func (p pipeline) lines(script yamldoc.Node) (lines []textfile.Excerpt) {
	// The items of GitLab's !reference are the keys of a script that is read in its own place.
	if script.Tag() != "" {
		return nil
	}
	if script.IsScalar() {
		return []textfile.Excerpt{p.substitute(p.host.Scalar(script))}
	}
	for _, item := range script.Items() {
		lines = append(lines, p.lines(item)...)
	}
	return lines
}

// substitute does what the system does to a text before a shell gets it.
func (p pipeline) substitute(text textfile.Excerpt) textfile.Excerpt {
	switch p.system {
	case gitLab:
		return embedded.ReplaceTags(text, "$[[", "]]", shell.UnknownForTag)
	case circleCI:
		text = embedded.ReplaceTags(text, "<<parameters.", ">>", shell.UnknownForTag)
		text = embedded.ReplaceTags(text, "<< parameters.", ">>", shell.UnknownForTag)
		return embedded.ReplaceTags(text, "<< pipeline.", ">>", shell.UnknownForTag)
	case azure:
		return withoutMacros(embedded.ReplaceTags(text, "${{", "}}", shell.UnknownForTag))
	case drone:
		return embedded.ReplaceAll(text, "$$", "$")
	}
	return text
}

// withoutMacros puts an unknown in place of each $(name) of Azure's, which it replaces even in single quotes.
func withoutMacros(text textfile.Excerpt) textfile.Excerpt {
	r := embedded.NewRewriter(text)
	for r.KeepUntil("$") {
		reference, isOpened := strings.CutPrefix(r.Rest(), "$(")
		end := strings.IndexAny(reference, " \t\n$)")
		if isOpened && end > 0 && reference[end] == ')' {
			r.Replace(len("$()")+end, shell.UnknownForTag(reference[:end]))
		} else {
			r.Keep(1)
		}
	}
	return r.Take()
}
