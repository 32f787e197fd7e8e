package transport

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// A Broker is all that a URL says.
type Broker struct {
	Endpoint    Endpoint
	Credentials Credentials
}

// ParseList parses one URL, or several with commas between them.
func ParseList(text string) ([]Broker, error) {
	entries := splitList(text)
	brokers := make([]Broker, len(entries))
	for i, entry := range entries {
		var err error
		b := &brokers[i]
		switch entry = strings.TrimSpace(entry); {
		case entry == "":
			err = errors.New("the URL is empty; in a script, look for an unset variable")
		case holdsAnotherURL(entry): // the second, with its password, would pass for a path
			err = errors.New("put commas between the URLs; in a password, write / as %2F")
		default:
			b.Endpoint, b.Credentials, err = ParseURL(entry)
		}
		switch {
		case err == nil:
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

// splitList leaves a comma where it is if it belongs to a query or a password.
func splitList(text string) (entries []string) {
	pieces := strings.Split(text, ",")
	// Unless what is before it could be a URL, a comma in a lone one is part of the password.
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

// startsURL is also true of a mistyped or missing scheme, since a password must not vanish into a query.
func startsURL(text string) bool {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), ":")
	hasURLForm := strings.HasPrefix(rest, "/") || strings.Contains(rest, "@")
	return strings.EqualFold(scheme, "unix") || hasURLForm && !strings.ContainsAny(scheme, "=&")
}

// url includes the password and the query.
func (b Broker) url() string {
	text, c := b.Endpoint.reachable().String(), b.Credentials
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

// Environment tells a child process how to reach the brokers from this machine.
// MQ_HOST and MQ_PORT are those of the first.
func Environment(brokers ...Broker) []string {
	urls := make([]string, len(brokers))
	for i, b := range brokers {
		urls[i] = b.url()
	}
	host, port := "", ""
	if e := brokers[0].Endpoint.reachable(); e.Socket == "" {
		host, port = e.Host, strconv.Itoa(e.Port)
	}
	return []string{"MQ_URL=" + strings.Join(urls, ","), "MQ_HOST=" + host, "MQ_PORT=" + port}
}
