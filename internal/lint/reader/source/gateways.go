package source

import (
	"strings"

	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/project"
)

// A gateway is a method of an interface that Spring Integration implements by publishing.
type gateway struct {
	name       string
	parameters int
}

// gateways has the position of each gateway's parameter with @Header(MqttHeaders.TOPIC).
type gateways map[gateway]int

func gatewaysOf(p *project.Project) gateways {
	all := gateways{}
	for _, source := range p.Sources {
		if outline.LanguageOf(source.Path) != outline.Java && outline.LanguageOf(source.Path) != outline.Kotlin ||
			!strings.Contains(source.Text, "@MessagingGateway") {
			continue
		}
		if f, err := source.Outline(); err == nil {
			all.addThoseIn(f)
		}
	}
	return all
}

func (all gateways) addThoseIn(f *outline.File) {
	for _, c := range f.Calls {
		open := f.Parent(c.At)
		if c.Name != "Header" || f.Text(open) != "(" || outline.Pick(c.Arguments(), 0, "name", "value").Last() != "TOPIC" {
			continue
		}
		parameters := f.Inside(open).Split(",")
		for i, parameter := range parameters {
			if parameter.Contains(c.At) {
				all[gateway{f.Text(open - 1), len(parameters)}] = i
			}
		}
	}
}

func (all gateways) mayBeCalledIn(text string) bool {
	for g := range all {
		if strings.Contains(text, "."+g.name+"(") {
			return true
		}
	}
	return false
}

func (all gateways) signatureOf(c *outline.Call) (signature, bool) {
	receiver := strings.ToLower(c.Receiver.LastWord())
	if len(all) == 0 || !isMQTTName(c.Name) && !isMQTTName(receiver) && !hasAny(receiver, "gateway", "sender", "producer", "publisher") {
		return signature{}, false
	}
	position, found := all[gateway{c.Name, len(c.Arguments())}]
	return publishes(byName, position), found
}
