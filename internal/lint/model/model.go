// Package model is what lint's readers hand to its rules, and what the rules report.
//
// A use is one topic or filter at one place in a file, with what is done with it.
// A client is the uses that share a connection. A document is all the uses that
// are judged together: a whole file, or one YAML document of it. A finding is one
// mistake, and its subject is the text that it is about.
//
// The text of a use may have parts that stand for something else. A placeholder is
// a {name} in a template, and stands for any one level. An unknown is a mark that a
// reader put where the text is only known at run time, and may stand for anything.
package model

import (
	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/access/artemis"
	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
)

// A Subject is text at a place in a file, about which there can be a finding.
type Subject struct {
	textfile.Value
	// Statement is the first line of the command that holds the text, or zero.
	// A comment above that line can silence a finding.
	Statement int32
	// Unrolled is set when the reader has been over this place before, and is now
	// trying one value of a loop's variable.
	Unrolled bool
}

// A Role is what a topic or filter is used for.
type Role byte

// The roles.
const (
	Subscribe Role = iota
	Publish
	Exclude // a filter for the messages that a client ignores, or for unsubscribing
	Allow   // a filter in an access rule that grants
	Deny    // a filter in an access rule that denies
)

func (r Role) String() string {
	return [...]string{"subscribe", "publish", "exclude", "allow", "deny"}[r]
}

// UnknownQoS is the QoS of a use that states none.
const UnknownQoS = -1

// A Use is a topic or a filter as it was written. It may be invalid.
type Use struct {
	Subject
	QoS      int
	Role     Role
	Template bool // {braces} in the text are placeholders

	Retain        bool // the publish is retained
	NoLocal       bool // the subscription has the option No Local
	WantsRetained bool // the subscription is made for the retained messages
	Probe         bool // the subscription is made only to see whether the broker answers
	// Forwarded is set on the uses of a bridge. With the role Publish, the use
	// is a publish of whatever matches the text, which is a filter.
	Forwarded bool
	// WildcardsAreText is set for a policy's rule on topics, in which + and # stand only for themselves.
	WildcardsAreText bool

	// Reason says why the text is unresolved, where a reader knows more than that it is
	// only known at run time. It is a clause, such as "secrets.yaml is not in the tree".
	Reason string
}

// NewUse returns a use that states no QoS.
func NewUse(role Role, text textfile.Value) *Use {
	return &Use{Subject: Subject{Value: text}, Role: role, QoS: UnknownQoS}
}

// A Client is one connection to the broker.
type Client struct {
	Uses []*Use

	// Name and User are for looking up the client in the document's ACL.
	Name, User string
	// ID and Version are the client id and the protocol version, where they are given.
	ID, Version *Subject
	// BeforeV5 is set when the client is certain to speak MQTT 3.
	BeforeV5 bool
	// SubscribesAtOnce is set when the client sends all its filters in one SUBSCRIBE.
	SubscribesAtOnce bool
	// MayRepeat is set when a filter is listed once for each purpose, and subscribed to only once.
	MayRepeat bool
}

// A Scope says how much of a system a document describes, and so what it means
// that a topic has no subscriber there, or a filter no publisher.
type Scope byte

// The scopes.
const (
	// Fragment is some calls or filters. Topics and filters are not compared.
	Fragment Scope = iota
	// Application is one of several programs. A use with no counterpart is a
	// mistake only if it nearly has one.
	Application
	// System is every publisher and every subscriber.
	System
)

// A Document is the uses that are judged together. Most readers fill in only Clients.
type Document struct {
	Clients []*Client
	Scope   Scope
	// Like is the broker that the document names, or nil.
	Like *dialect.Dialect
	// Example is set when the document shows people what to type, and is not run as it stands.
	Example bool
	// Test is set for a program's tests, which use wrong topics on purpose. Their findings are not reported.
	Test bool
	// Expansions are the topics that never reach their command as they were written.
	Expansions []Expansion
	// YAMLComments are the filters that an unquoted # turned into comments. The text of each is the comment.
	YAMLComments []*Use

	// Includes are the files that this one names, and that are to be read as documents of their own.
	Includes []Include
	// Skipped says which parts could not be read, where that is no fault of the file's: a
	// statement that the parser does not know, or an included file that is not in the tree.
	Skipped []error

	// HasACL is set when the document names an ACL, which replaces the broker's
	// default one. ACL is nil all the same if that file could not be read.
	HasACL bool
	ACL    *acl.List
	// Plan is set when there is a plan whose expectations are to be tested.
	Plan *plan.Plan

	// ACLSections are the rules of an ACL file: those of each user, and the patterns.
	ACLSections [][]*ACLRule
	// ACLFile is set when the document is such a file.
	ACLFile *ACLFile
	// Policy has the topics of other access rules, such as those of AWS IoT.
	Policy  []*Use
	Artemis Artemis
}

// AddCall adds the uses of one call or setting as a client of their own. Source code and
// configuration files rarely show which of their uses share a connection at one time.
func (d *Document) AddCall(uses ...*Use) { d.Clients = append(d.Clients, &Client{Uses: uses}) }

// An Include is a file that is known for what it is because another one names it.
type Include struct {
	Path string // as [reader.Tree.Locate] gave it
	Type string // the name of its reader
}

// An ACLRule is a line of an ACL file that grants or denies a filter.
type ACLRule struct {
	Use
	Access acl.Access
	// Pattern is set when %u and %c in the filter stand for the user's name and the client id.
	Pattern bool
}

// An ACLFile is an ACL in mosquitto's format, as it is written.
type ACLFile struct {
	// Lines are those that could be read and are not blank.
	Lines []acl.Line
	// Partial is set when other lines could not be read, or a template decides which lines there are.
	Partial bool
	// ByteOrderMark is the start of a file that has one, or nil.
	ByteOrderMark *Subject
	// NoPasswords is set when the file has no user line, and its broker is known to let in anyone without a password.
	NoPasswords bool
}

// Artemis is what a deployment of ActiveMQ Artemis configures.
type Artemis struct {
	// Topics are those of the roles, without the ones that a template fills in.
	Topics []*Use
	// Roles are judged against each other, so there are none unless all could be read.
	Roles           []artemis.Role
	AddressDefaults []Setting
}

// A Setting is a key of a configuration file. Its subject is the value.
type Setting struct {
	Key string
	Subject
}
