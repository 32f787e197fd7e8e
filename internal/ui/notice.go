package ui

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"example.com/mq/pkg/match"
)

// urlPassword finds the password of a URL that was given where something else belongs.
var urlPassword = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(://[^\s/:@"\[]*:)\S*@`) })

// urlQuery finds the query of a WebSocket's URL, which may hold a token.
var urlQuery = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(wss?://[^\s?"]*\?)[^\s"]+`) })

func hideSecrets(text string) string {
	return urlQuery().ReplaceAllString(urlPassword().ReplaceAllString(text, "$1***@"), "$1***")
}

// Error reports an error. For people, an invalid filter or topic gets a caret.
func (o *Output) Error(err error) {
	if text := hideSecrets(err.Error()); text != err.Error() {
		err = errors.New(text)
	}
	syntax, isSyntax := errors.AsType[*match.SyntaxError](err)
	if !isSyntax || !o.ForPeople || o.Notices != nil || syntax.Input == "" {
		o.notice(slog.LevelError, Error, "error", err.Error())
		return
	}
	place, _, _ := strings.Cut(err.Error(), syntax.Error())
	kind := "invalid filter: "
	if syntax.IsTopic {
		kind = "invalid topic: "
	}
	o.notice(slog.LevelError, Error, "error", place+kind+syntax.Problem)
	fmt.Fprint(o, o.caret(syntax))
}

func (o *Output) caret(e *match.SyntaxError) string {
	line, caret := o.PointAt(e.Input[:e.Offset], e.Input[e.Offset:], Error)
	if e.Suggestion != "" {
		caret += " did you mean " + o.Paint(Good, Shorten(ShellQuote(e.Suggestion), o.width)) + "?"
	}
	return "\n    " + line + "\n    " + caret + "\n\n"
}

// PointAt returns a line, cut to fit around a place in it, and a caret for under that place.
func (o *Output) PointAt(before, after string, style lipgloss.Style) (line, caret string) {
	room := max(o.width-10, 20)
	// A line may be megabytes long, so escape only as much as could show.
	before = Escape(before[max(0, len(before)-8*room):])
	after = Escape(after[:min(len(after), 8*room)])
	if excess := lipgloss.Width(before) - max(room*2/3, room-lipgloss.Width(after)); excess > 0 {
		before = ansi.TruncateLeft(before, excess+1, "…")
	}
	after = ansi.Truncate(after, room-lipgloss.Width(before), "…")
	_, size := utf8.DecodeRuneInString(after)
	line = before + o.Paint(style, after[:size]) + after[size:]
	caret = Pad("", lipgloss.Width(before)) + o.Paint(style, "^")
	return line, caret
}

// Warn reports something that does not stop the command.
func (o *Output) Warn(format string, args ...any) {
	o.notice(slog.LevelWarn, Warning, "warning", fmt.Sprintf(format, args...))
}

// Hint suggests a next step.
func (o *Output) Hint(format string, args ...any) {
	o.notice(slog.LevelInfo, Accent, "hint", fmt.Sprintf(format, args...))
}

// Status says what a command is doing.
func (o *Output) Status(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if o.Notices != nil {
		o.Notices.Info(text)
		return
	}
	text = Escape(text)
	if !o.ForPeople {
		text = "mq: " + text
	}
	fmt.Fprintln(o, o.Paint(Faint, text))
}

// notice writes text with a label before each line, or gives it to Notices. Unless a
// person reads it, each line also names mq, since it may land in a log among others.
func (o *Output) notice(level slog.Level, style lipgloss.Style, label, text string) {
	if o.Notices != nil {
		o.Notices.Log(context.Background(), level, text)
		return
	}
	prefix := o.Paint(style, label+":") + " "
	if !o.ForPeople {
		prefix = "mq: " + prefix
	}
	var b strings.Builder
	for line := range strings.SplitSeq(text, "\n") {
		b.WriteString(prefix + Escape(line) + "\n")
	}
	fmt.Fprint(o, b.String())
}

// Filter shows a topic filter, with the prefix of a shared one in its own colour.
func (o *Output) Filter(f match.Filter) string {
	prefix := strings.TrimSuffix(f.String(), f.Pattern())
	return o.Paint(Shared, Shorten(prefix, 100)) + o.Paint(Strong, Shorten(f.Pattern(), 200))
}
