// Package reader defines a reader: what turns one kind of file into topic uses.
//
// Each reader is a package under this one, with a variable named Reader, and has one
// line in the list in internal/lint/readers.go. A reader reports what a file says,
// valid or not. It judges no topic, knows no broker's limits, and calls no rule.
package reader

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

// A Reader reads one kind of file.
type Reader struct {
	// Name is the reader's value of --type.
	Name string
	// Doc names its files in the plural, for the help.
	Doc string

	// MatchName reports whether a file is the reader's by its name alone, and
	// MatchContent whether it is by what it holds. Either may be nil. No
	// MatchContent is called for a file that some reader knows by its name.
	MatchName    func(Name) bool
	MatchContent func(*Candidate) bool

	// Read returns the documents in a file. An error is a fault of the file itself,
	// such as its syntax. Documents that are returned with an error are still judged.
	// It is called for several files at once.
	Read func(*textfile.File, Options) ([]*model.Document, error)
	// MustParse is set for files that exist only to declare topics. A fault in one makes
	// the run exit 2 even if the file was found in a folder, where others are skipped.
	MustParse bool
}

// Options is what a reader may need to know beyond its file.
type Options struct {
	// Flags returns the flags of one of mq's commands, or nil if there is no such command.
	Flags func(command string) *pflag.FlagSet
	// Tree is the other files of the run.
	Tree *Tree
}

// ErrOtherKind says that a file is not what its name or its content suggested.
// For a file that was found in a folder that is never an error, and the file is skipped.
var ErrOtherKind = errors.New("does not look like")

// OtherKind returns an [ErrOtherKind] that says what the file was taken for.
func OtherKind(file *textfile.File, what string) error {
	return fmt.Errorf("%s %w %s", file.Path, ErrOtherKind, what)
}
