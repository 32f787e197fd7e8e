// Package kubernetes reads the commands, probes and hooks of the containers in Kubernetes manifests.
//
// Kubernetes replaces only $(NAME) and $$, and runs no shell, so $SYS is safe as it stands.
package kubernetes

import (
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Reader reads YAML and JSON that has containers and names a client, or has a ConfigMap with topics.
var Reader = &reader.Reader{
	Name: "kubernetes",
	Doc:  "Kubernetes manifests",
	MatchContent: func(c *reader.Candidate) bool {
		return hasConfiguration(c) || c.Name.IsYAML() && embedded.NamesClient(c.Start(textfile.MaxSize)) &&
			(c.MentionsKey("containers") || c.MentionsKey("initContainers") || c.MentionsKey("Probe"))
	},
	Read: read,
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	host := embedded.NewHost(file, options, embedded.Format{IsYAML: true})
	documents, err := host.ParseYAML()
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		findContainers(host, document)
	}
	return append(host.Documents(), readConfigMaps(file, documents, options)...), nil
}

// findContainers looks at every depth, since each kind of workload, and each chart's values, has them somewhere else.
func findContainers(host *embedded.Host, node yamldoc.Node) {
	for _, item := range node.Items() {
		findContainers(host, item)
	}
	isContainer := false
	for key, value := range node.Pairs() {
		switch key.Text() {
		case "command", "args", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle":
			isContainer = true
		default:
			findContainers(host, value)
		}
	}
	if isContainer {
		readContainer(host, node)
	}
}

func readContainer(host *embedded.Host, container yamldoc.Node) {
	variables := &embedded.Scope{}
	if container.Get("envFrom").Exists() {
		variables.AllowForUnreadFile()
	}
	expand := func(text textfile.Excerpt) textfile.Excerpt {
		return expandReferences(host, embedded.WithoutTemplateTags(text), variables)
	}
	for name, value := range host.Variables(container.Get("env")) {
		variables.Set(name, expand(value).Text)
	}

	image := embedded.ImageOf(container.Get("image"))
	command, commandLine := embedded.Entry(container, "command")
	args, line := embedded.Entry(container, "args")
	if !args.Exists() {
		line = commandLine
	}
	arguments := append(host.Arguments(command, expand), host.Arguments(args, expand)...)
	host.ReadArguments(embedded.Context{Variables: variables, Image: image, Statement: line}, arguments)

	for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
		command, line := embedded.Entry(container.Get(probe, "exec"), "command")
		host.ReadArguments(embedded.Context{Variables: variables, Image: image, Statement: line, IsHealthCheck: true}, host.Arguments(command, expand))
	}
	for _, hook := range container.Get("lifecycle").Pairs() {
		command, line := embedded.Entry(hook.Get("exec"), "command")
		host.ReadArguments(embedded.Context{Variables: variables, Image: image, Statement: line}, host.Arguments(command, embedded.WithoutTemplateTags))
	}
}

// expandReferences replaces $(NAME) and $$. Kubernetes leaves any other $(...) for the shell.
func expandReferences(host *embedded.Host, text textfile.Excerpt, variables *embedded.Scope) textfile.Excerpt {
	r := embedded.NewRewriter(text)
	for r.KeepUntil("$") {
		reference, isOpened := strings.CutPrefix(r.Rest(), "$(")
		name := embedded.NameAt(reference)
		value, isSet := variables.Lookup(name)
		size := len("$()") + len(name)
		switch {
		case strings.HasPrefix(r.Rest(), "$$"):
			r.Replace(2, "$")
		case !isOpened || name == "" || !strings.HasPrefix(reference[len(name):], ")"):
			r.Keep(1)
		case isSet && host.Spend(len(value)):
			r.Replace(size, value)
		case name == "hostname":
			r.Replace(size, embedded.Unknown("HOSTNAME"))
		default:
			r.Replace(size, embedded.Unknown(name))
		}
	}
	return r.Take()
}
