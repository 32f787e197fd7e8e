package topictree

import (
	"cmp"
	"strings"
)

// MaxDepth is the deepest row. What a topic has beyond it stays in that one row.
const MaxDepth = 31

// compare orders paths level by level, so that a branch's topics lie together.
func compare(a, b string) int {
	switch i := commonBytes(a, b); {
	case i == len(a) || i == len(b):
		return cmp.Compare(len(a), len(b))
	case a[i] == '/':
		return -1
	case b[i] == '/':
		return 1
	default:
		return cmp.Compare(a[i], b[i])
	}
}

func commonBytes(a, b string) (n int) {
	const word = 8 // compared at once
	for n+word <= min(len(a), len(b)) && a[n:n+word] == b[n:n+word] {
		n += word
	}
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// endOf returns a string that sorts just after all that a row holds. It relies on no topic having a NUL.
func endOf(path string) string {
	if depthOf(path) == MaxDepth {
		return path + "/"
	}
	return path + "\x00"
}

func depthOf(path string) int { return min(strings.Count(path, "/"), MaxDepth) }

// pathAt returns the path of the row that holds a topic at a depth.
func pathAt(topic string, depth int) string {
	for i := 0; i < len(topic) && depth < MaxDepth; i++ {
		if topic[i] != '/' {
			continue
		}
		if depth == 0 {
			return topic[:i]
		}
		depth--
	}
	return topic
}

// Parent returns the row that path hangs from, unless it is at the top.
func Parent(path string) (parent string, found bool) {
	if depth := depthOf(path); depth > 0 {
		return pathAt(path, depth-1), true
	}
	return "", false
}

// within reports whether topic is the branch itself, or below it.
func within(topic, branch string) bool {
	rest, found := strings.CutPrefix(topic, branch)
	return found && (rest == "" || rest[0] == '/')
}

// Before reports whether one row is above another.
func Before(a, b string) bool { return compare(a, b) < 0 }
