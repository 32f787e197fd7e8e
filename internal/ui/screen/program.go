// Package screen has what the live views share: taking over the terminal, and
// fitting text, figures and plots into its columns.
package screen

import (
	"context"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/colorprofile"

	"example.com/mq/internal/ui"
)

// Available reports whether there is a terminal that can draw, with a keyboard.
func Available(in *os.File, out *ui.Output) bool {
	return out.Terminal && ui.IsTerminal(in) && os.Getenv("TERM") != "dumb"
}

// Run gives the terminal to a model until that quits or ctx ends, and then restores it.
func Run(ctx context.Context, in *os.File, out *ui.Output, model tea.Model) error {
	// These would end the process with the terminal still raw. The caller handles SIGINT and SIGTERM.
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	// What ui.Output draws has the right colours already, so Bubble Tea need not probe for a profile.
	program := tea.NewProgram(model, tea.WithInput(in), tea.WithOutput(out.Writer),
		tea.WithColorProfile(colorprofile.ANSI), tea.WithoutSignalHandler())
	defer context.AfterFunc(ctx, program.Quit)()
	if _, err := program.Run(); err != nil && ctx.Err() == nil {
		return fmt.Errorf("cannot use the terminal: %w", err)
	}
	return nil
}

// After sends a message to the model after some time.
func After(d time.Duration, msg tea.Msg) tea.Cmd {
	return tea.Tick(d, func(time.Time) tea.Msg { return msg })
}

// Scroll changes the number of lines that are above the screen, and reports whether the key was one for that.
func Scroll(above *int, key string, height int) bool {
	switch key {
	case "down", "j":
		*above++
	case "up", "k":
		*above--
	case "pgdown", "space":
		*above += max(height-1, 1)
	case "pgup":
		*above -= max(height-1, 1)
	case "home", "g":
		*above = 0
	case "end", "G":
		*above = math.MaxInt / 2 // the next frame brings it back to the end
	default:
		return false
	}
	return true
}
