package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// endpointOf returns what a scheme says of an endpoint.
func endpointOf(scheme string) (e Endpoint, known bool) {
	switch scheme {
	case "mqtt":
		return Endpoint{Port: PlainPort}, true
	case "mqtts":
		return Endpoint{Port: TLSPort, TLS: true}, true
	case "ws":
		return Endpoint{Port: PlainPort, WebSocket: true}, true
	case "wss":
		return Endpoint{Port: TLSPort, WebSocket: true, TLS: true}, true
	}
	return Endpoint{}, false
}

// Errors about a URL never quote it, since it may hold a password. Nor do they say
// which special character the password has.
var (
	errScheme    = errors.New("the URL must start with mqtt://, mqtts://, ws://, wss:// or unix://")
	errForm      = errors.New("the URL is not of the form SCHEME://[USER[:PASSWORD]@]HOST[:PORT]")
	errUnescaped = fmt.Errorf("%w; %s", errForm, howToEscape)
)

const howToEscape = "in a user name or password, write # as %23, / as %2F, ? as %3F, @ as %40 and % as %25"

// ParseURL parses the URL of a broker. Its path is that of the WebSocket or the Unix socket.
func ParseURL(text string) (Endpoint, Credentials, error) {
	if strings.Contains(text, ",") && holdsAnotherURL(text) { // the later URLs would be taken for a path
		return Endpoint{}, Credentials{}, errors.New("give one URL, not a list")
	}
	scheme, rest, _ := strings.Cut(text, ":")
	scheme = strings.ToLower(scheme)
	rest, hasSlashes := strings.CutPrefix(rest, "//")
	if scheme == "unix" && rest != "" {
		first, _, _ := strings.Cut(rest, "/")
		isDrive := len(first) == len("C:") || strings.HasPrefix(first[min(1, len(first)):], `:\`)
		if strings.Contains(first, ":") && strings.Contains(rest, "@") && !isDrive {
			return Endpoint{}, Credentials{}, errors.New("a unix:// URL has only a path, and no user name or password")
		}
		return Endpoint{Socket: rest}, Credentials{}, nil
	}
	e, known := endpointOf(scheme)
	if !known {
		return e, Credentials{}, errScheme
	}
	if !hasSlashes {
		return e, Credentials{}, errForm
	}
	credentials, u, err := parseAuthority(rest, e.WebSocket)
	switch {
	case err != nil:
		return e, Credentials{}, err
	case !e.WebSocket && u.RequestURI() != "/":
		return e, Credentials{}, fmt.Errorf("a %s:// URL has no path here; only -L takes a topic", scheme)
	case strings.Contains(u.RawQuery, " "):
		return e, Credentials{}, errors.New("the URL's query is sent as it is written, so write a space in it as %20")
	case e.WebSocket && (u.Path != "" || u.RawQuery != ""):
		e.Path, e.Query = cmp.Or(u.EscapedPath(), "/"), u.RawQuery
	}
	if e.TLS && isSignedForAWS(e.Query) { // AWS takes such a URL on no other port
		e.Port = httpsPort
	}
	err = e.setHost(u.Host)
	if e.WebSocket && err == nil {
		authority, tail := cutAuthority(rest)
		e.InDoubt = mayEndPassword(authority, tail) && !e.isPlainlyBroker(u.Host)
	}
	return e, credentials, err
}

func isSignedForAWS(query string) bool { return strings.Contains(query, "X-Amz-Signature=") }

// holdsAnotherURL reports whether text has a second URL in it. A query may name a web page,
// so only a broker's URL counts there.
func holdsAnotherURL(text string) bool {
	start, query, _ := strings.Cut(strings.ToLower(text), "?")
	inQuery := func(scheme string) bool { return strings.Contains(query, scheme) }
	return strings.Count(start, "://") > 1 ||
		slices.ContainsFunc([]string{"mqtt://", "mqtts://", "ws://", "wss://", "unix://"}, inQuery)
}

// parseAuthority parses what follows the "://" of a URL. The user name and password
// may hold any unescaped character that leaves no doubt about where the host starts.
func parseAuthority(text string, hasPath bool) (Credentials, *url.URL, error) {
	authority, tail := cutAuthority(text)
	at := strings.LastIndexByte(tail, '@')
	if at >= 0 && (!hasPath || strings.HasSuffix(authority, ":") || strings.Contains(tail, "#")) {
		return Credentials{}, nil, errUnescaped
	}
	if strings.Contains(tail, "#") {
		return Credentials{}, nil, fmt.Errorf("%w; write # as %%23", errForm)
	}
	raw, host := cutCredentials(authority)
	name, nameErr := url.PathUnescape(raw.Username)
	password, passwordErr := url.PathUnescape(string(raw.Password))
	if nameErr != nil || passwordErr != nil {
		return Credentials{}, nil, errUnescaped
	}
	credentials := Credentials{Username: name}
	if raw.Password != nil {
		credentials.Password = []byte(password)
	}
	u, err := url.Parse("mqtt://" + host + tail)
	switch {
	case err != nil && at >= 0:
		return Credentials{}, nil, errUnescaped
	case err != nil || u.Host == "":
		return Credentials{}, nil, errForm
	}
	return credentials, u, nil
}

func cutAuthority(text string) (authority, tail string) {
	if end := strings.IndexAny(text, "/?#"); end >= 0 {
		return text[:end], text[end:]
	}
	return text, ""
}

// mayEndPassword reports whether an @ in a WebSocket's path or query may really be the end
// of a password. In ws://ann:12/3@host, the host was hardly meant to be ann.
func mayEndPassword(authority, tail string) bool {
	at := strings.LastIndexByte(tail, '@')
	return at >= 0 && strings.Contains(authority+tail[:at], ":")
}

// cutCredentials splits USER:PASSWORD@ off an authority, and leaves any percent-encoding in them as it is.
func cutCredentials(authority string) (credentials Credentials, hostPort string) {
	at := strings.LastIndexByte(authority, '@')
	if at < 0 {
		return Credentials{}, authority
	}
	name, password, found := strings.Cut(authority[:at], ":")
	credentials.Username = name
	if found {
		credentials.Password = []byte(password)
	}
	return credentials, authority[at+1:]
}

// ParseTopicURL parses the URL of -L as mosquitto does: what follows the host is
// a topic or a filter, and nothing is percent-decoded.
func ParseTopicURL(text string) (e Endpoint, credentials Credentials, topic string, err error) {
	scheme, rest, _ := strings.Cut(text, "://")
	e, known := endpointOf(strings.ToLower(scheme))
	if !known {
		return e, credentials, "", errors.New("the URL must start with mqtt://, mqtts://, ws:// or wss://")
	}
	authority, topic, found := strings.Cut(rest, "/")
	if !found {
		return e, credentials, "", errors.New("the URL has no topic; the form is mqtt://[USER[:PASSWORD]@]HOST[:PORT]/TOPIC")
	}
	credentials, hostPort := cutCredentials(authority)
	err = e.setHost(hostPort)
	if strings.Contains(topic, "@") && (err != nil || strings.HasSuffix(hostPort, ":")) {
		const noSlash = "a user name or password here cannot have a /, and nothing is decoded, so give those with -u and -P"
		return e, Credentials{}, "", fmt.Errorf("%w; %s", errForm, noSlash)
	}
	if err != nil {
		return e, Credentials{}, "", err
	}
	if e.WebSocket && (isSignedForAWS(topic) || strings.HasPrefix(topic, "mqtt?") && strings.Contains(topic, "=")) {
		return e, Credentials{}, "", errors.New("the path here is the topic, and this one looks like a WebSocket's path and query; " +
			"give such a URL with --brokers or MQ_URL")
	}
	e.InDoubt = mayHoldHost(topic) && strings.Contains(authority, ":") && !e.isPlainlyBroker(hostPort)
	return e, credentials, topic, nil
}

// mayHoldHost reports whether a topic could be the end of a password, a host, and the real topic.
func mayHoldHost(topic string) bool {
	return strings.Contains(topic, "@") && regexp.MustCompile(`@[\w.:\[\]-]+/`).MatchString(topic)
}

// isPlainlyBroker reports whether the host and port are unlikely to be pieces of a user name and password.
func (e Endpoint) isPlainlyBroker(hostPort string) bool {
	return strings.ContainsAny(e.Host, ".:") || strings.EqualFold(e.Host, "localhost") ||
		strings.HasSuffix(hostPort, ":1883") || strings.HasSuffix(hostPort, ":8883")
}

// IsHost reports whether text can be a host name or an address, without brackets.
func IsHost(text string) bool {
	if strings.ContainsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune("/?#@[]", r)
	}) {
		return false
	}
	_, err := netip.ParseAddr(text)
	return err == nil || !strings.ContainsAny(text, ":%")
}

func (e *Endpoint) setHost(hostPort string) error {
	u := url.URL{Host: hostPort}
	e.Host = u.Hostname()
	if !IsHost(e.Host) || strings.Contains(e.Host, ":") && !strings.HasPrefix(hostPort, "[") {
		return errForm
	}
	if u.Port() != "" {
		port, err := strconv.ParseUint(u.Port(), 10, 16)
		if err != nil {
			return errors.New("the URL's port is over 65535")
		}
		e.Port = int(port)
	}
	return nil
}

// HideIfInDoubt takes the host, port and path out of a failure to reach them, if they may
// be pieces of a password.
func (e Endpoint) HideIfInDoubt(err error) error {
	if !e.InDoubt {
		return err
	}
	text := strings.ReplaceAll(err.Error(), e.Address(), "***")
	if len(e.Path) > len("/") {
		text = strings.ReplaceAll(text, e.Path, "***")
	}
	hostOrPort := regexp.QuoteMeta(e.Host) + `|` + strconv.Itoa(e.Port)
	pieces := regexp.MustCompile(`(?i)(^|[^[:alnum:]])(` + hostOrPort + `)([^[:alnum:]]|$)`)
	return fmt.Errorf("%s; the host is not shown, since an @ follows it in the URL and so it may be a piece of a password; %s; "+
		"-L decodes nothing, so there give those with -u and -P", pieces.ReplaceAllString(text, "$1***$3"), howToEscape)
}
