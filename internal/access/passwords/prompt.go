package passwords

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"example.com/mq/internal/text/lines"
)

var errMismatch = errors.New("the two passwords differ; nothing was changed")

// Ask has a person type a new password twice, unseen.
func Ask(keyboard *os.File, screen io.Writer) ([]byte, error) {
	typed, err := Prompt(context.Background(), keyboard, screen, "Password: ", "Reenter password: ")
	if err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if typed[0] != typed[1] {
		return nil, errMismatch
	}
	return []byte(typed[0]), nil
}

// Prompt has a person answer each prompt, unseen. If ctx ends first, it restores the
// terminal and leaves a read of the keyboard behind, so the program should end too.
func Prompt(ctx context.Context, keyboard *os.File, screen io.Writer, prompts ...string) ([]string, error) {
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
	_, _ = io.WriteString(screen, "\r\n")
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

// ReadPassword takes a new password from a pipe: one line, or the same line
// twice, as scripts give it to mosquitto_passwd.
func ReadPassword(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(lines.Text(r), 2*(MaxLength+2)))
	if err != nil {
		return nil, err
	}
	first, second, twice := strings.Cut(strings.TrimRight(string(text), "\n"), "\n")
	if twice && first != second {
		return nil, errMismatch
	}
	return []byte(first), nil
}
