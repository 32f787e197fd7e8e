package why

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"example.com/mq/internal/ui"
	"example.com/mq/pkg/match"
)

// maxQuoted is the length of the longest filter that is shown whole.
const maxQuoted = 1024

// quote writes a filter so that it can be pasted into a shell. What a terminal would
// hide or obey takes the $'...' form. One that is cut short is left open, so that no
// shell takes it for the whole.
func quote(f match.Filter) string {
	text := f.String()
	if len(text) > maxQuoted {
		return strings.TrimSuffix(fmt.Sprintf("%.200q", text), `"`) + "…"
	}
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		if quoted, err := syntax.Quote(text, syntax.LangBash); err == nil {
			return quoted
		}
	}
	return ui.ShellQuote(text)
}

func quoteAll(filters []match.Filter) string {
	quoted := make([]string, len(filters))
	for i, f := range filters {
		quoted[i] = quote(f)
	}
	return listOf(quoted)
}

// listOf joins words as "a, b and c".
func listOf[S ~string](words []S) string {
	var list strings.Builder
	for i, word := range words {
		if i > 0 && i == len(words)-1 {
			list.WriteString(" and ")
		} else if i > 0 {
			list.WriteString(", ")
		}
		list.WriteString(string(word))
	}
	return list.String()
}

func messages[N int | int64](n N) string {
	if n == 1 {
		return "1 message"
	}
	return fmt.Sprintf("%d messages", n)
}

func roughly(d time.Duration) time.Duration {
	return max(d.Round(100*time.Millisecond), 100*time.Millisecond)
}

func userWords(name string) string {
	if name == "" {
		return "an anonymous user (no -u)"
	}
	return fmt.Sprintf("user %.100q", name)
}
