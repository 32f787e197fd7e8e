// Package baseline records the findings that a project puts up with, so that only new ones fail a run.
//
// A finding is known by its rule, its file and the text that it is about. Line numbers and
// messages are left out, so that a baseline outlasts edits and new releases of mq.
package baseline

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/text/textfile"
)

const version = 1

// Marker is the key of the version, which tells a baseline from other JSON.
const Marker = "mq-lint-baseline"

type document struct {
	Version  int     `json:"mq-lint-baseline"`
	Findings []entry `json:"findings"`
}

type entry struct {
	key
	Count int `json:"count"`
}

type key struct {
	File string `json:"file"` // from the baseline's folder, with slashes
	Rule string `json:"rule"`
	Text string `json:"text"`
}

// A Baseline counts the findings that are to be hidden.
type Baseline struct {
	folder string
	counts map[key]int
}

func newBaseline(path string) (*Baseline, error) {
	whole, err := filepath.Abs(path)
	return &Baseline{folder: filepath.Dir(whole), counts: map[key]int{}}, err
}

func (b *Baseline) keyOf(rule string, subject *model.Subject) key {
	path := subject.File.Path
	whole, _ := filepath.Abs(path)
	if relative, err := filepath.Rel(b.folder, whole); err == nil && path != "-" {
		path = relative
	}
	// JSON holds only UTF-8. The names of unknowns are left out, so that renaming a variable changes nothing.
	text := strings.ToValidUTF8(model.FillUnknowns(subject.Text, "{}"), "?")
	return key{strings.ToValidUTF8(filepath.ToSlash(path), "?"), rule, text}
}

// Write records findings in a file. It replaces only a baseline, since a file to check is easily given in its place.
func Write(path string, findings []*model.Finding) error {
	if holdsOtherText(path) {
		return fmt.Errorf("will not replace %s, which is not a baseline; give --write-baseline a file of its own", path)
	}
	b, err := newBaseline(path)
	if err != nil {
		return err
	}
	for _, f := range findings {
		b.counts[b.keyOf(f.Rule, f.Subject)]++
	}
	d := document{Version: version, Findings: []entry{}}
	for _, k := range slices.SortedFunc(maps.Keys(b.counts), compareKeys) {
		d.Findings = append(d.Findings, entry{k, b.counts[k]})
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(d); err != nil {
		return err
	}
	if text.Len() > textfile.MaxSize {
		return fmt.Errorf("a baseline of %d findings would be over the limit of %d MiB", len(findings), textfile.MaxSize>>20)
	}
	return os.WriteFile(path, text.Bytes(), 0o666)
}

// holdsOtherText goes by the marker alone, so that a baseline with a merge conflict can be written again.
func holdsOtherText(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := textfile.Read(path)
	return err != nil || !strings.Contains(file.Text, `"`+Marker+`":`)
}

func compareKeys(a, b key) int {
	return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Rule, b.Rule), strings.Compare(a.Text, b.Text))
}

// Read reads what [Write] recorded.
func Read(path string) (*Baseline, error) {
	file, err := textfile.Read(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the baseline: %w; --write-baseline makes one", err)
	}
	var d document
	err = json.Unmarshal([]byte(file.Text), &d)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s is not a baseline: %w; --write-baseline makes one", path, err)
	case d.Version == 0:
		return nil, fmt.Errorf("%s is not a baseline, as it lacks the key %q; --write-baseline makes one", path, Marker)
	case d.Version != version:
		return nil, fmt.Errorf("%s is a baseline of version %d, which needs a later mq", path, d.Version)
	}
	b, err := newBaseline(path)
	for _, e := range d.Findings {
		b.counts[e.key] += e.Count
	}
	return b, err
}

// New returns the findings that the baseline does not have. Of more equal ones than it counts, the last are new.
func (b *Baseline) New(findings []*model.Finding) (added []*model.Finding) {
	left := maps.Clone(b.counts)
	var unknown []*model.Finding
	for _, f := range findings {
		if k := b.keyOf(f.Rule, f.Subject); left[k] > 0 {
			left[k]--
		} else {
			unknown = append(unknown, f)
		}
	}
	// Which of a near miss's two places is reported can change as the project grows.
	for _, f := range unknown {
		if f.Related != nil && left[b.keyOf(f.Rule, f.Related)] > 0 {
			left[b.keyOf(f.Rule, f.Related)]--
		} else {
			added = append(added, f)
		}
	}
	return added
}
