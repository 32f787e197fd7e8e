package awspolicy

import (
	"cmp"
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
)

// Past these limits, a variable stays unknown.
const (
	deepestValue = 8
	mostFilled   = 1024 // bytes in one text, several times what AWS allows a topic
)

// values has the text of each variable that a template sets, by the name that stands in ${...}.
type values map[string]string

// set takes a value that is one text. Any other makes the variable unknown.
func (v values) set(name string, value *node) {
	delete(v, name)
	if value != nil && value.source != nil && value.text != "" {
		v[name] = value.text
	}
}

// valuesOfTemplate returns the defaults of CloudFormation's parameters, and serverless's custom settings.
func valuesOfTemplate(root *node) values {
	v := values{}
	for _, e := range root.get("Parameters").pairs() {
		// The default of a parameter from the parameter store is a path in that store.
		if e.value.get("Type").is("String") && !e.value.get("NoEcho").is("true") {
			v.set(e.key, e.value.get("Default"))
		}
	}
	for _, e := range root.get("custom").pairs() {
		v.set("self:custom."+e.key, e.value)
	}
	return v
}

// addModule adds the locals of one of Terraform's files, and the defaults of its variables.
func (v values) addModule(root *node) {
	for _, e := range root.pairs() {
		if name, isVariable := strings.CutPrefix(e.key, "var."); isVariable && !e.value.get("sensitive").is("true") {
			v.set("var."+name, e.value.get("default"))
		}
		if e.key == "locals" {
			for _, local := range e.value.pairs() {
				v.set("local."+local.key, local.value)
			}
		}
	}
}

// valuesOfModule returns those of all Terraform's files in a folder, which together are one module.
func valuesOfModule(tree *reader.Tree, folder string) values {
	type key string
	return reader.Shared(tree, key(folder), func() values {
		v := values{}
		var settings []entry
		for _, path := range terraformFiles(tree)[folder] {
			file, err := tree.Open(path)
			if err != nil {
				continue
			}
			root, _ := parseHCL(file.Whole()) // a fault is reported if the file has topics of its own
			if filepath.Ext(path) == ".tf" {
				v.addModule(root)
			} else {
				settings = append(settings, root.pairs()...)
			}
		}
		for _, e := range settings {
			// A variable with no default may be a secret, and topics are often printed in a public log.
			if _, hasDefault := v["var."+e.key]; hasDefault || strings.Contains(strings.ToLower(e.key), "topic") {
				v.set("var."+e.key, e.value)
			}
		}
		return v
	})
}

// terraformFiles returns the files that Terraform loads by itself, by their folder.
func terraformFiles(tree *reader.Tree) map[string][]string {
	type key struct{}
	return reader.Shared(tree, key{}, func() map[string][]string {
		byFolder := map[string][]string{}
		for _, path := range tree.Paths() {
			if strings.HasSuffix(path, ".tf") || strings.HasSuffix(path, ".auto.tfvars") || filepath.Base(path) == "terraform.tfvars" {
				byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
			}
		}
		return byFolder
	})
}

// texts returns the texts of a node, with the known variables filled in.
func (v values) texts(n *node) []*node {
	texts := n.texts()
	for i, text := range texts {
		texts[i] = v.filled(text, deepestValue)
	}
	return texts
}

// filled returns a text with the known variables filled in, and any other node as it is. It follows values to a depth.
func (v values) filled(n *node, depth int) *node {
	if n == nil || len(v) == 0 || !strings.Contains(n.text, "${") {
		return n
	}
	f := &filling{values: v, room: mostFilled}
	source := n.source()
	var b textfile.ExcerptBuilder
	f.split(source.Text, depth, func(start, end int, value string) {
		if value == "" {
			b.Copy(source.Slice(start, end))
		} else {
			b.Put(value, source.PlaceOf(start))
		}
	})
	return textNode(b.Excerpt())
}

// A filling is the state of filling in one text.
type filling struct {
	values values
	room   int // how many more bytes may be filled in
}

// split visits each stretch of a text. It gives a value with those that are known variables.
func (f *filling) split(text string, depth int, visit func(start, end int, value string)) {
	plain := 0
	for at := 0; at < len(text); {
		size := variableSize(text[at:])
		if value := f.valueOf(text[at:at+size], depth); value != "" {
			visit(plain, at, "")
			visit(at, at+size, value)
			plain = at + size
		}
		at += max(size, 1)
	}
	visit(plain, len(text), "")
}

// valueOf returns the text of ${name}, or "" if that is not known.
func (f *filling) valueOf(written string, depth int) string {
	name, isVariable := strings.CutPrefix(written, "${")
	if !isVariable || depth == 0 {
		return ""
	}
	text := f.values[strings.TrimSpace(strings.TrimSuffix(name, "}"))]
	if len(text) > f.room {
		return ""
	}
	f.room -= len(text)
	var b strings.Builder
	f.split(text, depth-1, func(start, end int, value string) { b.WriteString(cmp.Or(value, text[start:end])) })
	return b.String()
}
