package lint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/rules"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/words"
	"example.com/mq/internal/text/yamldoc"
)

// settingsNames are those of the file that holds a project's choices.
var settingsNames = []string{".mq-lint.yaml", ".mq-lint.yml"}

// Settings are what that file says. The zero value is a project that has none.
type Settings struct {
	Like     *dialect.Dialect
	Strict   bool
	Disabled []string
	Baseline string // a path, or ""
}

// CheckRuleID refuses an id that no rule has.
func CheckRuleID(id string) error {
	if ids := rules.IDs(); !slices.Contains(ids, id) {
		return fmt.Errorf("there is no such rule; did you mean %q?", words.Nearest(id, ids))
	}
	return nil
}

// LoadSettings reads the settings that are nearest above the selected paths, and adds their exclusions to the selection.
func (s *Selection) LoadSettings() (Settings, error) {
	for _, folder := range settingsFolders(s.Paths) {
		for _, name := range settingsNames {
			path := filepath.Join(folder, name)
			info, err := os.Stat(path)
			if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
				continue
			}
			file, err := textfile.Read(fromWorkingDirectory(path))
			if err != nil {
				return Settings{}, err
			}
			s.settingsPath = path
			return s.parseSettings(file)
		}
	}
	return Settings{}, nil
}

// settingsFolders returns the folder that holds all the paths, and its parents up to the top of
// the repository. Outside a repository they go up to the working directory, if that is among them.
func settingsFolders(paths []string) []string {
	var common string
	for _, path := range paths {
		folder := absolute(path)
		if !isFolder(path) {
			folder = filepath.Dir(folder)
		}
		if common == "" {
			common = folder
		}
		for !isWithin(folder, common) && common != filepath.Dir(common) {
			common = filepath.Dir(common)
		}
	}
	folders, inRepository := foldersUpToRepository(common)
	for working := absolute("."); !inRepository && common != working && isWithin(common, working); {
		common = filepath.Dir(common)
		folders = append(folders, common)
	}
	return folders
}

func isWithin(path, folder string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

func fromWorkingDirectory(path string) string {
	if relative, err := filepath.Rel(absolute("."), path); err == nil {
		return relative
	}
	return path
}

func (s *Selection) parseSettings(file *textfile.File) (settings Settings, err error) {
	documents, err := yamldoc.Parse(file)
	if err != nil {
		return settings, err
	}
	for _, root := range documents {
		if !root.IsMapping() && !root.IsNull() {
			return settings, root.Place().Errorf("it must have keys, such as exclude or disable")
		}
		if err := root.CheckKeys("like", "strict", "disable", "exclude", "baseline"); err != nil {
			return settings, err
		}
		for key, value := range root.Pairs() {
			if err := s.applySetting(&settings, key.Text(), value, filepath.Dir(file.Path)); err != nil {
				return settings, err
			}
		}
	}
	return settings, nil
}

func (s *Selection) applySetting(settings *Settings, key string, value yamldoc.Node, folder string) error {
	items := []yamldoc.Node{value}
	if value.IsList() && (key == "disable" || key == "exclude") {
		items = value.Items()
	}
	for _, item := range items {
		var err error
		switch {
		case value.IsNull():
		case !item.IsScalar():
			err = errors.New("a single value must stand here")
		case key == "like":
			settings.Like, err = dialect.Named(strings.ToLower(item.Text()))
		case key == "strict" && !item.Decode(&settings.Strict):
			err = errors.New("it must be true or false")
		case key == "disable":
			id := strings.ToLower(item.Text())
			err = CheckRuleID(id)
			settings.Disabled = append(settings.Disabled, id)
		case key == "exclude":
			err = s.Exclude.Add(folder, item.Text())
		case key == "baseline" && filepath.IsAbs(item.Text()):
			settings.Baseline = item.Text()
		case key == "baseline":
			settings.Baseline = filepath.Join(folder, item.Text())
		}
		if err != nil {
			return item.Place().Errorf("%s: %w", key, err)
		}
	}
	return nil
}
