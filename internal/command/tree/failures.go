package tree

import (
	"fmt"
	"sync"

	"example.com/mq/internal/consume"
	"example.com/mq/internal/ui"
)

// maxFailedTopics is how many topics a failureLog remembers.
const maxFailedTopics = 1000

// A failureLog reports the messages that could not be decoded, or on which --where failed.
// It gives the first of each topic in full, and counts the rest.
type failureLog struct {
	out *ui.Output
	// held keeps every report back until the end, since the explorer has the terminal.
	held bool

	mu      sync.Mutex
	topics  []*failedTopic
	byName  map[string]*failedTopic
	total   int
	unnamed int // the messages that were held on topics past the limit
}

type failedTopic struct {
	name, first string
	more        int
}

func (l *failureLog) add(m consume.Message) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.total++
	name := fmt.Sprintf("%.200q", m.Topic)
	if known := l.byName[name]; known != nil {
		known.more++
		return
	}
	text := fmt.Sprintf("%.800s", m.Failure())
	if !l.held {
		l.out.Warn("%s", text)
	}
	if l.byName == nil {
		l.byName = map[string]*failedTopic{}
	}
	if len(l.topics) < maxFailedTopics {
		l.byName[name] = &failedTopic{name: name, first: text}
		l.topics = append(l.topics, l.byName[name])
	} else if l.held {
		l.unnamed++
	}
}

// Count returns the number of messages that have failed.
func (l *failureLog) Count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

// Unreported returns a sentence for each thing that has not been written yet.
func (l *failureLog) Unreported() (sentences []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, topic := range l.topics {
		switch {
		case l.held && topic.more > 0:
			sentences = append(sentences, fmt.Sprintf("%s (and %d more on that topic)", topic.first, topic.more))
		case l.held:
			sentences = append(sentences, topic.first)
		case topic.more > 0:
			sentences = append(sentences, fmt.Sprintf("%s failed on %s", ui.Count(topic.more, "more message", "more messages"), topic.name))
		}
	}
	if l.unnamed > 0 {
		sentences = append(sentences, fmt.Sprintf("%s failed on topics past these %d; without --watch, mq tree names them all",
			ui.Count(l.unnamed, "more message", "more messages"), maxFailedTopics))
	}
	return sentences
}

func (l *failureLog) report() {
	for _, sentence := range l.Unreported() {
		l.out.Warn("%s", sentence)
	}
}
