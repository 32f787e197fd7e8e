package tlsfile

import (
	"errors"
	"fmt"
)

// maxTries is how often a person may type a wrong passphrase.
const maxTries = 3

// A Passphrase unlocks a key as often as its file is read. It asks only during the
// first reading, so that a reload never waits for a person.
type Passphrase struct {
	// Text is tried first. It comes from MQ_KEY_PASSWORD, or was typed at the first reading.
	Text string
	// Ask, if set, asks a person for the passphrase when Text is empty.
	Ask func(prompt string) (string, error)

	typed bool
}

func (p *Passphrase) stopAsking() { p.Ask = nil }

func (p *Passphrase) unlock(path string, decrypt decrypter) ([]byte, error) {
	der, err := decrypt(p.Text) // OpenSSL can encrypt with an empty one
	switch {
	case err == nil:
		return der, nil
	case !errors.Is(err, errWrongPassphrase):
		return nil, fmt.Errorf("%s: %w", path, err)
	case p.typed:
		return nil, fmt.Errorf("the passphrase that was typed at the start does not unlock %s; restart to type another", path)
	case p.Text != "":
		return nil, fmt.Errorf("the passphrase in MQ_KEY_PASSWORD does not unlock %s", path)
	case p.Ask == nil:
		return nil, fmt.Errorf("%s is encrypted; put its passphrase in MQ_KEY_PASSWORD, or start mq on a terminal to be asked for it", path)
	}
	prompt := "Passphrase for " + path + ": "
	for range maxTries {
		text, err := p.Ask(prompt)
		if err != nil {
			return nil, err
		}
		der, err := decrypt(text)
		if err == nil {
			p.Text, p.typed = text, true
			return der, nil
		}
		prompt = "That is not the passphrase. Try again: "
	}
	return nil, fmt.Errorf("the passphrase does not unlock %s", path)
}
