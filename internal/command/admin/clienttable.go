package admin

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/embedbroker"
)

// longHold is how long a client may leave a message unacknowledged before the table marks it.
const longHold = 30 * time.Second

func isHolding(c *adminapi.Client) bool { return c.Connected && c.Oldest.Duration() >= longHold }

// A clientRow is a client, and in the answer for a topic one of its subscriptions that match.
type clientRow struct {
	*adminapi.Client
	match adminapi.Match
}

func writeClientTable(out *ui.Output, clients []adminapi.Client) error {
	rows := make([]clientRow, len(clients))
	for i := range clients {
		rows[i].Client = &clients[i]
	}
	return writeTable(out, []*column[clientRow]{
		idColumn(),
		userColumn(3),
		{title: "ADDRESS", dropOrder: 1, least: 24, text: func(r clientRow) string { return r.Address }},
		stateColumn(out),
		{title: "QUEUED", alignRight: true, text: func(r clientRow) string { return out.Number(r.Queued) }},
		{title: "IN FLIGHT", alignRight: true, text: func(r clientRow) string { return out.Number(r.InFlight) }},
		{title: "SUBSCRIPTIONS", dropOrder: 2, least: 16, shorten: listSubscriptions,
			text: func(r clientRow) string { return strings.Join(r.Subscriptions, ", ") }},
	}, rows)
}

func idColumn() *column[clientRow] {
	return &column[clientRow]{title: "CLIENT", least: 16, text: func(r clientRow) string { return r.ID }}
}

func userColumn(dropOrder int) *column[clientRow] {
	return &column[clientRow]{title: "USER", dropOrder: dropOrder, least: 8, text: userOf}
}

// userOf marks a name that the broker has not checked.
func userOf(r clientRow) string {
	if r.User != "" && !r.Authenticated {
		return r.User + "?"
	}
	return r.User
}

func stateColumn(out *ui.Output) *column[clientRow] {
	bad, faint := screen.NewPen(out, ui.Error), screen.NewPen(out, ui.Faint)
	return &column[clientRow]{title: "STATE", text: stateOf, pen: func(r clientRow) screen.Pen {
		switch {
		case r.Full || isHolding(r.Client):
			return bad
		case !r.Connected:
			return faint
		}
		return screen.Pen{}
	}}
}

func stateOf(r clientRow) string {
	switch {
	case r.Full && !r.Connected:
		return "FULL, offline"
	case r.Full && isHolding(r.Client):
		return "FULL, HOLDING"
	case r.Full:
		return "FULL"
	case isHolding(r.Client):
		return "HOLDING " + age(r.Oldest)
	case r.Connected:
		return "online " + age(r.Since)
	}
	return "offline " + age(r.Since)
}

// listSubscriptions names as many as fit, and counts the rest.
func listSubscriptions(r clientRow, width int) (text string) {
	listed := ""
	for i, filter := range r.Subscriptions {
		rest := ""
		if left := len(r.Subscriptions) - 1 - i; left > 0 {
			rest = fmt.Sprintf(" +%d", left)
		}
		if i == 0 {
			text = screen.ShortenMiddle(filter, width-len(rest)) + rest
		} else {
			listed += ", "
		}
		listed += ui.Escape(filter)
		if ansi.StringWidth(listed)+len(rest) > width {
			break
		}
		text = listed + rest
	}
	return text
}

func (c Command) summarizeClients(clients []adminapi.Client) string {
	var online, full, holding int
	for i, client := range clients {
		if client.Connected {
			online++
		}
		if client.Full {
			full++
		}
		if isHolding(&clients[i]) {
			holding++
		}
	}
	number := c.Stderr.Number
	text := fmt.Sprintf("%s: %s online, %s offline", c.count(len(clients), "client"), number(online), number(len(clients)-online))
	if full > 0 {
		text += fmt.Sprintf(", %s FULL", number(full))
	}
	if holding > 0 {
		text += fmt.Sprintf(", %s HOLDING for over %v", number(holding), longHold)
	}
	return text
}

// adviseOnClients names the worst client with each mark, since its row may have scrolled away.
func (c Command) adviseOnClients(clients []adminapi.Client) {
	var fullest, slowest *adminapi.Client
	for i := range clients {
		client := &clients[i]
		if client.Full && (fullest == nil || len(client.HeldPublishers) > len(fullest.HeldPublishers)) {
			fullest = client
		}
		if isHolding(client) && (slowest == nil || client.Oldest > slowest.Oldest) {
			slowest = client
		}
	}
	if fullest != nil {
		c.Stderr.Warn("the queue of %q is full%s", fullest.ID, c.whoWaits(fullest.HeldPublishers))
		c.Stderr.Hint("to see what waits: %s", c.suggestFor("peek", embedbroker.ClientQueue(fullest.ID)))
	}
	if slowest != nil {
		c.Stderr.Warn("%q has left a message unacknowledged for %s", slowest.ID, age(slowest.Oldest))
		c.Stderr.Hint("if it is stuck: %s", c.Suggest("kick", slowest.ID))
	}
}

func (c Command) whoWaits(publishers []string) string {
	switch len(publishers) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf(", and slows the publisher %q", publishers[0])
	}
	return fmt.Sprintf(", and slows %q and %s", publishers[0], c.count(len(publishers)-1, "other publisher"))
}
