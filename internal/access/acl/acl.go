// Package acl reads access rules, in mosquitto's format or as artemis_roles, and
// says what they allow.
//
// A [List] is the rules as they are written. A [Guard] is a list that is indexed for a
// broker, and makes the [Permissions] of each session. A [Policy] answers mq lint's
// questions about whole filters. A pattern is a rule for every client, with %u for its
// user name and %c for its client id.
package acl

import (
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
	// distinguished is set when users are the distinguished names of certificates.
	distinguished bool
	// exact is set when a name must be spelt as in the file, even if it is a distinguished one.
	exact bool
	// byUser has all but the patterns, by keyOf. It also has a key for a user with no rules.
	byUser   map[string][]Rule
	patterns []Rule
}

// Parse reads a file in either format.
func Parse(file *textfile.File) (*List, error) {
	if !yamldoc.HasTopKey(file.Text, "artemis_roles") {
		return ParseMosquitto(file)
	}
	documents, err := yamldoc.Parse(file)
	list := &List{distinguished: true, byUser: map[string][]Rule{}}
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
func ParseMosquitto(file *textfile.File) (*List, error) { return parseLines(file, false) }

// ParseExactly reads mosquitto's format so that it grants nothing that mosquitto would not. It compares
// names letter for letter, and refuses a line that mosquitto would refuse or split elsewhere.
func ParseExactly(file *textfile.File) (*List, error) { return parseLines(file, true) }

func parseLines(file *textfile.File, exact bool) (*List, error) {
	list := &List{exact: exact, byUser: map[string][]Rule{}}
	user := ""
	for number := range len(file.Lines()) {
		line := SplitLine(file, number+1)
		if err := line.Check(); err != nil {
			return nil, err
		}
		if exact && !line.isExact() {
			return nil, line.Keyword.Errorf("mosquitto needs the words of this line in lower case, and spaces in place of tabs")
		}
		switch line.Kind {
		case UserLine:
			user = line.Argument.Text
			list.byUser[list.keyOf(user)] = list.RulesOf(user) // so that the user is known even with no rules
		case TopicLine:
			list.add(Rule{User: user, Access: line.Access(), Filter: line.Argument})
		case PatternLine:
			list.add(Rule{Pattern: true, Access: line.Access(), Filter: line.Argument})
		}
	}
	return list, nil
}

func (l *List) add(rule Rule) {
	l.Rules = append(l.Rules, rule)
	if rule.Pattern {
		l.patterns = append(l.patterns, rule)
	} else {
		key := l.keyOf(rule.User)
		l.byUser[key] = append(l.byUser[key], rule)
	}
}

// RulesOf returns the rules under a user's name. "" is an anonymous client.
func (l *List) RulesOf(user string) []Rule { return l.byUser[l.keyOf(user)] }

func (l *List) keyOf(user string) string {
	if l.exact {
		return user
	}
	return artemis.UserKey(user)
}

// A Client is one whose access is checked. With neither a Name nor a Subject it is anonymous.
type Client struct {
	Name    string // the user name, which a password has proved
	Subject string // that of a verified certificate, in place of a Name
	ID      string
}

// identify returns the key of the client's own rules, and what %u stands for.
func (l *List) identify(c Client) (key, name string) {
	if c.Subject == "" {
		return l.keyOf(c.Name), c.Name
	}
	key = artemis.UserKey(c.Subject)
	name = artemis.CommonName(c.Subject)
	// In mosquitto's format, a subject that the file does not name gets the rules of its common name.
	// That name must not be empty, as an anonymous client's is, nor look like someone else's subject.
	if _, named := l.byUser[key]; !named && !l.distinguished && name != "" && !artemis.IsDistinguished(name) {
		key = name
	}
	return key, name
}
