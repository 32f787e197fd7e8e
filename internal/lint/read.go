package lint

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/parallel"
	"example.com/mq/internal/lint/reader"
	"example.com/mq/internal/text/lines"
	"example.com/mq/internal/text/textfile"
)

const stdinPath = "-"

// A Selection says which files to read, and how.
type Selection struct {
	Paths       []string // files and folders; "-" is Stdin
	Stdin       io.Reader
	Type        string // one of Types, or "" to tell by name and content
	Exclude     Exclusions
	NoGitignore bool
	Reader      reader.Options

	settingsPath string // absolute, once LoadSettings has found the file
}

// A Skip is a file that was not read, or not all of it.
type Skip struct{ Path, Reason string }

// A Project is what the selected files say.
type Project struct {
	Uses      []model.ListedUse // in the order of their places
	Files     int               // how many were read
	HasFolder bool              // a folder was among the paths
	Skipped   []Skip
	Ignored   []Skip  // the files and folders that were not looked at
	Errors    []error // those of Skipped that make the run fail

	readings []*reading
}

// A reading is the outcome of looking at one file.
type reading struct {
	entry
	reader    *reader.Reader // nil if the file is of no known kind
	documents []*model.Document
	err       error // why it was not read, or not all of it
	fatal     bool  // err makes the run fail
}

// Read reads every file that it can, several at a time.
func (s Selection) Read() *Project {
	files := s.list()
	paths := make([]string, len(files.entries))
	readings := make([]*reading, len(files.entries))
	for i, e := range files.entries {
		paths[i] = filepath.Clean(e.path)
	}
	s.Reader.Tree = reader.NewTree(paths, repositoriesOf(s.Paths)...)
	parallel.For(len(readings), func(i int) { readings[i] = s.read(files.entries[i]) })

	p := &Project{HasFolder: files.hasFolder, readings: s.withIncludes(readings)}
	p.Ignored = withoutIncluded(files.ignored, p.readings[len(readings):])
	for _, fault := range files.faults {
		p.Errors = append(p.Errors, fault)
		if pathError, ok := errors.AsType[*fs.PathError](fault); ok {
			p.skip(pathError.Path, fault)
		}
	}
	for _, r := range p.readings {
		p.count(r)
	}
	p.Uses = listUses(p.readings)
	return p
}

func (s *Selection) read(e entry) *reading {
	if slices.Contains(settingsNames, filepath.Base(e.path)) {
		if absolute(e.path) == s.settingsPath {
			return &reading{entry: e}
		}
		return &reading{entry: e, err: errors.New("a run takes one file of settings, the nearest at or above its paths")}
	}
	if e.inFolder {
		return s.readFound(e)
	}
	return s.readNamed(e)
}

// readFound reads a file of a folder, if some reader knows it. Type, if set, picks among the readers.
func (s *Selection) readFound(e entry) *reading {
	var whole *textfile.File
	var peekErr error
	candidate := reader.NewCandidate(e.path, func(size int) (start string) {
		if whole == nil {
			start, whole, peekErr = peek(e.path, size)
		}
		if whole != nil {
			return whole.Text
		}
		return start
	})
	r := reader.Detect(Readers, candidate)
	switch {
	case r == nil && peekErr != nil:
		return &reading{entry: e, err: peekErr}
	case r == nil && s.Type == "":
		return &reading{entry: e, err: unreadKind(candidate)}
	case r == nil || s.Type != "" && s.Type != r.Name:
		return &reading{entry: e}
	case whole != nil:
		return s.parse(e, r, whole)
	}
	return s.open(e, r)
}

// peek returns the start of a file, and the file too if that is all of it.
func peek(path string, size int) (start string, whole *textfile.File, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	size = max(size, 4096) // a smaller read costs as much
	text, err := io.ReadAll(io.LimitReader(lines.UnbufferedText(file), int64(size)))
	if err == nil && len(text) < size {
		return "", &textfile.File{Path: path, Text: string(text)}, nil
	}
	return string(text), nil, err
}

// readNamed reads a file that the user named. Type, if set, says what it holds.
func (s *Selection) readNamed(e entry) *reading {
	r := readerNamed(s.Type)
	if e.path == stdinPath {
		file, err := textfile.From(e.path, s.Stdin)
		if err != nil {
			return &reading{entry: e, err: err, fatal: true}
		}
		return s.parse(e, cmp.Or(r, stdinReader), file)
	}
	file, err := textfile.Read(e.path)
	if err != nil {
		return &reading{entry: e, err: err, fatal: true}
	}
	candidate := reader.NewCandidate(e.path, func(int) string { return file.Text })
	if r == nil {
		r = reader.Detect(Readers, candidate)
	}
	if r != nil {
		return s.parse(e, r, file)
	}
	err = fmt.Errorf("cannot tell what %s holds; say so with --type", e.path)
	return &reading{entry: e, err: err, fatal: !isCodeOrSettings(candidate.Name) && !isNoTopicList(candidate.Name)}
}

func (s *Selection) open(e entry, r *reader.Reader) *reading {
	file, err := textfile.Read(e.path)
	if err != nil {
		return &reading{entry: e, reader: r, err: err, fatal: r.MustParse}
	}
	return s.parse(e, r, file)
}

func (s *Selection) parse(e entry, r *reader.Reader, file *textfile.File) *reading {
	documents, err := readGuarded(r, file, s.Reader)
	fatal := err != nil && (!e.inFolder || r.MustParse && !errors.Is(err, reader.ErrOtherKind))
	return &reading{entry: e, reader: r, documents: documents, err: err, fatal: fatal}
}

// readGuarded turns a reader's panic into a fault of its one file, so that the others are still checked.
func readGuarded(r *reader.Reader, file *textfile.File, options reader.Options) (documents []*model.Document, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			documents, err = nil, fmt.Errorf("%s: mq's %s reader failed, which is a bug in mq: %v", file.Path, r.Name, cause)
		}
	}()
	return r.Read(file, options)
}

// count adds a reading to the project's totals.
func (p *Project) count(r *reading) {
	if r.reader != nil && (r.err == nil || len(r.documents) > 0) {
		p.Files++
	}
	faults := []error{r.err}
	for _, document := range r.documents {
		faults = append(faults, document.Skipped...)
	}
	if err := errors.Join(faults...); err != nil {
		p.skip(r.path, err)
	}
	if r.fatal {
		p.Errors = append(p.Errors, r.err)
	}
}

// skip records a file with its faults in one line, less the path that each of them starts with.
func (p *Project) skip(path string, err error) {
	const mostReasons = 5
	withoutPath := strings.NewReplacer(path+", line", "line", "open "+path+": ", "it cannot be opened: ", path+": ", "", path+" ", "it ")
	var reasons []string
	for line := range strings.SplitSeq(err.Error(), "\n") {
		line = withoutPath.Replace(line)
		if !slices.Contains(reasons, line) && len(reasons) < mostReasons {
			reasons = append(reasons, line)
		}
	}
	p.Skipped = append(p.Skipped, Skip{path, strings.Join(reasons, "; ")})
}
