// Package passwords reads, checks and edits password files in mosquitto's format.
package passwords

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/mq/internal/text/textfile"
)

// MaxLength is the most bytes that MQTT can carry in a name or a password.
const MaxLength = 65535

// Passwords are the users of one file. They are safe for concurrent use.
type Passwords struct {
	byName map[string]*account
	all    []*account
}

type account struct {
	name string
	line int
	hash *hash
}

// Read reads a password file.
func Read(path string) (*Passwords, error) {
	file, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	return Parse(file)
}

// Parse reads the text of a password file. It fails at the first bad line, and its error
// quotes nothing that follows a name.
func Parse(file *textfile.File) (*Passwords, error) {
	p := &Passwords{byName: map[string]*account{}}
	for i, line := range file.Lines() {
		name, secret, isEntry := splitLine(line)
		if !isEntry {
			continue
		}
		if err := p.add(name, secret, i+1); err != nil {
			return nil, textfile.Place{File: file, Line: i + 1}.Errorf("%w", err)
		}
	}
	return p, nil
}

const blanks = " \t"

func splitLine(line string) (name, secret string, isEntry bool) {
	line = strings.Trim(line, blanks+"\ufeff") // a file made by joining others has a byte order mark for each
	name, secret, _ = strings.Cut(line, ":")
	return strings.TrimRight(name, blanks), strings.TrimLeft(secret, blanks), line != "" && line[0] != '#'
}

func (p *Passwords) add(name, secret string, line int) error {
	if secret == "" {
		return errors.New("a line must be USER:HASH, or a comment that starts with #")
	}
	if err := CheckName(name); err != nil {
		return err
	}
	h, err := parseHash(secret)
	if err != nil {
		return err
	}
	if first := p.byName[name]; first != nil {
		return fmt.Errorf("the user %.120q is on line %d too; delete one of the two", name, first.line)
	}
	p.byName[name] = &account{name, line, h}
	p.all = append(p.all, p.byName[name])
	return nil
}

// CheckName says why a file could not hold a name. It does not quote it, since
// that may be USER:PASSWORD.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("the user name is empty")
	case len(name) > MaxLength || !utf8.ValidString(name):
		return fmt.Errorf("a user name must be UTF-8, of at most %d bytes", MaxLength)
	case strings.Contains(name, ":") || strings.ContainsFunc(name, unicode.IsControl):
		return errors.New("a user name cannot hold a colon or a control character")
	case name[0] == '#' || name != strings.Trim(name, blanks+"\ufeff"):
		return errors.New("a user name cannot start with #, or have a space at either end")
	}
	return nil
}

// Len returns the number of users.
func (p *Passwords) Len() int { return len(p.all) }

// ErrRefused is the same for an unknown name and a wrong password.
var ErrRefused = errors.New("the user name or password is wrong")

var decoySeed = maphash.MakeSeed()

// Check returns nil, [ErrRefused], or the context's error if that has ended before
// the hash starts. A nil password means that the client sent none.
func (p *Passwords) Check(ctx context.Context, name string, password []byte) error {
	if len(p.all) == 0 {
		return ErrRefused
	}
	// So that timing does not show which names exist, an unknown name is checked
	// against the hash of some user, and always the same one.
	a, known := p.byName[name]
	if !known {
		a = p.all[maphash.String(decoySeed, name)%uint64(len(p.all))]
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	matches := a.hash.matches(password)
	if !matches || !known || password == nil {
		return ErrRefused
	}
	return nil
}

// Revoked returns the users whose entry is gone from next, or differs there.
func (p *Passwords) Revoked(next *Passwords) (names []string) {
	for _, a := range p.all {
		if now := next.byName[a.name]; now == nil || now.hash.encode() != a.hash.encode() {
			names = append(names, a.name)
		}
	}
	return names
}
