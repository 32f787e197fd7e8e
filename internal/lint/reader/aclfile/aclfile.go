// Package aclfile reads an ACL in mosquitto's format, with the parser that mq serve uses.
package aclfile

import (
	"errors"
	"slices"
	"strings"

	"example.com/mq/internal/access/acl"
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Reader reads *.acl, acl and aclfile.
var Reader = &reader.Reader{
	Name:      "acl",
	Doc:       "mosquitto ACL files",
	MatchName: func(name reader.Name) bool { return name.HasExtension(".acl") || name == "acl" || name == "aclfile" },
	Read:      read,
	MustParse: true,
}

func read(file *textfile.File, _ reader.Options) ([]*model.Document, error) {
	list, err := acl.ParseMosquitto(file)
	if err != nil {
		// Other programs call their files ACLs too.
		if !slices.ContainsFunc(file.Lines(), isTopicRule) {
			return nil, errors.Join(err, reader.OtherKind(file, "mosquitto's ACL format"))
		}
		return nil, err
	}
	return []*model.Document{{ACLSections: sectionsOf(list)}}, nil
}

func isTopicRule(line string) bool {
	words := strings.Fields(strings.ToLower(line))
	return len(words) > 0 && (words[0] == "topic" || words[0] == "pattern")
}

// sectionsOf gathers the rules of each user, wherever they are in the file, and the patterns.
func sectionsOf(list *acl.List) (sections [][]*model.ACLRule) {
	type owner struct {
		user    string
		pattern bool
	}
	indexOf := map[owner]int{}
	for _, rule := range list.Rules {
		key := owner{rule.User, rule.Pattern}
		i, known := indexOf[key]
		if !known {
			i = len(sections)
			indexOf[key] = i
			sections = append(sections, nil)
		}
		use := model.Use{Subject: model.Subject{Value: rule.Filter}, Role: model.Allow}
		if rule.Access == acl.Deny {
			use.Role = model.Deny
		}
		sections[i] = append(sections[i], &model.ACLRule{Use: use, Access: rule.Access, Pattern: rule.Pattern})
	}
	return sections
}
