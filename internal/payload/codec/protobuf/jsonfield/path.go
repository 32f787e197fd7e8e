package jsonfield

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/mq/internal/payload/jsonvalue"
	"example.com/mq/internal/text/words"
)

// A pathError says where in the JSON a failure is, as jq would write it.
type pathError struct {
	steps []string // from the inside out
	err   error
}

func (e *pathError) Unwrap() error { return e.err }

func (e *pathError) Error() string {
	steps := slices.Clone(e.steps)
	slices.Reverse(steps)
	path := strings.TrimPrefix(strings.Join(steps, ""), ".")
	return fmt.Sprintf(".%s: %v", path, e.err)
}

// In puts a member's name before the path of err, which may be nil.
func In(name string, err error) error {
	if err == nil {
		return nil
	}
	if isPlain(name) {
		return within("."+name, err)
	}
	return within(fmt.Sprintf("[%.100q]", name), err)
}

// At puts an array's index before the path of err, which may be nil.
func At(index int, err error) error {
	if err == nil {
		return nil
	}
	return within(fmt.Sprintf("[%d]", index), err)
}

func within(step string, err error) error {
	if jsonvalue.IsPastLimit(err) {
		return err // these are about the whole
	}
	path, found := errors.AsType[*pathError](err)
	if !found {
		path = &pathError{err: err}
	}
	path.steps = append(path.steps, step)
	return path
}

func isPlain(name string) bool {
	const digits, letters = "0123456789", "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && len(name) <= 100 && strings.Trim(name, digits+letters) == "" && !strings.Contains(digits, name[:1])
}

// Choices ends an error about a word that is not among the known ones.
func Choices(word string, known []string) string {
	const mostListed, longestCompared = 12, 100
	switch {
	case len(known) == 0:
		return "it has none"
	case len(known) == 1:
		return "use " + known[0]
	case len(known) <= mostListed:
		return "use " + words.Or(known)
	}
	return "the nearest is " + words.Nearest(word[:min(len(word), longestCompared)], known)
}
