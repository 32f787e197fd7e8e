// Package acl reads access rules, in mosquitto's format or as artemis_roles, and
// says what they allow.
package acl

import (
	"strings"

	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Access is what a rule allows.
type Access byte

// The kinds of access. A rule that denies has none.
const (
	Deny  Access = 0
	Read  Access = 1
	Write Access = 2
)

var accessWords = map[string]Access{"read": Read, "write": Write, "readwrite": Read | Write, "deny": Deny}

// A Rule is one topic or pattern line. Its filter has not been checked.
type Rule struct {
	User    string // "" for anonymous clients, and for a pattern
	Pattern bool   // it is for everyone, with %u and %c filled in
	Access  Access
	Filter  textfile.Value
}

// A List is the rules of one file, in order.
type List struct {
	Rules []Rule
	// distinguished is set when users are the subjects of certificates.
	distinguished bool
	// owned holds the rules by artemis.UserKey, also of a user that has none, and patterns the rest.
	owned    map[string][]Rule
	patterns []Rule
}

// Parse reads a file in either format.
func Parse(file *textfile.File) (*List, error) {
	if !yamldoc.HasTopKey(file.Text, "artemis_roles") {
		return ParseMosquitto(file)
	}
	documents, err := yamldoc.Parse(file)
	list := &List{distinguished: true, owned: map[string][]Rule{}}
	for _, document := range documents {
		if !document.Get("artemis_roles").Exists() {
			continue
		}
		roles, err := artemis.Roles(document)
		if err != nil {
			return nil, err
		}
		for _, role := range roles {
			if role.Send {
				list.add(Rule{User: role.User, Access: Write, Filter: role.Topic})
			}
			if role.Consume {
				list.add(Rule{User: role.User, Access: Read, Filter: role.Topic})
			}
		}
	}
	return list, err
}

// ParseMosquitto reads mosquitto's format.
func ParseMosquitto(file *textfile.File) (*List, error) {
	list, user := &List{owned: map[string][]Rule{}}, ""
	for i, line := range file.Lines() {
		line = strings.TrimRight(line, blanks)
		place := textfile.Place{File: file, Line: i + 1}
		keyword, rest := cutWord(line)
		switch keyword = strings.ToLower(keyword); {
		case keyword == "" || keyword[0] == '#':
		case strings.Contains(keyword, ":"): // not quoted, since this may be the password file
			return nil, place.Errorf("a line must start with user, topic or pattern, and no colon")
		case keyword != "user" && keyword != "topic" && keyword != "pattern":
			return nil, place.Errorf("a line must start with user, topic or pattern, not %.40q", keyword)
		case rest == "":
			return nil, place.Errorf("nothing follows %q", keyword)
		case keyword == "user":
			user = rest
			list.owned[artemis.UserKey(user)] = list.RulesOf(user)
		default:
			rule := Rule{Pattern: keyword == "pattern", Access: Read | Write}
			if word, filter := cutWord(rest); filter != "" {
				var known bool
				if rule.Access, known = accessWords[strings.ToLower(word)]; !known {
					return nil, place.Errorf("%.40q is not read, write, readwrite or deny; a topic with a space needs one of them first", word)
				}
				rest = filter
			}
			if place.Offset = len(line) - len(rest); !rule.Pattern {
				rule.User = user
			}
			rule.Filter = textfile.Value{Text: rest, Place: place}
			list.add(rule)
		}
	}
	return list, nil
}

const blanks = " \t"

func cutWord(text string) (word, rest string) {
	text = strings.TrimLeft(text, blanks)
	if end := strings.IndexAny(text, blanks); end >= 0 {
		return text[:end], strings.TrimLeft(text[end:], blanks)
	}
	return text, ""
}

func (l *List) add(rule Rule) {
	if l.Rules = append(l.Rules, rule); rule.Pattern {
		l.patterns = append(l.patterns, rule)
	} else {
		key := artemis.UserKey(rule.User)
		l.owned[key] = append(l.owned[key], rule)
	}
}

// RulesOf returns the rules under a user's name. "" is an anonymous client.
func (l *List) RulesOf(user string) []Rule { return l.owned[artemis.UserKey(user)] }

// A Client is who asks. With neither a Name nor a Subject it is anonymous.
type Client struct {
	Name    string // that a password proved
	Subject string // of a verified certificate, in place of a Name
	ID      string
}

// identify returns the key of the client's own rules, and what %u stands for.
func (l *List) identify(c Client) (key, name string) {
	if c.Subject == "" {
		return artemis.UserKey(c.Name), c.Name
	}
	key, name = artemis.UserKey(c.Subject), artemis.CommonName(c.Subject)
	// A common name must pass neither for another's subject nor for no name at all.
	if _, named := l.owned[key]; !named && !l.distinguished && name != "" && !artemis.IsDistinguished(name) {
		key = name
	}
	return key, name
}
