package report

import (
	"cmp"
	"fmt"

	"example.com/mq/internal/lint"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/ui"
)

// Coverage says in one clause how much of a project was read, and how much was not.
// Unless listed is set, it also says how to get the list of the latter.
func Coverage(p *lint.Project, listed bool) string {
	unresolved := len(p.Unresolved())
	text := fmt.Sprintf("%s in %s, %d unresolved, %s skipped", ui.Count(len(p.Uses), "topic use", "topic uses"),
		ui.Count(p.Files, "file", "files"), unresolved, ui.Count(len(p.Skipped), "file", "files"))
	if len(p.Ignored) > 0 {
		text += fmt.Sprintf(", %s ignored", ui.Count(len(p.Ignored), "path", "paths"))
	}
	if !listed && unresolved+len(p.Skipped)+len(p.Ignored) > 0 {
		text += " (-v says why)"
	}
	return text
}

// ListGaps prints each use that could not be resolved and each file that was not read, with the reason.
func ListGaps(o *ui.Output, p *lint.Project) {
	for _, u := range p.Unresolved() {
		o.Status("unresolved %s:%d:%d: %s %s: %s", u.File.Path, u.Line, u.Column(), u.Role, model.ShowUnknowns(u.Topic),
			cmp.Or(u.Reason, "it is only known at run time"))
	}
	for _, skip := range p.Skipped {
		o.Status("skipped %s: %s", skip.Path, skip.Reason)
	}
	for _, skip := range p.Ignored {
		o.Status("ignored %s: %s", skip.Path, skip.Reason)
	}
}
