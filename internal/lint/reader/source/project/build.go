package project

import (
	"regexp"

	"example.com/mq/internal/lint/reader/source/layout"
	"example.com/mq/internal/lint/reader/source/outline"
	"example.com/mq/internal/lint/reader/source/settings"
)

// This file reads the values that reach a program from its build or its framework's settings.

// A setting is a value and the file that gives it.
type setting struct{ path, value string }

// Configured returns what the nearest Kconfig, sdkconfig or platformio.ini gives a macro, or what the
// nearest of Spring's application files gives a property. It fails if equally near ones disagree.
func (p *Project) Configured(from *outline.File, name string) (value string, found bool) {
	type configured struct{}
	all := Once(p, configured{}, p.readSettings)[settings.Key(name)]
	best := -1
	for _, s := range all[:min(len(all), 4*mostCandidates)] {
		switch score := layout.Closeness(s.path, from.Path) / 2; {
		case score > best:
			value, found, best = s.value, true, score
		case score == best && s.value != value:
			found = false
		}
	}
	return value, found
}

// Setting returns what the files of settings near a file give the topic that is read by some keys.
func (p *Project) Setting(from *outline.File, keys []string) settings.Value {
	return settings.Topic(p.tree, from.Path, keys)
}

func (p *Project) readSettings() map[string][]setting {
	all := map[string][]setting{}
	read := func(names []string, parse func(text string, add func(name, value string))) {
		for _, name := range names {
			for _, path := range p.tree.Named(name) {
				file, err := p.tree.Open(path)
				if err != nil || p.isTest(path) {
					continue
				}
				parse(file.Text, func(name, value string) {
					all[settings.Key(name)] = append(all[settings.Key(name)], setting{path, value})
				})
			}
		}
	}
	pairs := func(pattern, prefix string) func(string, func(name, value string)) {
		return func(text string, add func(name, value string)) {
			type expression string
			for _, match := range Once(p, expression(pattern), func() *regexp.Regexp { return regexp.MustCompile(pattern) }).FindAllStringSubmatch(text, -1) {
				add(prefix+match[1], match[2])
			}
		}
	}
	read([]string{"Kconfig", "Kconfig.projbuild"}, pairs(`(?m)^\s*config\s+(\w+)\s+string.*\n(?:\s*(?:prompt|depends)\b.*\n)*\s*default\s+"([^"\n]*)"\s*$`, "CONFIG_"))
	read([]string{"platformio.ini"}, pairs(`(?m)^[^;#\n]*?-D\s*(\w+)='?\\?"+\\?"?([^"\\\n$]*)\\?"`, ""))
	read([]string{"application.properties"}, pairs(`(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*([^\\\n]*?)[ \t]*$`, ""))
	read([]string{"application.yml", "application.yaml"}, func(text string, add func(name, value string)) {
		settings.ParseYAML(text, func(name string, v settings.Value) {
			if !v.IsList {
				add(name, v.Texts[0])
			}
		})
	})
	return all
}
