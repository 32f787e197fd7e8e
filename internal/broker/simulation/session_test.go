package simulation

import (
	"slices"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// This file follows a client's sessions. The log says when the broker lets a connection in and
// when it ends one. Whether a session outlasts that follows from the rules alone.

// session returns the latest, or nil.
func (c *client) session() *session {
	if len(c.sessions) == 0 {
		return nil
	}
	return c.sessions[len(c.sessions)-1]
}

func (c *client) endSession(at moment) {
	if s := c.session(); s != nil {
		s.endedAt = min(s.endedAt, s.expiresAt, at)
	}
}

// openConnection returns the one that the broker has let in and not ended, or nil.
func (c *client) openConnection() *connection {
	s := c.session()
	if s == nil || s.connections[len(s.connections)-1].open.to != never {
		return nil
	}
	return s.connections[len(s.connections)-1]
}

func (c *client) wasLetIn(at moment) {
	s, conn := c.session(), c.link.connection
	if s != nil && s.expiresAt <= at && c.sessionExpiry > 0 {
		c.driver.met[sessionExpired]++
	}
	if c.link.isCleanStart || s != nil && s.expiresAt <= at {
		c.endSession(at)
	}
	conn.resumed = s != nil && s.endedAt == never
	if !conn.resumed {
		s = &session{subscribedAt: never, endedAt: never}
		c.sessions = append(c.sessions, s)
		c.unreleased, c.unfinished = map[uint16]bool{}, nil
	}
	s.expiresAt = never
	s.connections = append(s.connections, conn)
	conn.session, conn.open.from = s, at
	c.wantsCleanStart = false
}

func (c *client) wasDisconnected(at moment, code wire.Code) {
	conn := c.openConnection()
	if conn == nil {
		c.driver.fault(at, c.id, "the log ends a connection that it never began")
		return
	}
	conn.open.to, conn.endCode = at, code
	conn.lostOutput = conn.lostOutput || at > conn.givenUpAt
	switch {
	case c.sessionExpiry == 0:
		c.endSession(at)
	case code != wire.ServerShuttingDown:
		c.startExpiry(at)
	}
}

func (c *client) startExpiry(at moment) {
	if c.sessionExpiry != wire.NeverExpires {
		c.session().expiresAt = at + time.Duration(c.sessionExpiry)*time.Second
	}
}

func (c *client) brokerCrashed() {
	if conn := c.openConnection(); conn != nil {
		c.wasDisconnected(c.driver.now(), wire.ServerShuttingDown)
		conn.lostOutput = true
	}
	c.closeAll()
}

// brokerStarted starts the expiry of a session whose client was connected when the broker stopped.
func (c *client) brokerStarted() {
	if s := c.session(); s != nil && s.endedAt == never && s.expiresAt == never {
		c.startExpiry(c.driver.now())
	}
}

// connections returns all that the broker has let in.
func (c *client) connections() (all []*connection) {
	for _, s := range c.sessions {
		all = append(all, s.connections...)
	}
	return all
}

// wasSilent reports whether the client sent and read nothing at some time in a period.
func (c *client) wasSilent(p period) bool {
	return slices.ContainsFunc(c.frozen, p.overlaps) || slices.ContainsFunc(c.connections(), func(conn *connection) bool {
		return conn.givenUpAt < conn.open.to && p.overlaps(period{conn.givenUpAt, conn.open.to})
	})
}

// wasStuck reports whether the client acknowledged nothing at some time in a period, for longer than a pause.
func (c *client) wasStuck(p period) bool {
	return c.wasSilent(p) || slices.ContainsFunc(c.hung, p.overlaps)
}
