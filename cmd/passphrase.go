package cmd

import (
	"fmt"
	"os"
	"runtime"

	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/process/child"
	"example.com/mq/internal/ui"
)

// passphrase returns what unlocks the file of --key, or nil if there is no such file.
func (s *streams) passphrase(keyFile string) *tlsfile.Passphrase {
	if keyFile == "" {
		return nil
	}
	p := &tlsfile.Passphrase{Text: os.Getenv("MQ_KEY_PASSWORD")}
	if ui.IsTerminal(s.in) || s.err.Terminal {
		p.Ask = s.askPassphrase
	}
	return p
}

// askPassphrase opens the terminal itself where a standard stream is redirected: the
// input may hold the messages to publish, and standard error may be a log.
func (s *streams) askPassphrase(prompt string) (string, error) {
	keyboard, screen := s.in, os.Stderr
	if !ui.IsTerminal(keyboard) {
		terminal, err := openTerminal("CONIN$")
		if err != nil {
			return "", err
		}
		defer terminal.Close()
		keyboard = terminal
	}
	if !s.err.Terminal {
		terminal, err := openTerminal("CONOUT$")
		if err != nil {
			return "", err
		}
		defer terminal.Close()
		screen = terminal
	}
	ctx, cancel := child.Interruptible()
	defer cancel(nil)
	typed, err := ui.AskSecrets(ctx, keyboard, screen, ui.Escape(prompt))
	if err != nil {
		return "", err
	}
	return typed[0], nil
}

func openTerminal(nameOnWindows string) (*os.File, error) {
	name := "/dev/tty"
	if runtime.GOOS == "windows" {
		name = nameOnWindows
	}
	terminal, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("cannot ask for the passphrase, so put it in MQ_KEY_PASSWORD: %w", err)
	}
	return terminal, nil
}
