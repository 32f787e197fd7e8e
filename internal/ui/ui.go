// Package ui makes output fit for people: styles, escaping, terminals, notices and
// progress. What a command shows is rendered in that command's own package.
//
// A notice is an error, a warning, a hint or a status line, on standard error. Text
// from users or brokers is safe to show once it has been through [Escape] or [Shorten].
package ui

import (
	"io"
	"log/slog"
	"os"
	"strings"

	"charm.land/lipgloss/v2"
	"github.com/mattn/go-isatty"
	"golang.org/x/term"
)

// ColorMode is the value of --color.
type ColorMode string

// The colour modes.
const (
	ColorAuto   ColorMode = "auto"
	ColorAlways ColorMode = "always"
	ColorNever  ColorMode = "never"
)

// An Output is standard output or standard error, with what is known about its reader.
type Output struct {
	io.Writer
	// ForPeople is set on a terminal, and by --color=always. Otherwise the
	// reader is a program, and the output must be plain and stable.
	ForPeople bool
	// Terminal is set when users' text must be escaped, styled or not.
	Terminal bool
	// Notices, if set, gets errors, warnings, hints and status lines as records.
	Notices *slog.Logger
	color   bool
	width   int
}

// NewOutput finds out whether f is a terminal, and how wide.
func NewOutput(f *os.File, mode ColorMode) *Output {
	terminal := IsTerminal(f)
	o := &Output{Writer: f, ForPeople: terminal || mode == ColorAlways, Terminal: terminal, width: 100}
	takesColor := terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	o.color = mode == ColorAlways || mode == ColorAuto && takesColor
	if terminal {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			o.width = width
		}
	}
	return o
}

// Width is the number of columns to fill.
func (o *Output) Width() int { return o.width }

// Colored reports whether Paint has any effect.
func (o *Output) Colored() bool { return o.color }

// Unstyle makes the output plain even on a terminal.
func (o *Output) Unstyle() { o.ForPeople, o.color = false, false }

// IsTerminal reports whether a person is at the other end of f.
func IsTerminal(f *os.File) bool { return isatty.IsTerminal(f.Fd()) || isatty.IsCygwinTerminal(f.Fd()) }

// The styles, by role. They use only the 16 basic colours, which follow the user's
// theme: asking a terminal for its background can stall for seconds.
var (
	// Good is for a match, a success or a suggestion, and for the keys of JSON.
	Good = lipgloss.NewStyle().Foreground(lipgloss.Green)
	// Bad is for a mismatch.
	Bad = lipgloss.NewStyle().Foreground(lipgloss.Red)
	// Error is for a failure, or the place that caused it.
	Error = Bad.Bold(true)
	// Warning is for what needs attention, but is no failure.
	Warning = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	// Accent draws the eye without a verdict: wildcards, topics, hints and bars.
	Accent = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	// Shared is for shared subscriptions and their groups. mq tree also marks retained topics with it.
	Shared = lipgloss.NewStyle().Foreground(lipgloss.Magenta)
	// Strong is for headings, and the main value of a line.
	Strong = lipgloss.NewStyle().Bold(true)
	// Faint is for labels, and details that may be passed over.
	Faint = lipgloss.NewStyle().Faint(true)
	// Plain changes nothing. It is for where a style is required.
	Plain = lipgloss.NewStyle()
)

// Paint styles one line of text that is already escaped.
func (o *Output) Paint(style lipgloss.Style, text string) string {
	if !o.color || text == "" {
		return text
	}
	return style.Render(text)
}

// Pad fills text with spaces up to a width on the screen.
func Pad(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-lipgloss.Width(text)))
}

// Wrap fits a paragraph to the terminal, with every line indented.
func (o *Output) Wrap(indent, text string) string {
	if o.ForPeople {
		text = lipgloss.Wrap(text, max(o.width-lipgloss.Width(indent), 20), "")
	}
	return indent + strings.ReplaceAll(text, "\n", "\n"+indent)
}
