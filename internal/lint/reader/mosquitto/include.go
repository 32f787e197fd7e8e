package mosquitto

import (
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/lint/reader/aclfile"
	"example.com/mq/internal/lint/reader/linefile"
	"example.com/mq/internal/mqtt/mosquittoconf"
)

// include adds the files that a setting names, if they can hold topics.
func include(d *model.Document, tree *reader.Tree, setting mosquittoconf.Path) {
	from := setting.Value.File.Path
	name := path.Clean(strings.ReplaceAll(setting.Value.Text, `\`, "/"))
	found := true
	switch setting.Kind {
	case mosquittoconf.ACLFile:
		var file string
		file, found = locateFile(tree, from, name)
		if found {
			d.Includes = append(d.Includes, model.Include{Path: file, Type: aclfile.Reader.Name})
		}
	case mosquittoconf.IncludeFolder:
		var folder string
		folder, found = locateFolder(tree, from, name)
		if found {
			d.Includes = append(d.Includes, configurationsIn(tree, folder)...)
		}
	}
	if !found {
		shown := model.ShowUnknowns(setting.Value.Text)
		d.Skipped = append(d.Skipped, setting.Value.Errorf("%s %.120q is not in the tree", setting.Name.Text, shown))
	}
}

// beside yields where a name may be in the folder of the file at from: all of it, and then ever less of its end.
func beside(from, name string) iter.Seq[string] {
	const mostLevels = 8
	return func(yield func(string) bool) {
		levels := strings.Split(strings.TrimPrefix(name, "/"), "/")
		for i := max(0, len(levels)-mostLevels); i < len(levels); i++ {
			if !yield(filepath.Join(filepath.Dir(from), filepath.Join(levels[i:]...))) {
				return
			}
		}
	}
}

// locateFile prefers a file beside the configuration, since each broker of a repository may have one of that name.
func locateFile(tree *reader.Tree, from, name string) (string, bool) {
	for file := range beside(from, name) {
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return file, true
		}
	}
	return tree.Locate(from, name)
}

func locateFolder(tree *reader.Tree, from, name string) (string, bool) {
	for folder := range beside(from, name) {
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			return folder, true
		}
	}
	// The tree locates only files, so a folder is found through one that it is known to hold.
	base := path.Base(name)
	member := configurationUnder(tree, base)
	if member == "" {
		return "", false
	}
	file, found := tree.Locate(from, path.Join(name, filepath.Base(member)))
	if !found || filepath.Base(filepath.Dir(file)) != base || !isConfiguration(tree, file) {
		file = member
	}
	return filepath.Dir(file), true
}

// configurationUnder returns one of mosquitto's files that is in some folder of a given name, or "".
func configurationUnder(tree *reader.Tree, folderName string) string {
	type key string
	return reader.Shared(tree, key(folderName), func() string {
		for _, file := range filesByFolderName(tree)[folderName] {
			if isConfiguration(tree, file) {
				return file
			}
		}
		return ""
	})
}

func filesByFolderName(tree *reader.Tree) map[string][]string {
	type key struct{}
	return reader.Shared(tree, key{}, func() map[string][]string {
		byName := map[string][]string{}
		for _, file := range tree.Paths() {
			name := filepath.Base(filepath.Dir(file))
			byName[name] = append(byName[name], file)
		}
		return byName
	})
}

func configurationsIn(tree *reader.Tree, folder string) []model.Include {
	type key string
	return reader.Shared(tree, key(folder), func() (includes []model.Include) {
		files, _ := mosquittoconf.IncludedFiles(folder) // the walk reports a folder that cannot be read
		for _, file := range files {
			if isConfiguration(tree, file) {
				includes = append(includes, model.Include{Path: file, Type: typeName})
			}
		}
		return includes
	})
}

// isConfiguration reports whether include_dir would take a file. The folder is only a guess,
// and nginx has a conf.d too, so the content must fit as well as the name.
func isConfiguration(tree *reader.Tree, name string) bool {
	if filepath.Ext(name) != ".conf" {
		return false
	}
	file, err := tree.Open(name)
	if err != nil {
		return false
	}
	text := linefile.Mask(file).Masked.Text
	fits, _ := judge(text)
	return fits && !aclfile.IsACL(text)
}
