package testpeer

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"
)

// waitLimit is how long a test waits for an event before it reports a failure.
const waitLimit = 30 * time.Second

// A Log collects a program's output, and lets a test wait for something in it.
// The zero Log is ready to use.
type Log struct {
	mu      sync.Mutex
	text    strings.Builder
	closed  bool
	changed chan struct{}
}

func (l *Log) Write(b []byte) (int, error) {
	l.update(func() { l.text.Write(b) })
	return len(b), nil
}

// Close says that no more is coming, so that Await need not wait.
func (l *Log) Close() { l.update(func() { l.closed = true }) }

func (l *Log) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

func (l *Log) String() string {
	text, _, _ := l.snapshot()
	return text
}

func (l *Log) snapshot() (text string, closed bool, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	return l.text.String(), l.closed, l.changed
}

// Await waits for match number n of a multi-line regular expression, and
// returns it with its groups.
func (l *Log) Await(pattern string, n int) ([]string, error) {
	re := regexp.MustCompile("(?m)" + pattern)
	timeout := time.After(waitLimit)
	for {
		text, closed, changed := l.snapshot()
		if matches := re.FindAllStringSubmatch(text, n); len(matches) == n {
			return matches[n-1], nil
		}
		if !closed {
			select {
			case <-changed:
				continue
			case <-timeout:
			}
		}
		return nil, fmt.Errorf("%q did not come %d times in:\n%s", pattern, n, text[max(0, len(text)-4000):])
	}
}
