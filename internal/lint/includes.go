package lint

import (
	"path/filepath"
	"slices"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader"
)

// withIncludes adds the files that others name, as a mosquitto.conf does its ACL. What
// such a file was taken for by its own name or content gives way to what it is named as.
func (s *Selection) withIncludes(readings []*reading) []*reading {
	indexOf := map[string]int{}
	for i, r := range readings {
		indexOf[filepath.Clean(r.path)] = i
	}
	queue := slices.Clone(readings)
	followed := map[string]bool{}
	for len(queue) > 0 {
		for _, include := range queue[0].includes() {
			path, r := filepath.Clean(include.Path), readerNamed(include.Type)
			i, listed := indexOf[path]
			if followed[path] || listed && readings[i].reader == r || s.Exclude.has(absolute(path), false) {
				continue
			}
			followed[path] = true
			included := s.readIncluded(path, r)
			queue = append(queue, included)
			if listed {
				readings[i] = included
			} else {
				readings = append(readings, included)
			}
		}
		queue = queue[1:]
	}
	return readings
}

func (s *Selection) readIncluded(path string, r *reader.Reader) *reading {
	e := entry{path: path, inFolder: true}
	if err := s.Reader.Tree.CheckInside(path); err != nil {
		return &reading{entry: e, err: err}
	}
	return s.open(e, r)
}

// withoutIncluded takes out of the ignored files those that were read after all, because another names them.
func withoutIncluded(ignored []Skip, included []*reading) []Skip {
	isIncluded := map[string]bool{}
	for _, r := range included {
		isIncluded[r.path] = true
	}
	return slices.DeleteFunc(ignored, func(skip Skip) bool { return isIncluded[filepath.Clean(skip.Path)] })
}

func (r *reading) includes() (all []model.Include) {
	for _, document := range r.documents {
		all = append(all, document.Includes...)
	}
	return all
}
