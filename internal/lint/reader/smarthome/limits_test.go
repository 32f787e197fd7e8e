package smarthome_test

import (
	"strings"
	"testing"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/esphome"
	"example.com/mq/internal/lint/reader/homeassistant"
	"example.com/mq/internal/lint/reader/nodered"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/textfile"
)

// A long value that is copied into each of many topics would take memory with the square of a file's size.
func TestLongVariableIsUnknown(t *testing.T) {
	for r, text := range map[*reader.Reader]string{
		homeassistant.Reader: `{platform: mqtt, "~": LONG, state_topic: ~/state}`,
		esphome.Reader:       `{substitutions: {name: LONG}, mqtt: {log_topic: log/$name}}`,
		nodered.Reader: `[{"id": "t", "type": "tab", "env": [{"name": "T", "type": "str", "value": "LONG"}]},
			{"id": "n", "z": "t", "type": "mqtt in", "topic": "${T}"}]`,
	} {
		file := &textfile.File{Path: "a.yaml", Text: strings.Replace(text, "LONG", strings.Repeat("x", smarthome.LongestTopic+1), 1)}
		documents, err := r.Read(file, reader.Options{Tree: reader.NewTree(nil)})
		if uses := usesOf(documents); err != nil || len(uses) != 1 || !model.HasUnknown(uses[0].Text) {
			t.Errorf("%s: want one use with an unknown part, got %d uses and the error %v", r.Name, len(uses), err)
		}
	}
}

func TestAliasesOfLongStringAreRefused(t *testing.T) {
	text := "base: &long " + strings.Repeat("x", 100_000) + "\nsensor:\n" + strings.Repeat("  - state_topic: *long\n", 1000)
	_, err := homeassistant.Reader.Read(&textfile.File{Path: "a.yaml", Text: text}, reader.Options{Tree: reader.NewTree(nil)})
	if err == nil || !strings.Contains(err.Error(), "aliases expand past the limit") {
		t.Errorf("got the error %v", err)
	}
}
