package markdown

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark/v2/ast"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/embedded"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/pkg/match"
)

// A page may show a mistake on purpose, and a command in a sentence may run on into its words.
// The topics of such a command are listed if they are right, and are unresolved if they are not.

// doubt marks the lines of a command.
func (p page) doubt(command textfile.Excerpt) {
	for line := command.PlaceOf(0).Line; line <= command.PlaceOf(len(command.Text)).Line; line++ {
		p.doubted[line] = true
	}
}

// withholdDoubted makes unresolved each use on a doubted line that would be reported.
func (p page) withholdDoubted(document *model.Document) {
	isDoubted := func(s model.Subject) bool { return s.File == p.host.File && p.doubted[s.Line] }
	withhold := func(use *model.Use) {
		use.Text, use.Reason = string(model.Unknown), "it looks wrong, but the page may not mean it to be typed as it stands"
	}
	for _, client := range document.Clients {
		for _, use := range client.Uses {
			if isDoubted(use.Subject) && (!reader.IsValid(use.Role, use.Text) || use.Role == model.Publish && match.Reserved(use.Text)) {
				withhold(use)
			}
		}
	}
	document.Expansions = slices.DeleteFunc(document.Expansions, func(e model.Expansion) bool {
		if isDoubted(e.Subject) {
			use := &model.Use{Subject: e.Subject, Role: e.Role, QoS: model.UnknownQoS}
			withhold(use)
			document.AddCall(use)
		}
		return isDoubted(e.Subject)
	})
}

// introductionOf returns the last line of the paragraph or the heading before a block, or "".
func (p page) introductionOf(code *ast.CodeBlock) string {
	var before ast.BlockNode
	switch n := code.PreviousSibling().(type) {
	case *ast.Paragraph:
		before = n
	case *ast.Heading:
		before = n
	}
	if before == nil || len(before.Source()) == 0 {
		return ""
	}
	last := before.Source()[len(before.Source())-1]
	return p.host.File.Text[last.Start:last.Stop]
}

// saysWrong reports whether a comment or a sentence introduces a mistake that is shown on purpose.
func saysWrong(remark string) bool {
	remark = plainRemark(remark)
	phrases := []string{
		"is wrong", "is invalid", "is an error", "mistake", "not work", "n't work", "not allowed", "not valid",
		"should fail", "will fail", "must fail", "this fails", "denied", "rejected", "refused",
	}
	return strings.ContainsAny(remark, "❌✗✘") || strings.HasPrefix(remark, "don't") || strings.HasPrefix(remark, "do not") ||
		slices.Contains([]string{"wrong", "bad", "incorrect", "invalid", "broken", "fails", "never"}, embedded.NameAt(remark)) ||
		slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(remark, phrase) })
}

// saysRight reports whether a comment introduces the correction of a mistake.
func saysRight(remark string) bool {
	remark = plainRemark(remark)
	return strings.ContainsAny(remark, "✅✓✔") || slices.Contains([]string{"right", "good", "correct", "valid", "fixed"}, embedded.NameAt(remark))
}

func plainRemark(remark string) string { return strings.ToLower(strings.TrimLeft(remark, "#*_ \t")) }
