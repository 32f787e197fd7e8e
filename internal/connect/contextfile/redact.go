package contextfile

import (
	"strings"

	"example.com/mq/internal/net/transport"
)

// Redacted returns the entries of c's file, with a mask in place of every secret.
func (c *Context) Redacted() []Entry {
	entries := c.entries()
	for i := range entries {
		e := &entries[i]
		switch e.Key {
		case brokersKey: // These come first.
			e.Value = c.Brokers[i].Redacted()
		case passwordKey:
			e.Value = transport.Mask
		case passwordCommandKey:
			e.Value = redactCommand(e.Value)
		case "ws-header":
			e.Value = redactHeader(e.Value)
		case "proxy":
			e.Value = redactProxy(e.Value)
		}
	}
	return entries
}

// Addresses lists the URLs of c's brokers with no credentials or queries, and commas between them.
func (c *Context) Addresses() string {
	urls := make([]string, len(c.Brokers))
	for i, b := range c.Brokers {
		urls[i] = b.WithoutSecrets().Redacted()
	}
	return strings.Join(urls, ",")
}

// redactCommand keeps only the program's name, since an argument or a variable may hold a token.
func redactCommand(line string) string {
	words := strings.Fields(line)
	switch {
	case len(words) == 0 || strings.ContainsAny(words[0], "=<$'\""):
		return transport.Mask
	case len(words) == 1:
		return words[0]
	}
	return words[0] + " " + transport.Mask
}

func redactHeader(line string) string {
	name, _, found := strings.Cut(line, ":")
	if !found || strings.Contains(name, " ") {
		return transport.Mask
	}
	return name + ": " + transport.Mask
}

// redactProxy does not parse the URL, so that it also hides the password of a mistyped one.
func redactProxy(url string) string {
	at := strings.LastIndexByte(url, '@')
	if at < 0 {
		return url
	}
	scheme, _, found := strings.Cut(url[:at], "://")
	if !found || strings.Contains(scheme, ":") {
		return transport.Mask + url[at:]
	}
	return scheme + "://" + transport.Mask + url[at:]
}
