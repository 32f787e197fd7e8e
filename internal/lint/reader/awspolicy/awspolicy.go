// Package awspolicy reads the topics in AWS IoT's policies and topic rules, in
// JSON, in the templates of CloudFormation, SAM and serverless, and in Terraform.
//
// Each of those is first made into a tree of nodes, which is then searched for statements and rules.
// values.go fills in the variables that a template or a module sets itself.
package awspolicy

import (
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// Reader reads the files that name an IoT topic's ARN, an action on topics, or a topic rule.
var Reader = &reader.Reader{
	Name:         "aws-policy",
	Doc:          "AWS IoT policies and rules",
	MatchContent: matches,
	Read:         read,
}

func isTemplate(name reader.Name) bool {
	return name.HasExtension(".template", ".tpl", ".tftpl", ".tmpl")
}

func matches(c *reader.Candidate) bool {
	// The console's connection kit has its policy in a file with no extension.
	isBareJSON := c.Name.HasExtension("", ".txt", ".policy") && strings.HasPrefix(strings.TrimSpace(c.Start(100)), "{")
	if !isBareJSON && !c.Name.IsYAML() && !c.Name.HasExtension(".tf") && !isTemplate(c.Name) {
		return false
	}
	text := c.Start(textfile.MaxSize)
	has := func(part string) bool { return strings.Contains(text, part) }
	if has("iot:") && (has(":topic") || has("sql:") || slices.ContainsFunc(topicActions, has)) {
		return true
	}
	return slices.ContainsFunc([]string{"IoT::TopicRule", "IoTRule", "_iot_topic_rule", "awsIotSqlVersion", "ruleDisabled"}, has)
}

func read(file *textfile.File, options reader.Options) ([]*model.Document, error) {
	roots, err := parse(file)
	if err != nil {
		return nil, err
	}
	s := &search{document: &model.Document{}}
	for _, root := range roots {
		s.values = valuesFor(file, root, options.Tree)
		s.visit("", root)
	}
	return []*model.Document{s.document}, nil
}

func valuesFor(file *textfile.File, root *node, tree *reader.Tree) values {
	if !reader.NameOf(file.Path).HasExtension(".tf") {
		return valuesOfTemplate(root)
	}
	return valuesOfModule(tree, filepath.Dir(file.Path))
}

func parse(file *textfile.File) (roots []*node, err error) {
	// A template for JSON may have a variable where JSON allows none, and HCL's syntax has room for that.
	name := reader.NameOf(file.Path)
	if name.HasExtension(".tf") || isTemplate(name) && strings.HasPrefix(strings.TrimSpace(file.Text), "{") {
		root, err := parseHCL(file.Whole())
		return []*node{root}, err
	}
	documents, err := yamldoc.Parse(file)
	for _, document := range documents {
		roots = append(roots, fromYAML(document))
	}
	return roots, err
}
