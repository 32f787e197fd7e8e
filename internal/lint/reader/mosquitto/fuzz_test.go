package mosquitto_test

import (
	"strings"
	"testing"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/aclfile"
	"example.com/mq/internal/lint/reader/linefile"
	"example.com/mq/internal/lint/reader/mosquitto"
	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
)

// FuzzTemplates takes a text for both of mosquitto's files. Masking must move no line, and every finding must be in the file.
func FuzzTemplates(f *testing.F) {
	f.Add("connection {{ a }}\n{% if b %}\ntopic ${C}/# in 0 __DEF__ $GHI\ntopic a{# x\ny #}b\n<% end %>")
	f.Add("# a\ntopic a\n\nTopic\tread {{ x }}\n\ntopic %u\nuser *\npattern write a%c/+\n")
	like, _ := dialect.Named("mosquitto")
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "..") {
			t.Skip("an included file could be outside the folder")
		}
		file := &textfile.File{Path: folder + "/file", Text: text}
		masked := linefile.Mask(file).Masked
		if len(masked.Text) != len(text) || len(masked.Lines()) != len(file.Lines()) {
			t.Fatalf("masking gives %q", masked.Text)
		}
		for _, r := range []*reader.Reader{mosquitto.Reader, aclfile.Reader} {
			r.MatchContent(reader.NewCandidate(file.Path, func(int) string { return text }))
			documents, _ := r.Read(file, reader.Options{Tree: reader.NewTree(nil)})
			for _, document := range documents {
				findings, _ := rules.Check(document, like)
				for _, finding := range findings {
					if finding.File != file || finding.Line > len(file.Lines()) {
						t.Errorf("%q is at line %d of another text", finding.Message, finding.Line)
					}
				}
			}
		}
	})
}
