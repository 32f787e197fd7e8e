package smarthome

import (
	"iter"
	"slices"
	"strings"
)

// This file has the tests of a file's content that need no parser.

// ContainsAny reports whether text holds one of some parts.
func ContainsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

// A KeyLine is a line of YAML that starts with a key, perhaps after the dash of an item.
type KeyLine struct {
	Key string
	// Value is the first word after the key, without quotes.
	Value string
	// IsTop is set when nothing comes before the key.
	IsTop bool
}

// KeyLines yields the lines of a text that seem to start with a key.
func KeyLines(text string) iter.Seq[KeyLine] {
	return func(yield func(KeyLine) bool) {
		for line := range strings.Lines(text) {
			rest := strings.TrimLeft(line, " -")
			key, value, found := strings.Cut(rest, ":")
			if !found || strings.HasPrefix(key, "#") {
				continue
			}
			value, _, _ = strings.Cut(strings.TrimSpace(value), " ")
			if strings.HasPrefix(value, "#") {
				value = ""
			}
			if !yield(KeyLine{strings.Trim(key, `"' `), strings.Trim(value, `"'`), len(rest) == len(line)}) {
				return
			}
		}
	}
}

// IsOtherTool reports whether the line shows the file to be for Kubernetes, Compose, Ansible or
// a CI service. Such a file may quote a whole configuration in one of its strings.
func (l KeyLine) IsOtherTool() bool {
	switch l.Key {
	case "apiVersion", "services", "jobs", "steps", "openapi", "asyncapi":
		return l.IsTop
	}
	return strings.HasPrefix(l.Key, "ansible.") || l.Key == "become" || l.Key == "gather_facts"
}

// IsDomain reports whether a key below mqtt holds Home Assistant's entities.
func IsDomain(key string) bool {
	switch key {
	case "alarm_control_panel", "binary_sensor", "button", "camera", "climate", "cover", "device_tracker", "event", "fan",
		"humidifier", "image", "lawn_mower", "light", "lock", "notify", "number", "scene", "select", "sensor", "siren",
		"switch", "text", "update", "vacuum", "valve", "water_heater":
		return true
	}
	return false
}
