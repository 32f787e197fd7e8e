package awspolicy_test

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/awspolicy"
	"example.com/mq/internal/text/textfile"
)

// FuzzRead checks that no text makes the reader panic, or give a use a place outside the file.
func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("../../../../cmd/testdata/project/aws*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if reader.NameOf(file.Name).HasExtension(".tf", ".yaml", ".yml", ".json", ".tftpl") {
				f.Add(filepath.Ext(file.Name), string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, extension, text string) {
		file := &textfile.File{Path: "file" + extension, Text: text}
		documents, _ := awspolicy.Reader.Read(file, reader.Options{Tree: reader.NewTree(nil)})
		for _, document := range documents {
			uses := document.Policy
			for _, client := range document.Clients {
				uses = append(uses, client.Uses...)
			}
			for _, u := range uses {
				if u.Line < 1 || u.Line > len(file.Lines()) || u.Offset > len(u.Source()) {
					t.Errorf("%q is at line %d, offset %d", u.Text, u.Line, u.Offset)
				}
			}
		}
	})
}
