// Package contextfile keeps contexts, which are named brokers with their credentials
// and settings, in the user's configuration folder.
package contextfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/mq/internal/net/transport"
)

// A Context is a broker, or a list of them to fail over between, and how to connect to it.
type Context struct {
	Name    string
	Path    string             // of its file, once it has been loaded
	Brokers []transport.Broker // at least one, each with the credentials of its URL
	// Login holds for every broker, and wins over the credentials in a URL.
	Login           transport.Credentials
	PasswordCommand string
	Settings        []Setting
}

// A Setting is a connection flag with one value.
type Setting struct {
	Flag  string `json:"flag"`
	Value string `json:"value"`
	Line  int    `json:"-"` // in a context's file
}

// A Kind says what the value of a setting is.
type Kind int

// The kinds of settings.
const (
	Text    Kind = iota
	Switch       // "true"; a switch that is off is left out
	Path         // absolute, so that it holds in every folder
	Headers      // a setting for each header
)

// A Flag is a connection flag that a context keeps as a setting. Its name is its key in the file.
type Flag struct {
	Name string
	Kind Kind
}

// Flags lists the settings in the order of the file. Stored files must open in
// every later release, so none may be removed or renamed.
var Flags = []Flag{
	{"ws", Switch}, {"ws-header", Headers}, {"proxy", Text}, {"bind-address", Text}, {"srv", Switch},
	{"cafile", Path}, {"capath", Path}, {"tls-use-os-certs", Switch}, {"cert", Path}, {"key", Path}, {"keyform", Text},
	{"insecure", Switch}, {"tls-alpn", Text}, {"tls-version", Text}, {"ciphers", Text}, {"tls-keylog", Path},
	{"protocol-version", Text}, {"keepalive", Text},
}

// KindOf returns the kind of a setting, and whether there is such a setting.
func KindOf(name string) (kind Kind, found bool) {
	at := slices.IndexFunc(Flags, func(f Flag) bool { return f.Name == name })
	if at < 0 {
		return Text, false
	}
	return Flags[at].Kind, true
}

const maxNameLength = 100

// CheckName refuses a name that could be taken for a URL, a path or a flag.
func CheckName(name string) error {
	const rule = "use letters and digits, and after the first also . _ and -"
	isAlphanumeric := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) }
	isForbidden := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("._-", r) }
	switch {
	case name == "":
		return errors.New("the context's name is empty; in a script, look for an unset variable")
	case strings.ContainsAny(name, ":@"): // It is not quoted, since it may hold a password.
		return errors.New("a context's name cannot be a URL or an address; give those with --brokers or -h")
	case len(name) > maxNameLength:
		return fmt.Errorf("a context's name can have at most %d bytes", maxNameLength)
	case strings.ContainsAny(name, `/\`):
		return fmt.Errorf("a context has a name, and %q is a path; %s", name, rule)
	case strings.ContainsFunc(name, isForbidden) || strings.IndexFunc(name, isAlphanumeric) != 0:
		return fmt.Errorf("%q cannot be a context's name; %s", name, rule)
	}
	return nil
}
