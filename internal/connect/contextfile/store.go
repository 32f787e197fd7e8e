package contextfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/text/words"
)

const extension = ".yaml"

// A Store is mq's configuration folder. It has contexts/NAME.yaml for each
// context, and in-use.yaml while one is in use.
type Store struct{ folder string }

// UserStore returns the store under $XDG_CONFIG_HOME, or else ~/.config. It touches no file.
func UserStore() (Store, error) {
	if folder := os.Getenv("XDG_CONFIG_HOME"); folder != "" {
		return Store{filepath.Join(folder, "mq")}, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return Store{}, fmt.Errorf("there is no folder for contexts, since %w; set that or XDG_CONFIG_HOME", err)
	}
	return Store{filepath.Join(home, ".config", "mq")}, nil
}

func (s Store) contextsFolder() string  { return filepath.Join(s.folder, "contexts") }
func (s Store) path(name string) string { return filepath.Join(s.contextsFolder(), name+extension) }
func (s Store) inUsePath() string       { return filepath.Join(s.folder, "in-use"+extension) }

// Names lists the contexts in order.
func (s Store) Names() (names []string, err error) {
	files, err := os.ReadDir(s.contextsFolder())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the contexts: %w", err)
	}
	for _, file := range files {
		if name, found := strings.CutSuffix(file.Name(), extension); found && CheckName(name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names, nil
}

// Has reports whether a context has a file, readable or not.
func (s Store) Has(name string) bool { return CheckName(name) == nil && exists(s.path(name)) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Load reads a context. The error for an unknown name suggests the nearest.
func (s Store) Load(name string) (*Context, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	c, err := readContext(name, s.path(name))
	if errors.Is(err, fs.ErrNotExist) && !s.Has(name) {
		return nil, s.unknown(name)
	}
	return c, err
}

func (s Store) unknown(name string) error {
	names, _ := s.Names()
	if len(names) == 0 {
		return fmt.Errorf("there is no context %q, and no other in %s; make it with 'mq context add %[1]s'", name, s.contextsFolder())
	}
	return fmt.Errorf("there is no context %q; did you mean %q? 'mq context list' shows them all", name, words.Nearest(name, names))
}

// Save writes a context, in place of any that has its name.
func (s Store) Save(c *Context) error {
	if err := CheckName(c.Name); err != nil {
		return err
	}
	return writeMapping(s.path(c.Name), c.entries())
}

// Remove deletes a context's file.
func (s Store) Remove(name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	err := os.Remove(s.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return s.unknown(name)
	}
	return err
}

// InUse returns the name of the context in use, or "". With none, it costs one failed open.
func (s Store) InUse() (string, error) {
	path := s.inUsePath()
	root, err := readMapping(path, contextKey)
	// A service may have a home that is not a folder, or is another user's.
	if errors.Is(err, fs.ErrNotExist) || err != nil && !exists(path) {
		return "", nil
	}
	const repair = "'mq context use NAME' or 'mq context use --none' replaces that file"
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, repair)
	}
	name := root.Get(contextKey).Text()
	if CheckName(name) != nil {
		return "", fmt.Errorf("%s does not name a context\n%s", path, repair)
	}
	return name, nil
}

// LoadInUse returns the context in use, or nil if there is none. It is an error if its file is gone.
func (s Store) LoadInUse() (*Context, error) {
	name, err := s.InUse()
	if name == "" {
		return nil, err
	}
	if !s.Has(name) {
		return nil, fmt.Errorf("the context %q is in use, but its file %s is gone; "+
			"add it again, choose another with 'mq context use NAME', or use none with 'mq context use --none'", name, s.path(name))
	}
	return s.Load(name)
}

// Use makes a context the one in use.
func (s Store) Use(name string) error {
	return writeMapping(s.inUsePath(), []Entry{{contextKey, name}})
}

// UseNone leaves no context in use.
func (s Store) UseNone() error {
	if err := os.Remove(s.inUsePath()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
