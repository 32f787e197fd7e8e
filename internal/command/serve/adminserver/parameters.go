package adminserver

import (
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/mq/internal/text/words"
	"example.com/mq/pkg/embedbroker"
	"example.com/mq/pkg/match"
)

const defaultPeekCount = 10

// parameters are those of a request's query. A text is empty if it was not given.
type parameters struct {
	id, user, topic string
	group, client   string
	n               int
	full, dryRun    bool
}

func (p *parameters) queue() embedbroker.Queue {
	if p.group != "" {
		return embedbroker.GroupQueue(p.group)
	}
	return embedbroker.ClientQueue(p.client)
}

// parseParameters refuses whatever it would otherwise ignore, since that could be a dry_run.
func parseParameters(r *http.Request, allowed []string) (parameters, error) {
	p := parameters{n: defaultPeekCount}
	if err := checkForm(r); err != nil {
		return p, err
	}
	values, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return p, badRequest("the query is malformed: %v; percent-encode each value, and put & between parameters", err)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch {
		case len(allowed) == 0:
			return p, badRequest("unknown parameter %.40q; %s takes none", name, r.URL.Path)
		case !slices.Contains(allowed, name):
			return p, badRequest("unknown parameter %.40q; %s takes %s", name, r.URL.Path, words.Or(allowed))
		case len(values[name]) > 1:
			return p, badRequest("%s is given %d times; give it once", name, len(values[name]))
		}
		if err := p.set(name, values.Get(name)); err != nil {
			return p, badRequest("%s: %v", name, err)
		}
	}
	return p, p.checkSubject(allowed)
}

// checkForm looks for parameters outside the query, and for a client that could not see a cut.
func checkForm(r *http.Request) error {
	if !r.ProtoAtLeast(1, 1) {
		return badRequest("%s cannot show that an answer was cut short; use HTTP/1.1", r.Proto)
	}
	if strings.Contains(r.URL.RawQuery, "#") {
		return badRequest("the query has a bare #; write it as %%23")
	}
	for name := range r.Header {
		if lower := strings.ToLower(name); strings.Contains(lower, "dry") && strings.HasSuffix(lower, "run") {
			return badRequest("the header %.40q means nothing here; put dry_run=true in the query", name)
		}
	}
	if _, err := io.ReadFull(r.Body, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return badRequest("a request has no body; put the parameters in the query, as curl does with -G")
	}
	return nil
}

func (p *parameters) set(name, value string) (err error) {
	switch {
	case value == "":
		return errors.New("the value is empty; in a script, look for an unset variable")
	case len(value) > match.MaxLength:
		return errors.New("the value is over 65,535 bytes, which no name in MQTT can be")
	case !utf8.ValidString(value):
		return errors.New("the value is not UTF-8, as every name in MQTT is")
	}
	switch name {
	case "id":
		p.id = value
	case "user":
		p.user = value
	case "topic":
		p.topic = value
		err = match.CheckTopic(value)
	case "group":
		p.group = value
	case "client":
		p.client = value
	case "n":
		p.n, err = parseCount(value)
	case "full":
		p.full, err = parseBool(value)
	case "dry_run":
		p.dryRun, err = parseBool(value)
	}
	return err
}

func parseCount(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("give a whole number, 1 or more")
	}
	return n, nil
}

func parseBool(text string) (bool, error) {
	if text != "true" && text != "false" {
		return false, errors.New("give true or false")
	}
	return text == "true", nil
}

// checkSubject makes sure that a route that acts on a client or a group is given exactly one.
func (p *parameters) checkSubject(allowed []string) error {
	switch {
	case p.group != "" && p.client != "":
		return badRequest("give group or client, not both")
	case p.group != "" || p.client != "" || !slices.Contains(allowed, "client"):
		return nil
	case slices.Contains(allowed, "group"):
		return badRequest("give group or client in the query")
	}
	return badRequest("give client in the query")
}
