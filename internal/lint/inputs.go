package lint

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/text/textfile"
)

var skippedFolders = []string{".git", "node_modules", "vendor"}

// An input is a file with the reader for it.
type input struct {
	file     *textfile.File
	reader   *reader.Reader
	inFolder bool // it was found in a folder, and not named by the user
}

// eachInput calls visit with each file to check, or with the reason why one cannot be read.
func (o *Options) eachInput(visit func(input, error)) {
	for _, path := range o.Paths {
		if path != "-" && isFolder(path) {
			o.walk(path, visit)
		} else {
			visit(o.open(path))
		}
	}
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// open reads a file that the user named. Options.Type, if set, says what it holds.
func (o *Options) open(path string) (input, error) {
	r := readerNamed(o.Type)
	if path == "-" {
		file, err := textfile.From(path, o.Stdin)
		return input{file: file, reader: cmp.Or(r, stdinReader)}, err
	}
	file, err := textfile.Read(path)
	if err != nil {
		return input{}, err
	}
	if r == nil {
		r = reader.Detect(Readers, path, func(int) string { return file.Text })
	}
	if r == nil {
		return input{}, fmt.Errorf("cannot tell what %s holds; say so with --type", path)
	}
	return input{file: file, reader: r}, nil
}

// walk visits the files under a folder that some reader knows. Options.Type, if set, picks among them.
func (o *Options) walk(folder string, visit func(input, error)) {
	// With the separator, a folder that is a link is followed.
	root := folder + string(filepath.Separator)
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			visit(input{}, err)
		case entry.IsDir() && path != root && slices.Contains(skippedFolders, entry.Name()):
			return filepath.SkipDir
		case entry.Type().IsRegular():
			r := reader.Detect(Readers, path, func(size int) string { return peek(path, size) })
			if r != nil && (o.Type == "" || o.Type == r.Name) {
				file, err := textfile.Read(path)
				visit(input{file: file, reader: r, inFolder: true}, err)
			}
		}
		return nil
	})
}

// peek returns the start of a file. It returns "" if the file cannot be read, so that no reader takes it.
func peek(path string, size int) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(lines.Text(io.LimitReader(file, int64(size))))
	return string(start)
}
