package source_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/source"
	"example.com/mq/internal/text/textfile"
)

func readerFor(name string) *reader.Reader {
	readers := []*reader.Reader{source.Python, source.JavaScript, source.C, source.Java, source.Kotlin, source.CSharp, source.Rust}
	if i := slices.IndexFunc(readers, func(r *reader.Reader) bool { return r.MatchName(reader.NameOf(name)) }); i >= 0 {
		return readers[i]
	}
	return nil
}

// FuzzRead checks that no text makes a reader panic, or give a use a place outside the file.
func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("../../../../cmd/testdata/project/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			if readerFor(file.Name) != nil {
				f.Add(filepath.Ext(file.Name), string(file.Data))
			}
		}
	}
	f.Fuzz(func(t *testing.T, extension, text string) {
		file := &textfile.File{Path: "mqtt" + extension, Text: text}
		r := readerFor(file.Path)
		if r == nil {
			return
		}
		documents, _ := r.Read(file, reader.Options{Flags: flags, Tree: reader.NewTree(nil)})
		for _, document := range documents {
			for _, client := range document.Clients {
				for _, u := range client.Uses {
					if u.Line < 1 || u.Line > len(file.Lines()) || u.Offset > len(u.Source()) {
						t.Errorf("%q is at line %d, offset %d", u.Text, u.Line, u.Offset)
					}
				}
			}
		}
	})
}

// flags stands for those of mq's commands, which the shell reader asks for.
func flags(command string) *pflag.FlagSet {
	set := pflag.NewFlagSet(command, pflag.ContinueOnError)
	set.StringArrayP("topic", "t", nil, "")
	return set
}
