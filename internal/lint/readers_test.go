package lint_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Several readers can match one file, so the order of lint.Readers matters.
func TestWhichReaderGetsAFile(t *testing.T) {
	for _, c := range []struct{ path, text, want string }{
		{"deploy/Filters.TOPICS", "", "list"},
		{"mq.yaml", "asyncapi: 3.0.0", "plan"},
		{"site.mq.yml", "", "plan"},
		{"run", "#!/usr/bin/env bash\n", "shell"},
		{"aclfile", "#!/bin/sh\n", "acl"},
		{"api.json", `{"asyncapi": "3.0.0"}`, "asyncapi"},
		{"vars.yml", "asyncapi: 3.0.0\nartemis_roles: []", "artemis"},
		{"node.yaml", "esphome:\nswitch:\n  - name: a\n    state_topic: b", "esphome"},
		{"part.yaml", "- platform: gpio\n  pin: 4\n  state_topic: b", "esphome"},
		{"part.yaml", "- name: a\n  state_topic: b", "homeassistant"},
		{"configuration.yaml", "esphome:\nsensor:\n  - platform: mqtt\n    state_topic: b", "homeassistant"},
		{"flows.json", `[{"type": "mqtt in", "func": "unique_id state_topic mqtt:topic"}]`, "nodered"},
		{"rabbitmq.yaml", "#!/bin/sh\n", ""},
		{"notes.txt", "asyncapi: 3.0.0", ""},
	} {
		got := ""
		if r := reader.Detect(lint.Readers, reader.NewCandidate(c.path, func(int) string { return c.text })); r != nil {
			got = r.Name
		}
		if got != c.want {
			t.Errorf("%s with %q goes to %q, want %q", c.path, c.text, got, c.want)
		}
	}
}

func TestAReadersPanicCostsOnlyItsFile(t *testing.T) {
	before := lint.Readers
	t.Cleanup(func() { lint.Readers = before })
	lint.Readers = append(slices.Clone(before), &reader.Reader{
		Name:      "broken",
		MatchName: func(name reader.Name) bool { return name == "a.broken" },
		Read:      func(*textfile.File, reader.Options) ([]*model.Document, error) { panic("out of range") },
	})
	folder := t.TempDir()
	for _, name := range []string{"a.broken", "b.topics"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte("home/door\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p := lint.Selection{Paths: []string{folder}}.Read()
	if len(p.Uses) != 1 || len(p.Skipped) != 1 || !strings.HasSuffix(p.Skipped[0].Reason, "a bug in mq: out of range") {
		t.Errorf("%d uses, and skipped %v", len(p.Uses), p.Skipped)
	}
}
