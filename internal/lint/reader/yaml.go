package reader

import (
	"strings"

	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// IsYAML reports whether the name is that of a YAML file. JSON counts as YAML.
func (n Name) IsYAML() bool { return n.HasExtension(".yaml", ".yml", ".json") }

// MentionsKey reports whether the file is YAML and seems to have a key, at any depth.
// It does not parse the file.
func (c *Candidate) MentionsKey(key string) bool {
	if !c.Name.IsYAML() {
		return false
	}
	text := c.Start(textfile.MaxSize)
	for {
		_, after, found := strings.Cut(text, key)
		if !found {
			return false
		}
		if strings.HasPrefix(strings.TrimLeft(after, "\"' \t"), ":") {
			return true
		}
		text = after
	}
}

// ParseYAML returns the YAML documents of a file that have key at their top level,
// or [ErrOtherKind] if there are none. A file that does not parse may be a template
// for something else, so its syntax error is returned only if it plainly has the key.
func ParseYAML(file *textfile.File, key string) ([]yamldoc.Node, error) {
	documents, err := yamldoc.Parse(file)
	if err != nil && (isJSONWithKey(file.Text, key) || yamldoc.HasTopKey(file.Text, key)) {
		return nil, err
	}
	var withKey []yamldoc.Node
	for _, document := range documents {
		if document.Get(key).Exists() {
			withKey = append(withKey, document)
		}
	}
	if len(withKey) == 0 {
		return nil, OtherKind(file, "YAML or JSON with the key "+key)
	}
	return withKey, nil
}

func isJSONWithKey(text, key string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && strings.Contains(text, `"`+key+`"`)
}
