package tree

import (
	"fmt"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/consume"
)

// add puts a message of a counting connection in the tree, and reports whether it is the
// first of its topic. asPublished says whether its retain flag is the publisher's.
func (c *collector) add(m consume.Message, kept, asPublished bool) (first bool) {
	if m.Err != nil && len(m.Payload) == 0 && (m.Retain || !asPublished && c.tree.IsRetained(m.Topic)) {
		m.Err = nil // it clears a retained message, and is not meant to be in any format
	}
	decoding := c.decode(&m) // even one that is left out may explain later ones
	if kept {
		first = c.tree.Add(&m.Message, decoding)
	} else {
		first = c.tree.Pass(&m.Message)
	}
	if m.Err != nil {
		c.failures.add(m)
	}
	if watch := c.watcher.Load(); watch != nil {
		(*watch)(&m.Message)
	}
	return first
}

// fill is add for a retained message that may have come already.
func (c *collector) fill(m consume.Message, kept bool) (first bool) {
	decoding := c.decode(&m)
	if kept {
		first = c.tree.Fill(&m.Message, decoding)
	} else {
		first = c.tree.PassAgain(&m.Message)
	}
	if m.Err != nil && first {
		c.failures.add(m)
	}
	return first
}

// warnOfUnjudged says so if the count has ended with --where far behind. A few messages are always on their way.
func (c *collector) warnOfUnjudged() {
	const few = 10
	unread := 0
	for _, conn := range c.connections {
		unread += conn.unreadAtEnd
	}
	if c.Content.Where != nil && unread > few {
		c.Stderr.Warn("the count ended with %d messages that --where had yet to judge; a longer -W or a simpler expression sees more", unread)
	}
}

// decode returns what the tree is to keep beside a payload. A failure is the message's
// own only if the user has asked for the decoding.
func (c *collector) decode(m *consume.Message) topictree.Decoding {
	decoded, err := m.Decoded, m.Err
	if c.autoDecoder != nil {
		decoded, err = c.autoDecoder.Decode(&m.Message)
	}
	if limit := topictree.DefaultLimits().Payload; len(decoded.JSON) > limit && len(m.Payload) <= limit {
		err = fmt.Errorf("it decodes to more than %d MiB, which is the most that the tree keeps; 'mq sub --decode' shows it", limit>>20)
		if c.autoDecoder == nil {
			m.Err = err
		}
	}
	if err != nil {
		return topictree.Decoding{Error: fmt.Sprintf("%.500s", err)}
	}
	return topictree.Decoding{JSON: string(decoded.JSON), Format: decoded.Format}
}
