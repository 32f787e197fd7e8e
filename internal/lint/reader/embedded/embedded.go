// Package embedded is what the readers of commands in other kinds of file have in common.
//
// Such a file is a host. Its reader cuts out each command, does to it what the host's own
// program does, and passes the result to a [Host], which has the shell reader find the calls.
// Where the host's program would damage a topic, the reader records a [Loss].
package embedded

import (
	"fmt"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// A Format is what holds for every command in one kind of file.
type Format struct {
	// DoublesDollar is set when a $ that is meant for the command has to be written $$.
	DoublesDollar bool
	// IsYAML is set when " #" after a command starts a comment of YAML's.
	IsYAML bool
}

// A Host collects the calls in the commands of one file.
type Host struct {
	Format
	File    *textfile.File
	Options reader.Options

	document model.Document
	losses   []Loss
	// A value that several commands use has its loss reported once.
	reported map[textfile.Place]bool
	// hasDirective caches whether a line has a comment for lint, since one line can have many commands.
	hasDirective map[int]bool
	budget       int // how many more bytes may be substituted and read
}

// The text that a file's variables and aliases expand to is limited to
// baseBudget bytes, and budgetPerByte more for each byte of the file.
const (
	baseBudget    = 1 << 20
	budgetPerByte = 8
)

// NewHost returns the host for a file.
func NewHost(file *textfile.File, options reader.Options, format Format) *Host {
	return &Host{
		Format:       format,
		File:         file,
		Options:      options,
		reported:     map[textfile.Place]bool{},
		hasDirective: map[int]bool{},
		budget:       baseBudget + budgetPerByte*len(file.Text),
	}
}

// Documents returns what has been read, as the result of a reader.
func (h *Host) Documents() []*model.Document { return []*model.Document{&h.document} }

// Skip records a part of the file that could not be read.
func (h *Host) Skip(err error) { h.document.Skipped = append(h.document.Skipped, err) }

// Spend counts bytes of expanded text, and reports whether they are within the file's limit.
func (h *Host) Spend(size int) bool {
	if h.budget < 0 {
		return false
	}
	h.budget -= size + 1
	if h.budget < 0 {
		h.Skip(fmt.Errorf("%s: its commands expand past the limit of %d MiB and %d times its size", h.File.Path, baseBudget>>20, budgetPerByte))
	}
	return h.budget >= 0
}
