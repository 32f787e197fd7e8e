package passwords

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// A Draft is a password file that is being changed. The lines that a change is not about stay as they are.
type Draft struct {
	path  string
	lines []string
}

// NewDraft starts from a file's text.
func NewDraft(file *textfile.File) *Draft {
	d := &Draft{path: file.Path}
	if file.Text != "" {
		d.lines = strings.Split(strings.TrimSuffix(file.Text, "\n"), "\n")
	}
	return d
}

// String returns the text, with LF line ends.
func (d *Draft) String() string {
	if len(d.lines) == 0 {
		return ""
	}
	return strings.Join(d.lines, "\n") + "\n"
}

func belongsTo(user string) func(line string) bool {
	return func(line string) bool {
		name, _, isEntry := splitLine(line)
		return isEntry && name == user
	}
}

// Set adds a user, or changes its password in place. It fails if another line is
// bad, since this may be no password file at all.
func (d *Draft) Set(name string, password []byte, method Method) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := checkPassword(password); err != nil {
		return err
	}
	at := slices.IndexFunc(d.lines, belongsTo(name))
	if at < 0 {
		at = len(d.lines)
	}
	d.lines = slices.DeleteFunc(d.lines, belongsTo(name))
	d.lines = slices.Insert(d.lines, at, name+":"+method.hash(password).encode())
	return d.check()
}

func checkPassword(password []byte) error {
	switch {
	case len(password) == 0:
		return errors.New("the password is empty; in a script, look for an unset variable")
	case len(password) > MaxLength || slices.Contains(password, 0): // mosquitto would stop at the zero
		return fmt.Errorf("a password can have at most %d bytes, and none that is zero", MaxLength)
	}
	return nil
}

// Delete removes a user, whatever state the other lines are in.
func (d *Draft) Delete(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if !slices.ContainsFunc(d.lines, belongsTo(name)) {
		return fmt.Errorf("%s has no user %.120q", d.path, name)
	}
	d.lines = slices.DeleteFunc(d.lines, belongsTo(name))
	return nil
}

// HashPlain hashes the passwords that are in plain text.
func (d *Draft) HashPlain(method Method) error {
	for i, line := range d.lines {
		name, secret, isEntry := splitLine(line)
		if !isEntry || !isPlain(secret) {
			continue
		}
		if err := checkPassword([]byte(secret)); err != nil {
			return textfile.Place{File: &textfile.File{Path: d.path}, Line: i + 1}.Errorf("%w", err)
		}
		d.lines[i] = name + ":" + method.hash([]byte(secret)).encode()
	}
	return d.check()
}

func isPlain(secret string) bool {
	_, err := parseHash(secret)
	return secret != "" && errors.Is(err, errPlain)
}

// check returns an error unless the draft can be read back as a password file.
func (d *Draft) check() error {
	file, err := textfile.From(d.path, strings.NewReader(d.String()))
	if err != nil {
		return err
	}
	_, err = Parse(file)
	return err
}
