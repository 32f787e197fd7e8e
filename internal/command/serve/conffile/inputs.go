package conffile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// input returns the path that a line of a section names, unless a flag has replaced it.
func (r *reader) input(s *section, name, flag string) string {
	line, found := s.last(name)
	if flag != "" || !found {
		return flag
	}
	r.inputs = append(r.inputs, line)
	return line.Value.Text
}

// CheckInputs adds a remark for each file that the plan needs and the process cannot open.
// It is apart from [Load], since the process may become another user in between.
func (p *Plan) CheckInputs() {
	for _, line := range p.inputs {
		path := line.Value.Text
		err := checkReadable(path)
		if err == nil {
			continue
		}
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err
		}
		p.stop(line, "cannot read %.200q: %v%s", path, err, pathHint(path))
	}
	p.sortRemarks()
}

// checkReadable does not open a pipe, which can be read only once.
func checkReadable(path string) error {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return file.Close()
}

func pathHint(path string) string {
	switch {
	case strings.Contains(path, " #"):
		return "; the path is all the rest of its line, so give the comment a line of its own"
	case strings.HasPrefix(path, `"`) || strings.HasPrefix(path, "'"):
		return "; quotes are part of the path, so leave them out"
	case !filepath.IsAbs(path):
		return "; a relative path starts at the working directory"
	}
	return ""
}
