// Package passwd is mq passwd: it edits a password file, as mosquitto_passwd does.
// The file's format is in internal/access/passwords.
package passwd

import (
	"errors"
	"fmt"
	"os"

	"example.com/mq/internal/access/passwords"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/ui"
)

// Options say what to change. At most one of Create, Delete and Upgrade is set.
// With none, User is added to the file or gets a new password.
type Options struct {
	ui.Streams
	Path, User string
	// Password is the one on the command line. If it is nil, Run reads one from Stdin.
	Password *string
	Method   passwords.Method

	Create  bool // start a new file, which is Stdout if Path is "-"
	Delete  bool // remove User
	Upgrade bool // hash the passwords that the file has in plain text
}

// Run makes the change. If it fails, the file stays as it was.
func Run(o Options) error {
	switch {
	case o.Delete:
		return passwords.Rewrite(o.Path, false, func(d *passwords.Draft) error { return d.Delete(o.User) })
	case o.Upgrade:
		return passwords.Rewrite(o.Path, false, func(d *passwords.Draft) error { return d.HashPlain(o.Method) })
	}
	return o.setPassword()
}

func (o *Options) setPassword() error {
	// Look for the file first, so that nobody types a password in vain.
	if _, err := os.Stat(o.Path); errors.Is(err, os.ErrNotExist) && !o.Create {
		return fmt.Errorf("%s does not exist; -c creates it", o.Path)
	}
	password, err := o.newPassword()
	if err != nil {
		return err
	}
	set := func(d *passwords.Draft) error { return d.Set(o.User, password, o.Method) }
	if o.Path != "-" || !o.Create {
		return passwords.Rewrite(o.Path, o.Create, set)
	}
	draft := passwords.NewDraft(&textfile.File{})
	if err := set(draft); err != nil {
		return err
	}
	_, err = fmt.Fprint(o.Stdout, draft)
	return err
}

func (o *Options) newPassword() ([]byte, error) {
	switch {
	case o.Password != nil:
		return []byte(*o.Password), nil
	case ui.IsTerminal(o.Stdin):
		return askPassword(o.Stdin, o.Stderr)
	}
	return readPassword(o.Stdin)
}
