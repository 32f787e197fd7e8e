package mosquittoconf

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/text/textfile"
)

// The limits on all that one configuration includes.
const (
	MaxFiles = 1000
	MaxSize  = textfile.MaxSize
)

// Read reads a file, and puts what each of its include_dir lines names after that line. Like mosquitto, it
// takes a relative path from the working directory, and does not follow an include_dir in an included file.
func Read(path string) (*Config, error) {
	file, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	own := Parse(file)
	all := &Config{Files: own.Files, Bridges: own.Bridges, Faults: own.Faults}
	for _, s := range own.Settings {
		all.Settings = append(all.Settings, s)
		if s.Name.Text != "include_dir" || s.Value.Text == "" {
			continue
		}
		err := all.include(s.Value.Text)
		if errors.Is(err, errTooMuch) {
			return nil, s.Name.Errorf("include_dir: %w", err)
		}
		if err != nil {
			all.Faults = append(all.Faults, Fault{s.Name.Place, fmt.Errorf("include_dir: %w", err)})
		}
	}
	return all, nil
}

var errTooMuch = errors.New("the configuration is over its limit")

func (c *Config) include(folder string) error {
	paths, err := IncludedFiles(folder)
	if err != nil {
		return err
	}
	if len(c.Files)+len(paths) > MaxFiles {
		return fmt.Errorf("%w of %d files", errTooMuch, MaxFiles)
	}
	for _, path := range paths {
		file, err := readIncluded(path, c.Files[0].Path)
		if err != nil {
			return err
		}
		included := Parse(file)
		c.Files = append(c.Files, file)
		c.Settings = append(c.Settings, included.Settings...)
		c.Bridges = append(c.Bridges, included.Bridges...)
		c.Faults = append(c.Faults, included.Faults...)
		if c.size() > MaxSize {
			return fmt.Errorf("%w of %d MiB in all", errTooMuch, MaxSize>>20)
		}
	}
	return nil
}

func (c *Config) size() (bytes int) {
	for _, file := range c.Files {
		bytes += len(file.Text)
	}
	return bytes
}

func readIncluded(path, mainPath string) (*textfile.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe could wait for ever
		return nil, fmt.Errorf("%s is not a plain file; move it, or end its name otherwise", path)
	}
	if main, err := os.Stat(mainPath); err == nil && os.SameFile(main, info) {
		return nil, fmt.Errorf("%s would include itself; give the other files a folder of their own", path)
	}
	return textfile.Read(path)
}

// IncludedFiles returns the paths that include_dir takes from a folder, in mosquitto's order.
func IncludedFiles(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".conf") && name != ".conf" {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	slices.SortFunc(paths, compareNames)
	return paths, err
}

// compareNames gives the order A, a, B, b. The first byte that differs decides, even if only in its case.
func compareNames(a, b string) int {
	return slices.CompareFunc([]byte(a), []byte(b), func(x, y byte) int {
		return cmp.Or(cmp.Compare(upper(x), upper(y)), cmp.Compare(x, y))
	})
}

func upper(c byte) byte {
	if 'a' <= c && c <= 'z' {
		return c - 'a' + 'A'
	}
	return c
}
