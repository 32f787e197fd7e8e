// Package plan reads mq.yaml: who publishes what, who subscribes to what, and
// what should reach whom.
package plan

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/words"
	"example.com/mq/internal/text/yamldoc"
)

// MaxInstances is the most copies of one client.
const MaxInstances = 1000

// A Plan is a well-formed mq.yaml. Its topics and filters have not been checked.
type Plan struct {
	Like    *dialect.Dialect // nil when the plan names none
	ACL     textfile.Value   // a path, or empty
	Clients []Client
	Expect  []Expectation
}

// A Client is one program, of which several instances may run.
type Client struct {
	Name, User string
	Instances  int
	Publishes  []Entry
	Subscribes []Entry
}

// An Entry is a topic that a client publishes to, or a filter that it subscribes to.
type Entry struct {
	textfile.Value
	QoS             int
	Retain, NoLocal bool
}

// An Expectation says whom a topic must reach, and whom it must not.
type Expectation struct {
	Topic          textfile.Value
	Reaches, Never []textfile.Value
}

// A parser keeps its first error and carries on, so that its callers need no check after each step.
type parser struct{ err error }

func (r *parser) fail(n yamldoc.Node, format string, args ...any) {
	if r.err == nil {
		r.err = n.Place().Errorf(format, args...)
	}
}

// Parse reads a plan.
func Parse(file *textfile.File) (*Plan, error) {
	documents, err := yamldoc.Parse(file)
	if err != nil {
		return nil, fmt.Errorf("%w; put a topic in quotes if it starts with { or *, or has a { inside { } or [ ]", err)
	}
	documents = slices.DeleteFunc(documents, yamldoc.Node.IsNull)
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s has %d YAML documents, and a plan is one", file.Path, len(documents))
	}
	var r parser
	p := &Plan{}
	root := r.mapping(documents[0], "a plan", "like", "acl", "clients", "expect")
	if like := root.Get("like"); !like.IsNull() {
		p.Like, err = dialect.Named(r.text(like, "like").Text)
		if err != nil {
			r.fail(like, "%w", err)
		}
	}
	if acl := root.Get("acl"); !acl.IsNull() {
		p.ACL = r.text(acl, "acl")
		if !filepath.IsAbs(p.ACL.Text) {
			p.ACL.Text = filepath.Join(filepath.Dir(file.Path), p.ACL.Text)
		}
	}
	known := map[string]bool{}
	for name, body := range r.mapping(root.Get("clients"), "clients").Pairs() {
		p.Clients = append(p.Clients, r.client(name, body))
		known[name.Text()] = true
	}
	if len(p.Clients) == 0 {
		r.fail(root, "the plan has no clients")
	}
	for _, item := range r.list(root.Get("expect"), "expect") {
		p.Expect = append(p.Expect, r.expectation(item, p.Clients, known))
	}
	return p, r.err
}

func (r *parser) client(name, body yamldoc.Node) Client {
	body = r.mapping(body, "a client", "user", "instances", "publishes", "subscribes")
	c := Client{Name: r.text(name, "a client's name").Text}
	c.Instances = r.number(body, "instances", 1, MaxInstances)
	if c.Name == "" || strings.ContainsFunc(c.Name, unicode.IsControl) {
		r.fail(name, "a client's name cannot be empty, or hold a control character")
	}
	if user := body.Get("user"); !user.IsNull() {
		c.User = r.text(user, "user").Text
	}
	for _, item := range r.list(body.Get("publishes"), "publishes") {
		c.Publishes = append(c.Publishes, r.entry(item, "topic", "retain"))
	}
	for _, item := range r.list(body.Get("subscribes"), "subscribes") {
		c.Subscribes = append(c.Subscribes, r.entry(item, "filter", "no-local"))
	}
	return c
}

// entry reads a topic or filter alone, or a mapping that has it under key, with a QoS and one flag.
func (r *parser) entry(item yamldoc.Node, key, flag string) Entry {
	if !item.IsMapping() {
		return Entry{Value: r.text(item, "a "+key)}
	}
	if first, value, found := firstPair(item); found && first != key && value.IsNull() {
		r.fail(item, "YAML reads this as a mapping; put a %s that starts with { in quotes", key)
	}
	r.mapping(item, "an entry", key, "qos", flag)
	return Entry{
		Value:   r.required(item, key),
		QoS:     r.number(item, "qos", 0, 2),
		Retain:  r.flag(item, "retain"),
		NoLocal: r.flag(item, "no-local"),
	}
}

func firstPair(mapping yamldoc.Node) (key string, value yamldoc.Node, found bool) {
	for key, value := range mapping.Pairs() {
		return key.Text(), value, true
	}
	return "", value, false
}

func (r *parser) expectation(item yamldoc.Node, clients []Client, known map[string]bool) Expectation {
	r.mapping(item, "an expectation", "topic", "reaches", "never")
	if r.err != nil {
		return Expectation{}
	}
	names := func(key string) (values []textfile.Value) {
		for _, name := range r.list(item.Get(key), key) {
			values = append(values, r.text(name, "a client's name"))
			// Only the first error is kept, so the search for a near name is made only for that one.
			if !known[name.Text()] && r.err == nil {
				r.fail(name, "there is no client %.80q; did you mean %q?", name.Text(), nearestClient(name.Text(), clients))
			}
		}
		return values
	}
	e := Expectation{Topic: r.required(item, "topic")}
	e.Reaches = names("reaches")
	e.Never = names("never")
	if len(e.Reaches)+len(e.Never) == 0 {
		r.fail(item, "this expects nothing; name a client under reaches or never")
	}
	return e
}

func nearestClient(name string, clients []Client) string {
	var names []string
	for _, c := range clients {
		names = append(names, c.Name)
	}
	return words.Nearest(name, names)
}

// mapping checks that n is a mapping or null, with no other keys than those given, and returns it.
func (r *parser) mapping(n yamldoc.Node, what string, keys ...string) yamldoc.Node {
	if !n.IsMapping() && !n.IsNull() {
		r.fail(n, "%s must be a mapping of keys to values", what)
	}
	r.err = cmp.Or(r.err, n.CheckKeys(keys...))
	return n
}

// list returns the items of n. It takes a scalar as a list of one.
func (r *parser) list(n yamldoc.Node, what string) []yamldoc.Node {
	switch {
	case n.IsMapping():
		r.fail(n, "%s must be a list; start each entry with a dash", what)
	case n.IsScalar():
		return []yamldoc.Node{n}
	}
	return n.Items()
}

// text returns a scalar. A null gives "" and no error, so that lint can report an empty topic at its place.
func (r *parser) text(n yamldoc.Node, what string) textfile.Value {
	if n.IsMapping() || n.IsList() {
		r.fail(n, "%s must be text; put it in quotes", what)
	}
	return n.Value()
}

func (r *parser) required(mapping yamldoc.Node, key string) textfile.Value {
	if n := mapping.Get(key); n.Exists() {
		return r.text(n, key)
	}
	r.fail(mapping, "this entry has no %s", key)
	return textfile.Value{}
}

// number returns the whole number under key, or least when the key is absent.
func (r *parser) number(mapping yamldoc.Node, key string, least, most int) int {
	n := mapping.Get(key)
	if !n.Exists() {
		return least
	}
	value, err := strconv.Atoi(n.Text())
	if err != nil || value < least || value > most {
		r.fail(n, "%s must be a whole number from %d to %d", key, least, most)
	}
	return value
}

func (r *parser) flag(mapping yamldoc.Node, key string) (value bool) {
	n := mapping.Get(key)
	if !n.Exists() {
		return false
	}
	if ok := n.Decode(&value); !ok {
		r.fail(n, "%s must be true or false", key)
	}
	return value
}
