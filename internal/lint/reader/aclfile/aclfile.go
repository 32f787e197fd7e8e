// Package aclfile reads an ACL in mosquitto's format, with the parser that mq serve uses.
package aclfile

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/linefile"
	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.acl, acl and aclfile, and a file of any other name that holds an ACL.
var Reader = &reader.Reader{
	Name:         "acl",
	Doc:          "mosquitto ACL files",
	MatchName:    matchName,
	MatchContent: matchContent,
	Read:         read,
	MustParse:    true,
}

// A builder gathers the document of one file.
type builder struct {
	template *linefile.Template
	document *model.Document
	faults   []error
	hasRule  bool // a line starts as a rule does, valid or not

	user string
	// sections has the index in the document of each section that may still grow.
	sections map[owner]int
}

// An owner is whom the rules of a section are for.
type owner struct {
	user    string
	pattern bool
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	written := &model.ACLFile{ByteOrderMark: byteOrderMark(file)}
	b := &builder{template: linefile.Mask(file), document: &model.Document{ACLFile: written}, sections: map[owner]int{}}
	for _, line := range b.template.Generated {
		b.document.Skipped = linefile.AddFault(b.document.Skipped, linefile.Unreadable(line))
	}
	for number := range len(file.Lines()) {
		b.readLine(number + 1)
	}
	written.NoPasswords = b.user == "" && takesNoPasswords(options.Tree, filepath.Dir(file.Path))
	switch {
	case len(b.faults) == 0:
	case !b.hasRule:
		// Other programs call their files ACLs too.
		return nil, errors.Join(b.faults[0], reader.OtherKind(file, "mosquitto's ACL format"))
	case !matchName(reader.NameOf(file.Path)):
		b.faults = append(b.faults, reader.OtherKind(file, "an ACL throughout"))
	}
	return []*model.Document{b.document}, errors.Join(b.faults...)
}

func (b *builder) readLine(number int) {
	line := acl.SplitLine(b.template.Masked, number)
	b.hasRule = b.hasRule || line.IsRule()
	if b.template.StartsWithTag(number) {
		b.endSections()
	}
	if line.Kind == acl.BlankLine {
		return
	}
	accessIsUnknown := linefile.HasTag(line.AccessWord.Text)
	if err := line.Check(); err != nil && !accessIsUnknown {
		b.faults = linefile.AddFault(b.faults, err)
		b.endSections()
		return
	}
	line.Keyword = b.template.Unmask(line.Keyword)
	line.AccessWord = b.template.Unmask(line.AccessWord)
	line.Argument = b.template.Unmask(line.Argument)
	b.document.ACLFile.Lines = append(b.document.ACLFile.Lines, line)
	switch {
	case line.Kind == acl.UserLine:
		b.user = line.Argument.Text
	case accessIsUnknown:
		b.endSections()
		b.addRule(line)
		b.endSections()
	case line.IsRule():
		b.addRule(line)
	}
}

// endSections keeps the rules so far from being compared with later ones. A line
// that is not understood may name another user, or start another branch of a template.
func (b *builder) endSections() {
	b.document.ACLFile.Partial = true
	if len(b.sections) > 0 {
		b.sections = map[owner]int{}
	}
}

// addRule gathers the rules of each user, wherever they are in the file, and the patterns.
func (b *builder) addRule(line acl.Line) {
	key := owner{user: b.user}
	if line.Kind == acl.PatternLine {
		key = owner{pattern: true}
	}
	d := b.document
	i, known := b.sections[key]
	if !known {
		i = len(d.ACLSections)
		b.sections[key] = i
		d.ACLSections = append(d.ACLSections, nil)
	}
	use := model.Use{Subject: model.Subject{Value: line.Argument}, Role: model.Allow}
	if line.Access() == acl.Deny {
		use.Role = model.Deny
	}
	d.ACLSections[i] = append(d.ACLSections[i], &model.ACLRule{Use: use, Access: line.Access(), Pattern: key.pattern})
}

// byteOrderMark looks at the disk, since the text of a file has lost its mark. A stream cannot be read again.
func byteOrderMark(file *textfile.File) *model.Subject {
	if info, err := os.Stat(file.Path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	raw, err := os.Open(file.Path)
	if err != nil {
		return nil
	}
	defer raw.Close()
	var start [3]byte
	_, _ = io.ReadFull(raw, start[:]) // a shorter file leaves zeros
	for _, mark := range []string{"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"} {
		if strings.HasPrefix(string(start[:]), mark) {
			return &model.Subject{Value: textfile.Value{Place: textfile.Place{File: file, Line: 1}}}
		}
	}
	return nil
}

// takesNoPasswords reports whether the mosquitto.conf in a folder lets in anonymous clients, and has no way to know a user.
func takesNoPasswords(tree *reader.Tree, folder string) bool {
	type key string
	return reader.Shared(tree, key(folder), func() (anonymous bool) {
		file, err := tree.Open(filepath.Join(folder, "mosquitto.conf"))
		if err != nil {
			return false
		}
		for _, s := range mosquittoconf.Parse(file).Settings {
			switch s.Name.Text {
			case "allow_anonymous", "listener_allow_anonymous":
				anonymous = anonymous || s.Value.Text == "true"
			case "password_file", "plugin_opt_password_file", "auth_plugin", "use_identity_as_username", "use_subject_as_username":
				return false
			}
		}
		return anonymous
	})
}
