package rules

import (
	"errors"
	"fmt"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/placeholder"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/pkg/match"
)

// A use is a [model.Use] as the chosen broker reads it.
type use struct {
	*model.Use
	// parsed is the text itself, with the first of unknownValues for its unknowns.
	parsed     parsedText
	hasUnknown bool

	// filter matches all that the use can stand for. It is zero when the text is wrong or has unknowns.
	filter match.Filter
	// approximate is set when filter is wider than the truth, because of a placeholder.
	approximate bool
}

// A parsedText is the text of a use with values for its unknowns, and what the broker makes of it.
type parsedText struct {
	text   string
	filter match.Filter // in which a placeholder is plain text
	err    error        // a *match.SyntaxError, a *dialect.Refusal, or nil
}

// hasFilter reports whether the use has a filter to compare with other uses.
func (u *use) hasFilter() bool { return u.filter != match.Filter{} }

// isTopic reports whether the text must be a topic. That of any other use is a filter.
func (u *use) isTopic() bool { return u.Role == model.Publish && !u.Forwarded }

// hasExactFilter reports whether the use has a filter that matches no more than the use really does.
func (u *use) hasExactFilter() bool { return u.hasFilter() && !u.approximate }

// unknownValues are tried in place of the unknowns of a text. A mistake is certain
// only if it is there with every one of them. Messages show the first.
var unknownValues = []string{"…", "", "/", "x/", "/x", "/x/", "x/x", "x/x/x"}

func parseUse(like *dialect.Dialect, written *model.Use) use {
	u := use{Use: written, hasUnknown: model.HasUnknown(written.Text)}
	if u.hasUnknown {
		u.parsed = parseText(like, written, model.FillUnknowns(u.Text, unknownValues[0]))
		return u
	}
	u.parsed = parseText(like, written, u.Text)
	if u.parsed.err != nil {
		return u
	}
	if !u.Template {
		u.filter = u.parsed.filter
		return u
	}
	widened, exact, _ := placeholder.Widen(like.Rules, u.Text)
	u.filter = widened
	// In a filter, a placeholder stands for one value and not for all of them.
	u.approximate = !exact || u.Role != model.Publish && placeholder.In(u.Text)
	return u
}

func parseText(like *dialect.Dialect, u *model.Use, text string) parsedText {
	f, err := parseAs(like, u, text)
	// The value of a placeholder may be shorter than its name, so the broker's limits are tried without the names.
	if _, refused := errors.AsType[*dialect.Refusal](err); refused && u.Template && acceptsWidened(like, text) {
		err = nil
	}
	if err == nil && u.Role == model.Subscribe && !f.Shared() {
		err = checkGroupSupport(like, text)
	}
	return parsedText{text: text, filter: f, err: err}
}

// parseAs applies the broker's limits only to what a client would send as a topic or a subscription.
func parseAs(like *dialect.Dialect, u *model.Use, text string) (match.Filter, error) {
	switch {
	case u.Role == model.Subscribe || u.Forwarded:
		return like.Parse(text)
	case u.Role == model.Publish:
		f, _ := like.Rules.Parse(text)
		return f, like.CheckPublish(text)
	}
	return like.Rules.Parse(text)
}

func acceptsWidened(like *dialect.Dialect, text string) bool {
	widened, _, _ := placeholder.Widen(like.Rules, text)
	_, err := like.Parse(widened.String())
	return err == nil
}

// checkGroupSupport takes a filter that is not shared on the chosen broker, and refuses it if it is shared on others.
func checkGroupSupport(like *dialect.Dialect, text string) error {
	standard, _ := match.Parse(text)
	if !standard.Shared() {
		return nil
	}
	if like.Rules.NoShare {
		return &dialect.Refusal{
			Problem: fmt.Sprintf("%s has no shared subscriptions, so %.120q is an ordinary filter there", like.Title, text),
			Fix:     fmt.Sprintf("give each subscriber its own topics, or have one subscribe to %.120q", standard.Pattern()),
		}
	}
	return &dialect.Refusal{
		Problem: fmt.Sprintf("%s has no %s/ groups, so %.120q is an ordinary filter there", like.Title, standard.Group(), text),
		Fix:     fmt.Sprintf("write %.120q", "$share/NAME/"+standard.Pattern()),
	}
}

// A textCheck returns the mistake in the text of one use, or nil.
type textCheck func(*use, parsedText) *model.Finding

// eachText makes a rule's run function from a check that needs only the text of one use.
func eachText(check textCheck) func(*checker) {
	return func(c *checker) {
		for _, u := range c.uses {
			c.checkText(u, check)
		}
	}
}

// checkText reports what check finds in a use, provided that it finds something whatever
// the unknowns turn out to be. A text that has an error is not checked for warnings.
func (c *checker) checkText(u *use, check textCheck) {
	isWarning := c.rule.Severity == model.Warning
	if isWarning && u.parsed.err != nil {
		return
	}
	finding := check(u, u.parsed)
	if finding == nil {
		return
	}
	if u.hasUnknown {
		for _, value := range unknownValues[1:] {
			other := parseText(c.like, u.Use, model.FillUnknowns(u.Text, value))
			// A value that makes the text invalid is no argument against a warning.
			if isWarning && other.err != nil {
				continue
			}
			if check(u, other) == nil {
				return
			}
		}
	}
	c.report(finding)
}

// asWritten parses a use with its unknowns and placeholders as plain text, and with none
// of the broker's limits. The result is zero if the text is not a valid filter.
func (c *checker) asWritten(u *use) match.Filter {
	f, err := c.like.Rules.Parse(u.Text)
	if err != nil {
		return match.Filter{}
	}
	return f
}
