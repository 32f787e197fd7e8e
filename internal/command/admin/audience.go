package admin

import (
	"strconv"
	"strings"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/match"
)

// An audience is who would get a message on a topic.
type audience struct {
	// now and later count the clients that get a copy of their own, by whether they are connected.
	now, later int
	// groups is the set of the filters that are shared.
	groups map[string]bool
}

func newAudience(topic string, clients []adminapi.Client) audience {
	a := audience{groups: map[string]bool{}}
	for _, client := range clients {
		hasOwnCopy := false
		for _, m := range client.Matches {
			if isShared(m.Filter, topic) {
				a.groups[m.Filter] = true
			} else {
				hasOwnCopy = true
			}
		}
		if hasOwnCopy && client.Connected {
			a.now++
		} else if hasOwnCopy {
			a.later++
		}
	}
	return a
}

// isShared judges a filter that matches topic. Under some dialects $queue/ is an ordinary
// level, and then the topic starts with it too.
func isShared(filter, topic string) bool {
	f, err := match.Parse(filter)
	prefix, _, _ := strings.Cut(filter, "/")
	return err == nil && f.Shared() && !strings.HasPrefix(topic, prefix+"/")
}

func writeAudienceTable(out *ui.Output, clients []adminapi.Client, a audience) error {
	var rows []clientRow
	for i, client := range clients {
		for _, m := range client.Matches {
			rows = append(rows, clientRow{&clients[i], m})
		}
	}
	shared := screen.NewPen(out, ui.Shared)
	penOf := func(r clientRow) screen.Pen {
		if a.groups[r.match.Filter] {
			return shared
		}
		return screen.Pen{}
	}
	return writeTable(out, []*column[clientRow]{
		idColumn(),
		userColumn(1),
		stateColumn(out),
		{title: "SUBSCRIPTION", least: 20, pen: penOf, text: func(r clientRow) string { return r.match.Filter }},
		{title: "QOS", alignRight: true, text: func(r clientRow) string { return strconv.Itoa(int(r.match.QoS)) }},
		{title: "GETS IT", text: a.when},
	}, rows)
}

func (a audience) when(r clientRow) string {
	isGroup := a.groups[r.match.Filter]
	switch {
	case isGroup && r.Connected:
		return "if chosen"
	case isGroup:
		return "later, if chosen"
	case r.Connected && r.Queued > 0:
		return "queued"
	case r.Connected:
		return "now"
	}
	return "later"
}

func (c Command) summarizeAudience(a audience) string {
	var parts []string
	if a.now > 0 {
		parts = append(parts, c.count(a.now, "client")+" now")
	}
	if a.later > 0 {
		parts = append(parts, c.Stderr.Number(a.later)+" offline later")
	}
	if len(a.groups) == 1 {
		parts = append(parts, "only one member of the group")
	} else if len(a.groups) > 1 {
		parts = append(parts, "only one member of each of "+c.count(len(a.groups), "group"))
	}
	return "it goes to " + strings.Join(parts, ", ")
}
