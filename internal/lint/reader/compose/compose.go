// Package compose reads the commands of the services in a Compose file.
//
// Compose replaces variables in every value, whatever quotes it holds. It then splits a
// command that is one string into words, and only a health check is given to a shell.
package compose

import (
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/lint/reader/shell"
	"example.com/mq/internal/lint/reader/workflow"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Reader reads compose.yaml and its like, and other YAML that has services and names a client.
var Reader = &reader.Reader{
	Name:         "compose",
	Doc:          "Compose files",
	MatchName:    matchName,
	MatchContent: matchContent,
	Read:         read,
}

func matchName(name reader.Name) bool {
	stem := strings.TrimPrefix(string(name), "podman-")
	return name.HasExtension(".yaml", ".yml") &&
		(strings.Contains(stem, "docker-compose") || strings.HasPrefix(stem, "compose.") || strings.Contains(stem, ".compose."))
}

func matchContent(c *reader.Candidate) bool {
	if !c.Name.HasExtension(".yaml", ".yml") {
		return false
	}
	text := c.Start(textfile.MaxSize)
	return embedded.NamesClient(text) && yamldoc.HasTopKey(text, "services") && (c.MentionsKey("image") || c.MentionsKey("build"))
}

// A project is the state of reading one file.
type project struct {
	host          *embedded.Host
	interpolation embedded.Interpolation
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	if !embedded.NamesClient(file.Text) && !mayHaveConfigs(file.Text) {
		return nil, nil
	}
	// A workflow that runs Compose is often named after it.
	if yamldoc.HasTopKey(file.Text, "jobs") {
		return workflow.Reader.Read(file, options)
	}
	host := embedded.NewHost(file, options, embedded.Format{DoublesDollar: true, IsYAML: true})
	documents, err := host.ParseYAML()
	if err != nil {
		return nil, err
	}
	p := &project{host, embedded.Interpolation{Host: host, By: "Compose", Escape: "$", Variables: &embedded.Scope{}}}
	p.readEnvFile(filepath.Join(filepath.Dir(file.Path), ".env"), p.interpolation.Variables)
	var configs []*model.Document
	for _, document := range documents {
		configs = append(configs, p.readConfigs(document, options)...)
		services := document.Get("services")
		if !services.Exists() {
			services = document // as in the first version of the format
		}
		for _, service := range services.Pairs() {
			p.readService(service)
		}
	}
	return append(host.Documents(), configs...), nil
}

func (p *project) interpolate(text textfile.Excerpt) textfile.Excerpt {
	return p.interpolation.Apply(embedded.WithoutTemplateTags(text))
}

func (p *project) readService(service yamldoc.Node) {
	environment := p.environment(service)
	image := p.imageOf(service)
	entrypoint, entrypointLine := embedded.Entry(service, "entrypoint")
	command, line := embedded.Entry(service, "command")
	if !command.Exists() {
		line = entrypointLine
	}
	p.host.ReadArguments(embedded.Context{Variables: environment, Image: image, Statement: line}, append(p.arguments(entrypoint), p.arguments(command)...))

	for _, hook := range append(service.Get("post_start").Items(), service.Get("pre_stop").Items()...) {
		command, line := embedded.Entry(hook, "command")
		p.host.ReadArguments(embedded.Context{Variables: environment, Image: image, Statement: line}, p.arguments(command))
	}

	test, line := embedded.Entry(service.Get("healthcheck"), "test")
	p.readHealthCheck(embedded.Context{Variables: environment, Image: image, Statement: line, IsHealthCheck: true}, test)
}

func (p *project) imageOf(service yamldoc.Node) shell.Image {
	image := service.Get("image")
	if !image.IsScalar() {
		return ""
	}
	return shell.ImageNamed(p.interpolate(p.host.Scalar(image)).Text)
}

func (p *project) readHealthCheck(context embedded.Context, test yamldoc.Node) {
	if test.IsScalar() {
		p.host.ReadScript(context, p.interpolate(p.host.Scalar(test)))
		return
	}
	words := p.host.Arguments(test, p.interpolate)
	switch {
	case len(words) < 2:
	case words[0].Text == "CMD":
		p.host.ReadArguments(context, words[1:])
	case words[0].Text == "CMD-SHELL":
		// Further items become the shell's own arguments, and are no part of the script.
		p.host.ReadScript(context, words[1])
	}
}

// arguments returns the words of a command that is a list or a string.
func (p *project) arguments(command yamldoc.Node) []textfile.Excerpt {
	if !command.IsScalar() {
		return p.host.Arguments(command, p.interpolate)
	}
	quoting := embedded.Quoting{
		Separators: embedded.Blanks,
		Quotes:     `"'`,
		Stops:      ";&|<>",
		Special:    func(r *embedded.Rewriter, quote byte) bool { return quote != '\'' && embedded.Unescape(r, '\\') },
	}
	return quoting.Split(p.interpolate(p.host.Scalar(command)))
}
