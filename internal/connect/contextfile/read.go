package contextfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// formatVersion is that of the files which this release writes, and the latest that it reads.
const formatVersion = 1

// The keys that are not settings.
const (
	versionKey         = "version"
	brokersKey         = "brokers"
	usernameKey        = "username"
	passwordKey        = "password"
	passwordCommandKey = "password-command"
	contextKey         = "context" // in the file that names the context in use
)

// readMapping reads a file of keys and values, and checks its version and its keys.
func readMapping(path string, keys ...string) (root yamldoc.Node, err error) {
	file, err := textfile.Read(path)
	if err != nil {
		return root, err
	}
	documents, err := yamldoc.Parse(file)
	if err != nil {
		// The parser would quote a password that starts with *.
		if place, _, found := strings.Cut(err.Error(), "unknown anchor"); found {
			return root, fmt.Errorf("%sput a value that starts with * in quotes", place)
		}
		return root, err
	}
	if len(documents) != 1 || !documents[0].IsMapping() {
		return root, fmt.Errorf("%s must hold one set of 'key: value' lines, such as '%s: %d'", path, versionKey, formatVersion)
	}
	root = documents[0]
	// The version comes first, since a later one may have other keys.
	node := root.Get(versionKey)
	version, err := strconv.Atoi(node.Text())
	switch {
	case !node.Exists():
		return root, fmt.Errorf("%s has no format version; add the line '%s: %d'", path, versionKey, formatVersion)
	case err != nil || version < 1:
		return root, node.Place().Errorf("%s is the file's format, and must be %d; MQTT's is protocol-version", versionKey, formatVersion)
	case version > formatVersion:
		return root, node.Place().Errorf("the file has format version %d, and this mq reads up to %d; upgrade mq", version, formatVersion)
	}
	return root, root.CheckKeys(append(keys, versionKey)...)
}

func readContext(name, path string) (*Context, error) {
	keys := []string{brokersKey, usernameKey, passwordKey, passwordCommandKey}
	for _, f := range Flags {
		keys = append(keys, f.Name)
	}
	root, err := readMapping(path, keys...)
	if err != nil {
		return nil, err
	}
	c := &Context{Name: name, Path: path}
	for key, value := range root.Pairs() {
		if err := c.read(key.Text(), value); err != nil {
			return nil, key.Place().Errorf("%s: %w", key.Text(), err)
		}
	}
	switch {
	case len(c.Brokers) == 0:
		return nil, fmt.Errorf("%s names no broker; add a line such as '%s: mqtt://HOST:1883'", path, brokersKey)
	case c.Login.Password != nil && c.PasswordCommand != "":
		return nil, fmt.Errorf("%s has both %s and %s; keep one", path, passwordKey, passwordCommandKey)
	}
	return c, nil
}

// read takes in the value of one key. No error quotes the value, which may be a secret.
func (c *Context) read(key string, node yamldoc.Node) (err error) {
	switch key {
	case versionKey:
	case brokersKey:
		c.Brokers, err = readBrokers(node)
	case usernameKey:
		c.Login.Username, err = readText(node)
	case passwordKey:
		var password string
		password, err = readText(node)
		c.Login.Password = []byte(password)
	case passwordCommandKey:
		c.PasswordCommand, err = readNonEmpty(node)
	default:
		err = c.readSetting(key, node)
	}
	return err
}

func (c *Context) readSetting(key string, node yamldoc.Node) error {
	kind, _ := KindOf(key)
	if kind == Switch {
		var on bool
		if !node.Decode(&on) {
			return errors.New("give true or false")
		}
		if on {
			c.Settings = append(c.Settings, Setting{key, "true", node.Line()})
		}
		return nil
	}
	items := []yamldoc.Node{node}
	if kind == Headers && node.IsList() {
		items = node.Items()
	}
	for _, item := range items {
		value, err := readNonEmpty(item)
		if err == nil && kind == Path {
			value, err = c.resolve(value)
		}
		if err != nil {
			return err
		}
		c.Settings = append(c.Settings, Setting{key, value, item.Line()})
	}
	return nil
}

// resolve makes a path that was written by hand absolute.
func (c *Context) resolve(path string) (string, error) {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(filepath.Dir(c.Path), path))
}

// readBrokers takes a list of URLs, or one text as --brokers does.
func readBrokers(node yamldoc.Node) (brokers []transport.Broker, err error) {
	if !node.IsList() {
		text, err := readNonEmpty(node)
		if err != nil {
			return nil, err
		}
		return transport.ParseList(text)
	}
	for i, item := range node.Items() {
		var b transport.Broker
		text, err := readNonEmpty(item)
		if err == nil {
			b.Endpoint, b.Credentials, err = transport.ParseURL(text)
		}
		if err != nil {
			return nil, fmt.Errorf("entry %d: %w", i+1, err)
		}
		brokers = append(brokers, b)
	}
	return brokers, nil
}

func readNonEmpty(node yamldoc.Node) (string, error) {
	text, err := readText(node)
	if err == nil && text == "" {
		err = errors.New("the value is empty; give one, or remove the line")
	}
	return text, err
}

func readText(node yamldoc.Node) (text string, err error) {
	// YAML would take the start of an unquoted !password for a tag, and drop it.
	if node.Tag() != "" || !node.Decode(&text) {
		return "", errors.New("give one value, in quotes if it has a colon or starts with a sign")
	}
	return text, nil
}
