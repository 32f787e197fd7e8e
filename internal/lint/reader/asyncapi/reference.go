package asyncapi

import (
	"errors"
	"net/url"
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// A resolver follows the references of one document.
type resolver struct {
	root yamldoc.Node
	tree *reader.Tree
	// children indexes the mappings that references have led through.
	children map[yamldoc.Node]map[string]yamldoc.Node
	// broken has an error for each reference that could not be followed.
	broken   []error
	isBroken map[yamldoc.Node]bool
}

func newResolver(root yamldoc.Node, tree *reader.Tree) *resolver {
	return &resolver{root: root, tree: tree, children: map[yamldoc.Node]map[string]yamldoc.Node{}, isBroken: map[yamldoc.Node]bool{}}
}

// resolve returns what a node refers to, or the node itself if it is no reference. A broken one gives nothing.
func (r *resolver) resolve(n yamldoc.Node) yamldoc.Node {
	const longestChain = 16
	for range longestChain {
		reference := n.Get("$ref")
		if !reference.Exists() {
			return n
		}
		target, err := r.follow(reference)
		if err != nil {
			r.fail(reference, err)
			return yamldoc.Node{}
		}
		n = target
	}
	if reference := n.Get("$ref"); reference.Exists() {
		r.fail(reference, errors.New("leads only to other references"))
		return yamldoc.Node{}
	}
	return n
}

func (r *resolver) fail(reference yamldoc.Node, problem error) {
	if !r.isBroken[reference] {
		r.isBroken[reference] = true
		r.broken = append(r.broken, reference.Place().Errorf("the reference %.120q %w", reference.Text(), problem))
	}
}

func (r *resolver) follow(reference yamldoc.Node) (yamldoc.Node, error) {
	name, pointer, _ := strings.Cut(reference.Text(), "#")
	n, err := r.rootOf(reference.Place().File, unescape(name))
	if err != nil || pointer == "" {
		return n, err
	}
	for key := range strings.SplitSeq(strings.TrimPrefix(pointer, "/"), "/") {
		n = r.child(n, strings.ReplaceAll(strings.ReplaceAll(unescape(key), "~1", "/"), "~0", "~"))
	}
	if !n.Exists() {
		return n, errors.New("leads nowhere")
	}
	return n, nil
}

func unescape(text string) string {
	if unescaped, err := url.PathUnescape(text); err == nil {
		return unescaped
	}
	return text
}

// rootOf returns the document that a reference in the file from calls name. An empty name is that file itself.
func (r *resolver) rootOf(from *textfile.File, name string) (yamldoc.Node, error) {
	if strings.Contains(name, ":") || strings.HasPrefix(name, "/") {
		return yamldoc.Node{}, errors.New("is not in the tree")
	}
	path := filepath.Clean(from.Path)
	if name != "" {
		path = filepath.Join(filepath.Dir(path), filepath.FromSlash(name))
	}
	if path == filepath.Clean(r.root.Place().File.Path) {
		return r.root, nil
	}
	file, err := r.tree.Open(path)
	if err != nil {
		return yamldoc.Node{}, errors.New("is not in the tree")
	}
	type key string
	documents := reader.Shared(r.tree, key(path), func() []yamldoc.Node {
		documents, _ := yamldoc.Parse(file) // having none says enough
		return documents
	})
	if len(documents) == 0 {
		return yamldoc.Node{}, errors.New("leads to a file that is not valid YAML or JSON")
	}
	return documents[0], nil
}

// child is parent.Get(key) through an index, so that many references into one large mapping stay cheap.
func (r *resolver) child(parent yamldoc.Node, key string) yamldoc.Node {
	if r.children[parent] == nil {
		r.children[parent] = map[string]yamldoc.Node{}
		for k, v := range parent.Pairs() {
			r.children[parent][k.Text()] = v
		}
	}
	return r.children[parent][key]
}
