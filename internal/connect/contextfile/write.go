package contextfile

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// An Entry is a key of a context's file, with one of its values.
type Entry struct{ Key, Value string }

// entries returns all that c holds, with its secrets, in the order of the file.
func (c *Context) entries() (entries []Entry) {
	for _, b := range c.Brokers {
		entries = append(entries, Entry{brokersKey, b.URL()})
	}
	if c.Login.Username != "" {
		entries = append(entries, Entry{usernameKey, c.Login.Username})
	}
	if c.Login.Password != nil {
		entries = append(entries, Entry{passwordKey, string(c.Login.Password)})
	}
	if c.PasswordCommand != "" {
		entries = append(entries, Entry{passwordCommandKey, c.PasswordCommand})
	}
	for _, f := range Flags {
		for _, s := range c.Settings {
			if s.Flag == f.Name {
				entries = append(entries, Entry{s.Flag, s.Value})
			}
		}
	}
	return entries
}

// writeMapping replaces a file with the format's version and some entries.
func writeMapping(path string, entries []Entry) error {
	root := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{plain(versionKey), plain(strconv.Itoa(formatVersion))}}
	for i, e := range entries {
		switch kind, _ := KindOf(e.Key); {
		case kind == Switch:
			root.Content = append(root.Content, plain(e.Key), plain(e.Value))
		case kind != Headers && e.Key != brokersKey:
			root.Content = append(root.Content, plain(e.Key), quoted(e.Value))
		case i > 0 && entries[i-1].Key == e.Key:
			list := root.Content[len(root.Content)-1]
			list.Content = append(list.Content, quoted(e.Value))
		default:
			root.Content = append(root.Content, plain(e.Key), &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{quoted(e.Value)}})
		}
	}
	text, err := yaml.Marshal(root)
	if err == nil {
		err = writePrivate(path, text)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func plain(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

// quoted keeps every byte of text, and stays valid when a person puts another password between the quotes.
func quoted(text string) *yaml.Node {
	node := plain(text)
	if utf8.ValidString(text) { // The encoder writes any other as !!binary.
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// writePrivate replaces a file atomically with one of mode 0600.
func writePrivate(path string, text []byte) error {
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(folder, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, writeErr := draft.Write(text)
	if err := cmp.Or(writeErr, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
