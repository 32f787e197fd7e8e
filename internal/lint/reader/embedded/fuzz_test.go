package embedded_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/compose"
	"example.com/mq/internal/lint/reader/dockerfile"
	"example.com/mq/internal/lint/reader/kubernetes"
	"example.com/mq/internal/lint/reader/makefile"
	"example.com/mq/internal/lint/reader/markdown"
	"example.com/mq/internal/lint/reader/systemd"
	"example.com/mq/internal/lint/reader/workflow"
	"example.com/mq/internal/text/textfile"
)

// FuzzHosts gives any text to the reader of each host. Every use must have a place in the file.
func FuzzHosts(f *testing.F) {
	hosts := []*reader.Reader{
		compose.Reader, dockerfile.Reader, kubernetes.Reader, makefile.Reader, markdown.Reader, systemd.Reader, workflow.Reader,
	}
	for i, host := range hosts {
		archive, err := txtar.ParseFile("../../../../cmd/testdata/project/" + host.Name + ".txtar")
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if !strings.HasPrefix(file.Name, "want/") {
				f.Add(uint8(i), string(file.Data))
			}
		}
	}
	// A Dockerfile's here-document is any script.
	f.Add(uint8(1), "RUN <<END\ndeclare -A t=([a]=b/c)\nt[d]=$(e || echo f)\nfor k in ${!t[@]}; do mosquitto_pub -t ${t[$k]}; done\nEND\n")
	flags := func(string) *pflag.FlagSet {
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.StringArrayP("topic", "t", nil, "")
		return set
	}
	path := filepath.Join(f.TempDir(), "file")
	f.Fuzz(func(t *testing.T, host uint8, text string) {
		file := &textfile.File{Path: path, Text: text}
		documents, _ := hosts[int(host)%len(hosts)].Read(file, reader.Options{Flags: flags, Tree: reader.NewTree(nil)})
		for _, subject := range subjectsOf(documents) {
			if subject.File == nil || subject.Line < 1 || subject.Line > len(subject.File.Lines()) || subject.Offset > len(subject.Source()) {
				t.Errorf("%q is at line %d, byte %d", subject.Text, subject.Line, subject.Offset)
			}
		}
	})
}

func subjectsOf(documents []*model.Document) (subjects []model.Subject) {
	for _, document := range documents {
		for _, client := range document.Clients {
			for _, use := range client.Uses {
				subjects = append(subjects, use.Subject)
			}
		}
		for _, e := range document.Expansions {
			subjects = append(subjects, e.Subject)
		}
		for _, use := range document.YAMLComments {
			subjects = append(subjects, use.Subject)
		}
	}
	return subjects
}
