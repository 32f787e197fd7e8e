package smarthome_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/asyncapi"
	"example.com/mq/internal/lint/reader/esphome"
	"example.com/mq/internal/lint/reader/homeassistant"
	"example.com/mq/internal/lint/reader/nodered"
	"example.com/mq/internal/lint/reader/openhab"
	"example.com/mq/internal/text/textfile"
)

func FuzzHomeAssistant(f *testing.F) { fuzzReader(f, homeassistant.Reader, "a.yaml") }

func FuzzESPHome(f *testing.F) { fuzzReader(f, esphome.Reader, "a.yaml") }

func FuzzOpenHAB(f *testing.F) { fuzzReader(f, openhab.Reader, "a.rules", "a.yaml", "mqtt.cfg") }

func FuzzNodeRED(f *testing.F) { fuzzReader(f, nodered.Reader, "a.json") }

func FuzzAsyncAPI(f *testing.F) { fuzzReader(f, asyncapi.Reader, "a.yaml", "a.json") }

// fuzzReader gives a reader any text under each of some names. Every use must have a place in the file.
func fuzzReader(f *testing.F, r *reader.Reader, names ...string) {
	f.Helper()
	addFixtures(f, r.Name)
	flags := func(string) *pflag.FlagSet {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.StringArrayP("topic", "t", nil, "")
		return set
	}
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "..") {
			t.Skip("an included file could be outside the folder")
		}
		for _, name := range names {
			file, err := textfile.From(filepath.Join(folder, name), strings.NewReader(text))
			if err != nil {
				t.Skip(err)
			}
			r.MatchContent(reader.NewCandidate(file.Path, func(int) string { return file.Text }))
			documents, _ := r.Read(file, reader.Options{Flags: flags, Tree: reader.NewTree(nil)})
			for _, u := range usesOf(documents) {
				if u.File != file || u.Line < 1 || u.Line > len(file.Lines()) || u.Offset > len(u.Source()) {
					t.Errorf("%s: %q is at line %d, byte %d", name, u.Text, u.Line, u.Offset)
				}
			}
		}
	})
}

func addFixtures(f *testing.F, prefix string) {
	f.Helper()
	paths, _ := filepath.Glob("../../../../cmd/testdata/project/" + prefix + "*.txtar")
	if len(paths) == 0 {
		f.Fatalf("no fixture starts with %s", prefix)
	}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if !strings.HasPrefix(file.Name, "want/") {
				f.Add(string(file.Data))
			}
		}
	}
}

func usesOf(documents []*model.Document) (uses []*model.Use) {
	for _, document := range documents {
		for _, client := range document.Clients {
			uses = append(uses, client.Uses...)
		}
		uses = append(uses, document.YAMLComments...)
	}
	return uses
}
