// Package ui makes output fit for people. It alone knows about terminals and styles.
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

// NewOutput looks at where f leads.
func NewOutput(f *os.File, mode ColorMode) *Output {
	terminal := IsTerminal(f)
	o := &Output{Writer: f, ForPeople: terminal || mode == ColorAlways, Terminal: terminal, width: 100}
	o.color = mode == ColorAlways || mode == ColorAuto && terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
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

// Only the 16 basic colours are used. They follow the user's theme, and asking a
// terminal for its background can stall for seconds.
var (
	Good    = lipgloss.NewStyle().Foreground(lipgloss.Green)
	Bad     = lipgloss.NewStyle().Foreground(lipgloss.Red)
	Error   = Bad.Bold(true)
	Warning = lipgloss.NewStyle().Foreground(lipgloss.Yellow)
	Accent  = lipgloss.NewStyle().Foreground(lipgloss.Cyan)
	Shared  = lipgloss.NewStyle().Foreground(lipgloss.Magenta)
	Strong  = lipgloss.NewStyle().Bold(true)
	Faint   = lipgloss.NewStyle().Faint(true)
	Plain   = lipgloss.NewStyle()
)

// Paint styles one line of text that is already safe.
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
