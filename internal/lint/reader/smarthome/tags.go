package smarthome

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// SecretsFile is the file that !secret looks in.
const SecretsFile = "secrets.yaml"

// Limits on what one file may lead to through includes and aliases.
const (
	deepestInclude = 32
	MostNodes      = 2_000_000
	// mostEntries bounds the search of a folder, which may be named as "../../..".
	mostEntries = 20_000
)

// Load returns the first document of a YAML file. The file is parsed once in a run.
func Load(tree *reader.Tree, path string) (yamldoc.Node, error) {
	type key string
	type loaded struct {
		root yamldoc.Node
		err  error
	}
	l := reader.Shared(tree, key(path), func() loaded {
		file, err := tree.Open(path)
		if err != nil {
			return loaded{err: err}
		}
		documents, err := yamldoc.Parse(file)
		if len(documents) == 0 {
			return loaded{err: err}
		}
		return loaded{root: documents[0]}
	})
	return l.root, l.err
}

// LoadIncluded is Load for a file that was reached through the includes of some others.
func LoadIncluded(tree *reader.Tree, path string, includers []*textfile.File) (yamldoc.Node, error) {
	if slices.ContainsFunc(includers, func(f *textfile.File) bool { return filepath.Clean(f.Path) == path }) {
		return yamldoc.Node{}, fmt.Errorf("%s includes itself", path)
	}
	if len(includers) > deepestInclude {
		return yamldoc.Node{}, fmt.Errorf("includes are nested over %d deep", deepestInclude)
	}
	return Load(tree, path)
}

// IsInclude reports whether a node has the tag !include or one of the !include_dir tags.
func IsInclude(n yamldoc.Node) bool { return strings.HasPrefix(n.Tag(), "!include") }

// IncludedPaths returns the files that an include with this name stands for. The secrets are never among them.
func IncludedPaths(tree *reader.Tree, include yamldoc.Node, name string) ([]string, error) {
	path := filepath.Join(filepath.Dir(include.File().Path), filepath.FromSlash(name))
	if include.Tag() != "!include" {
		return yamlFilesIn(tree, path)
	}
	if strings.HasPrefix(name, "/") {
		path, _ = tree.Locate(include.File().Path, name)
	}
	if filepath.Base(path) == SecretsFile {
		return nil, nil
	}
	return []string{path}, nil
}

func yamlFilesIn(tree *reader.Tree, folder string) ([]string, error) {
	type key string
	type listed struct {
		paths []string
		err   error
	}
	l := reader.Shared(tree, key(folder), func() (l listed) {
		entries := 0
		l.err = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			entries++
			switch {
			case errors.Is(err, fs.ErrNotExist):
				return fmt.Errorf("%s is not a folder", path)
			case err != nil:
				return err
			case entries > mostEntries:
				return fmt.Errorf("%s has over %d entries", folder, mostEntries)
			case path != folder && strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
				return fs.SkipDir
			case filepath.Ext(path) == ".yaml" && entry.Name() != SecretsFile && !strings.HasPrefix(entry.Name(), "."):
				l.paths = append(l.paths, path)
			}
			return nil
		})
		return l
	})
	return l.paths, l.err
}

// EnvironmentVariable returns the value of "!env_var NAME DEFAULT", which is its default if it has one.
func EnvironmentVariable(n yamldoc.Node) Topic {
	words := strings.Fields(n.Text())
	if len(words) < 2 {
		return Unknown(n.Text(), "it comes from the environment")
	}
	return Topic{Text: strings.Join(words[1:], " ")}
}

// Secret returns the value of "!secret NAME" from the nearest secrets.yaml at or above the node's file.
// Topics are printed, often in a public log. So only a secrets.yaml that is among the files of the run
// is read, which an ignored one is not, and only a value that is plainly a topic is taken from it.
func Secret(tree *reader.Tree, n yamldoc.Node) Topic {
	name := n.Text()
	for folder := filepath.Dir(n.File().Path); ; folder = filepath.Dir(folder) {
		value, found := secretsIn(tree, folder)[name]
		switch {
		case found && isPlainlyTopic(name, value):
			return Topic{Text: value}
		case found:
			return Unknown(name, "its secret may not be a topic, and is not shown")
		case folder == filepath.Dir(folder):
			return Unknown(name, "no "+SecretsFile+" among the files has its secret")
		}
	}
}

func secretsIn(tree *reader.Tree, folder string) map[string]string {
	type key struct{}
	return reader.Shared(tree, key{}, func() map[string]map[string]string {
		byFolder := map[string]map[string]string{}
		for _, path := range tree.Named(SecretsFile) {
			root, _ := Load(tree, path) // the parser's error could quote a secret
			secrets := map[string]string{}
			for name, value := range root.Pairs() {
				if value.Tag() == "" {
					secrets[name.Text()] = value.Text()
				}
			}
			byFolder[filepath.Dir(path)] = secrets
		}
		return byFolder
	})[folder]
}

func isPlainlyTopic(name, value string) bool {
	name = strings.ToLower(name)
	if strings.Contains(name, "topic") {
		return value != ""
	}
	return strings.Contains(value, "/") && !strings.ContainsAny(value, ":=@ ") &&
		!ContainsAny(name, "pass", "pwd", "psk", "token", "key", "secret", "auth")
}
