package schema

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"example.com/mq/internal/text/textfile"
)

// Load reads a .proto with its imports, or a descriptor set. It looks for imports in
// importPaths first. One that is missing is an error only for a type that needs it.
func Load(path string, importPaths []string) (*Set, error) {
	for _, folder := range importPaths {
		info, err := os.Stat(folder)
		if err != nil || !info.IsDir() {
			return nil, fmt.Errorf("--schema-path %q is not a folder", folder)
		}
	}
	l := loader{
		folders: slices.Concat(importPaths, foldersAbove(path), []string{"."}),
		files:   []*file{wellKnownFile()},
		inSet:   map[string]*file{},
		onDisk:  map[string]*file{},
	}
	named, err := l.readNamed(path)
	for i := 0; i < len(l.files) && err == nil; i++ { // the list grows
		err = l.readImports(l.files[i])
	}
	if err != nil {
		return nil, err
	}
	set := &Set{path: path, files: l.files, named: named}
	return set, set.link()
}

type loader struct {
	folders []string
	files   []*file
	// inSet is by the name that an import gives, and onDisk by the real path.
	inSet, onDisk map[string]*file

	budget
	imports, size int
}

// readNamed returns the files that the user has asked for, as against those that they import.
func (l *loader) readNamed(path string) ([]*file, error) {
	data, err := readWithinLimit(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema: %w", err)
	}
	if isDescriptorSet(data) {
		return l.addSet(path, data)
	}
	f, err := l.addText(path, data)
	return []*file{f}, err
}

// readWithinLimit reads once, since the file may be a pipe.
func readWithinLimit(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, textfile.MaxSize+1))
	if len(data) > textfile.MaxSize {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", path, textfile.MaxSize>>20)
	}
	return data, err
}

func (l *loader) addText(path string, data []byte) (*file, error) {
	l.size += len(data)
	if l.size > maxTotalSize {
		return nil, overLimit(maxTotalSize>>20, "MiB of text")
	}
	text, err := textfile.From(path, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	f, err := parse(text, &l.budget)
	if err != nil {
		return nil, err
	}
	l.onDisk[realPath(path)] = f
	return f, l.add(f)
}

func (l *loader) add(f *file) error {
	if len(l.files) > maxFiles { // the first is that of the well-known types
		return overLimit(maxFiles, "files")
	}
	l.files = append(l.files, f)
	l.imports += len(f.imports)
	if l.imports > maxImports {
		return overLimit(maxImports, "imports")
	}
	return nil
}

func (l *loader) addSet(path string, data []byte) ([]*file, error) {
	files, err := readDescriptorSet(data, &l.budget)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s as a descriptor set: %w", path, err)
	}
	isImported := map[string]bool{}
	for _, f := range files {
		if l.inSet[f.path] != nil { // sets can be joined with cat
			continue
		}
		l.inSet[f.path] = f
		for _, d := range f.imports {
			isImported[d.name] = true
		}
		err := l.add(f)
		if err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(files, func(f *file) bool { return isImported[f.path] || l.inSet[f.path] != f }), nil
}

func (l *loader) readImports(importer *file) (err error) {
	for _, d := range importer.imports {
		switch {
		case isWellKnownImport(d.name):
			d.file = l.files[0]
		case l.inSet[d.name] != nil:
			d.file = l.inSet[d.name]
		default:
			d.file, err = l.find(d.name, importer)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// find returns nil for an import that is nowhere.
func (l *loader) find(name string, importer *file) (*file, error) {
	for _, path := range l.placesOf(name, importer) {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		switch known := l.onDisk[realPath(path)]; {
		case known == importer: // it means another file of its own name
			continue
		case known != nil:
			return known, nil
		}
		data, err := readWithinLimit(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read an import of the schema: %w", err)
		}
		return l.addText(path, data)
	}
	return nil, nil
}

// placesOf returns the paths at which an import may be. The last is for files that were copied into one folder.
func (l *loader) placesOf(name string, importer *file) (paths []string) {
	for _, folder := range l.folders {
		paths = append(paths, filepath.Join(folder, name))
	}
	if importer.text == nil {
		return paths
	}
	for _, folder := range foldersAbove(importer.path) {
		paths = append(paths, filepath.Join(folder, name))
	}
	return append(paths, filepath.Join(filepath.Dir(importer.path), filepath.Base(name)))
}

// foldersAbove returns the folder of a file, and then each that its real path is in.
func foldersAbove(path string) []string {
	folders := []string{filepath.Dir(path)}
	for inner := realPath(path); inner != filepath.Dir(inner); inner = filepath.Dir(inner) {
		folders = append(folders, filepath.Dir(inner))
	}
	return folders
}

// realPath is the same for every way to name a file.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}
