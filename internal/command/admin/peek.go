package admin

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"slices"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/embedbroker"
)

// Peek prints the first n messages that wait in a queue. If none does, it says where else they may be.
func (c Command) Peek(ctx context.Context, q embedbroker.Queue, n int) error {
	out := bufio.NewWriterSize(c.Stdout, 64<<10)
	lines := &lineCounter{Writer: c.Stdout.JSON(out)}
	err := c.Socket.Peek(ctx, lines, q, n)
	err = cmp.Or(ui.Flush(out), err)
	switch {
	case err != nil || lines.count > 0:
		return err
	case q.IsGroup:
		return c.explainEmptyGroup(ctx, q.Name)
	}
	return c.explainEmptyClient(ctx, q.Name)
}

type lineCounter struct {
	io.Writer
	count int
}

func (l *lineCounter) Write(line []byte) (int, error) {
	l.count++
	return l.Writer.Write(line)
}

func (c Command) explainEmptyGroup(ctx context.Context, filter string) error {
	c.Stderr.Status("nothing waits in %q", filter)
	groups, err := c.Socket.Groups(ctx, filter)
	for _, g := range groups {
		c.explainExpired(g.Backlog)
		if g.InFlight > 0 {
			c.Stderr.Warn("its members have %s in flight, the oldest for %s; peek shows only those not yet sent", c.count(g.InFlight, "message"), age(g.OldestInFlight))
			c.Stderr.Hint("to see who holds them: %s", c.Suggest("groups", filter))
		}
	}
	return err
}

func (c Command) explainEmptyClient(ctx context.Context, id string) error {
	c.Stderr.Status("nothing waits for %q", id)
	clients, err := c.Socket.Clients(ctx, embedbroker.ClientQuery{ID: id})
	if err != nil {
		return err
	}
	for _, client := range clients {
		if client.ID != id { // An id with a * matches others too.
			continue
		}
		c.explainExpired(client.Queued)
		if client.InFlight > 0 {
			c.Stderr.Warn("it has %s in flight, the oldest for %s; peek shows only those not yet sent", c.count(client.InFlight, "message"), age(client.Oldest))
		}
	}
	return c.pointToGroups(ctx, "peek", id)
}

// explainExpired is for a queue that counts messages, though a peek has just found none.
func (c Command) explainExpired(counted int) {
	if counted > 0 {
		c.Stderr.Hint("the queue counts %s; unless new, each has expired, and will be dropped and not sent", c.count(counted, "message"))
	}
}

// pointToGroups names the backlogs that a client shares, since those are not in its own queue.
func (c Command) pointToGroups(ctx context.Context, verb, id string) error {
	groups, err := c.Socket.Groups(ctx, "")
	for _, g := range groups {
		isMember := slices.ContainsFunc(g.Members, func(m adminapi.Member) bool { return m.ID == id })
		if isMember && g.Backlog > 0 && !g.BindsAtOnce {
			c.Stderr.Hint("its group has %s waiting: %s", c.count(g.Backlog, "message"), c.suggestFor(verb, embedbroker.GroupQueue(g.Filter)))
		}
	}
	return err
}
