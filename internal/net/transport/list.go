package transport

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// A Broker is what one URL names: an endpoint, and the credentials for it.
type Broker struct {
	Endpoint    Endpoint
	Credentials Credentials
}

// ParseList parses one URL, or several with commas between them.
func ParseList(text string) ([]Broker, error) {
	entries := splitList(text)
	brokers := make([]Broker, len(entries))
	for i, entry := range entries {
		entry = strings.TrimSpace(entry)
		b, err := parseEntry(entry)
		switch {
		case err == nil:
			brokers[i] = b
		case len(entries) == 1:
			return nil, err
		case entry != "" && strings.Contains(text, "@"):
			return nil, fmt.Errorf("entry %d of %d: %w; write a comma in a password as %%2C", i+1, len(entries), err)
		default:
			return nil, fmt.Errorf("entry %d of %d: %w", i+1, len(entries), err)
		}
	}
	return brokers, nil
}

func parseEntry(entry string) (Broker, error) {
	if entry == "" {
		return Broker{}, errors.New("the URL is empty; in a script, look for an unset variable")
	}
	// The second URL, with its password, would be taken for the path of the first.
	if holdsAnotherURL(entry) {
		return Broker{}, errors.New("put commas between the URLs; in a password, write / as %2F")
	}
	endpoint, credentials, err := ParseURL(entry)
	return Broker{endpoint, credentials}, err
}

// splitList splits at commas, except at those that belong to a query or a password.
func splitList(text string) (entries []string) {
	pieces := strings.Split(text, ",")
	// In a single URL, a comma is part of the password unless what comes before it is a URL too.
	_, _, err := ParseURL(pieces[0])
	if errors.Is(err, errForm) && !holdsAnotherURL(text) && strings.Contains(pieces[len(pieces)-1], "@") {
		return []string{text}
	}
	start, inQuery := 0, false
	for i, piece := range pieces {
		if i > 0 && (!inQuery || piece == "" || startsURL(piece)) {
			entries = append(entries, strings.Join(pieces[start:i], ","))
			start, inQuery = i, false
		}
		inQuery = inQuery || strings.Contains(piece, "?") && strings.HasPrefix(strings.ToLower(strings.TrimSpace(piece)), "ws")
	}
	return append(entries, strings.Join(pieces[start:], ","))
}

// startsURL reports whether text after a comma starts a new URL. That includes one whose scheme
// is mistyped or missing, since its password must not be sent as part of the previous URL's query.
func startsURL(text string) bool {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	hasURLForm := strings.HasPrefix(rest, "/") || strings.Contains(rest, "@")
	return strings.EqualFold(scheme, "unix") || hasURLForm && !strings.ContainsAny(scheme, "=&")
}

// URL returns the broker's whole URL, with the password and the query.
func (b Broker) URL() string {
	text := b.Endpoint.String()
	c := b.Credentials
	if b.Endpoint.Query != "" && b.Endpoint.Socket == "" {
		text += "?" + b.Endpoint.Query
	}
	user := url.User(c.Username)
	if c.Password != nil {
		user = url.UserPassword(c.Username, string(c.Password))
	}
	if user.String() == "" {
		return text
	}
	return strings.Replace(text, "://", "://"+strings.ReplaceAll(user.String(), ",", "%2C")+"@", 1)
}

// WithoutSecrets returns b with no credentials and no query.
func (b Broker) WithoutSecrets() Broker {
	b.Endpoint.Query = ""
	return Broker{Endpoint: b.Endpoint}
}

// Mask is printed in place of a secret.
const Mask = "***"

// Redacted returns the broker's URL with a mask in place of the password and the query.
func (b Broker) Redacted() string {
	scheme, rest, _ := strings.Cut(b.Endpoint.String(), "://")
	if b.Endpoint.InDoubt {
		return scheme + "://" + Mask
	}
	user := url.User(b.Credentials.Username).String()
	if b.Credentials.Password != nil {
		user += ":" + Mask
	}
	if user != "" {
		rest = user + "@" + rest
	}
	if b.Endpoint.Query != "" {
		rest += "?" + Mask
	}
	return scheme + "://" + rest
}
