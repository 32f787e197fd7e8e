package quoted_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/quoted"
	"example.com/mq/internal/text/textfile"
)

// FuzzRead checks that every use has a place in the outer file, after the line that comes before the code.
func FuzzRead(f *testing.F) {
	archive, err := txtar.ParseFile("../../../../cmd/testdata/project/quoted.txtar")
	if err != nil {
		f.Fatal(err)
	}
	for block := range strings.SplitSeq(string(archive.Files[0].Data), "```") {
		_, code, _ := strings.Cut(block, "\n")
		f.Add(code)
	}
	const heading = "# Setup\n"
	path := filepath.Join(f.TempDir(), "page.md")
	flags := func(string) *pflag.FlagSet { return nil }
	f.Fuzz(func(t *testing.T, code string) {
		file, err := textfile.From(path, strings.NewReader(heading+code))
		if err != nil {
			t.Skip(err)
		}
		options := reader.Options{Flags: flags, Tree: reader.NewTree(nil)}
		for _, document := range quoted.Read(file.Whole().Slice(len(heading), len(file.Text)), options) {
			uses := slices.Concat(document.Policy, document.YAMLComments)
			for _, client := range document.Clients {
				uses = append(uses, client.Uses...)
			}
			for _, rule := range slices.Concat(document.ACLSections...) {
				uses = append(uses, &rule.Use)
			}
			for _, u := range uses {
				if u.File != file || u.Line < 2 || u.Line > len(file.Lines()) || u.Offset > len(u.Source()) {
					t.Errorf("%q is at line %d, byte %d", u.Text, u.Line, u.Offset)
				}
			}
		}
	})
}
