package model

// An Expansion is a topic that does not reach its command as it was meant. With only
// its first four fields set, it is one that the shell changes.
type Expansion struct {
	Subject
	Role Role
	// Variable is the start of the topic that is taken for a variable, such as
	// "share". It is empty when the # of a filter is taken for a comment.
	Variable string
	// Left is the text that the command gets. It may hold unknowns.
	Left string

	Change Change
	// By names the program that makes the change, or is empty for the shell.
	By string
	// Spelling is what to write in this file for the variable or the #, such as "$$SYS".
	// It is empty if that is no different from what a shell script has.
	Spelling string
	// Protection is what the spelling needs as well, where a shell reads it.
	Protection Protection
}

// A Change is what happens to the topic of an [Expansion].
type Change byte

// The changes.
const (
	// Removed is for a variable that is replaced with nothing, and for a # that starts a comment.
	Removed Change = iota
	// FirstLetterRemoved is for make, which reads $SYS as the variable $S and then YS.
	FirstLetterRemoved
	// ArgumentRemoved is for systemd, which reads all of $SYS/a as the name of a variable.
	ArgumentRemoved
	// ProcessID is for a $$SYS that reaches a shell, which puts a number in place of $$.
	ProcessID
	// EscapeKept is for a $$SYS or \$SYS whose escape nothing removes.
	EscapeKept
)

// A Protection is a way to keep a shell from expanding a variable.
type Protection byte

// The protections. Where a command is itself in quotes, only one of the two ways is simple.
const (
	QuotesOrBackslash Protection = iota
	SingleQuotes
	Backslash
	QuotesAndBackslash // two shells read it in turn
	NoBackslash        // it has one too many
	NoProtection       // it has one already, or no shell reads it
)
