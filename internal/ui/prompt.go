package ui

import (
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/term"
)

// AskSecrets shows each prompt, and reads its answer without echo. If ctx ends first,
// it restores the terminal but leaves a goroutine that reads the keyboard, so the
// program should end too.
func AskSecrets(ctx context.Context, keyboard *os.File, screen io.Writer, prompts ...string) ([]string, error) {
	state, err := term.MakeRaw(int(keyboard.Fd()))
	if err != nil {
		return nil, err
	}
	defer func() { _ = term.Restore(int(keyboard.Fd()), state) }()
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{keyboard, screen}, "")
	done := make(chan []string, 1)
	go func() { done <- readAnswers(terminal, prompts) }()
	select {
	case typed := <-done:
		if typed != nil {
			return typed, nil
		}
		err = errors.New("no password was typed")
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	_, _ = io.WriteString(screen, "\r\n") // the cursor is still on the prompt's line
	return nil, err
}

// readAnswers returns nil after Ctrl-C or Ctrl-D.
func readAnswers(terminal *term.Terminal, prompts []string) (typed []string) {
	for _, prompt := range prompts {
		text, err := terminal.ReadPassword(prompt)
		if err != nil {
			return nil
		}
		typed = append(typed, text)
	}
	return typed
}
