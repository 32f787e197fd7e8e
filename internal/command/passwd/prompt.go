package passwd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/ui"
)

var errMismatch = errors.New("the two passwords differ; nothing was changed")

// askPassword has a person type a new password twice, unseen.
func askPassword(keyboard *os.File, screen io.Writer) ([]byte, error) {
	typed, err := ui.AskSecrets(context.Background(), keyboard, screen, "Password: ", "Reenter password: ")
	if err != nil {
		return nil, fmt.Errorf("%w; nothing was changed", err)
	}
	if typed[0] != typed[1] {
		return nil, errMismatch
	}
	return []byte(typed[0]), nil
}

// readPassword takes a new password from a pipe: one line, or the same line
// twice, as scripts give it to mosquitto_passwd.
func readPassword(r io.Reader) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(lines.Text(r), 2*(passwords.MaxLength+2)))
	if err != nil {
		return nil, err
	}
	first, second, twice := strings.Cut(strings.TrimRight(string(text), "\n"), "\n")
	if twice && first != second {
		return nil, errMismatch
	}
	return []byte(first), nil
}
