package admin

import (
	"bufio"
	"context"
	"fmt"
	"strconv"
	"strings"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/embedbroker"
)

// Clients lists the sessions that fit a query, and returns how many did.
func (c Command) Clients(ctx context.Context, q embedbroker.ClientQuery, asJSON bool) (listed int, err error) {
	clients, err := c.Socket.Clients(ctx, q)
	if err != nil {
		return 0, err
	}
	if len(clients) == 0 {
		c.reportNobody(q)
		return 0, nil
	}
	audience := newAudience(q.Topic, clients)
	switch {
	case asJSON:
		err = WriteJSON(c.Stdout, clients...)
	case !c.Stdout.ForPeople:
		err = writeClientLines(c.Stdout, clients)
	case q.Topic != "":
		err = writeAudienceTable(c.Stdout, clients, audience)
	default:
		err = writeClientTable(c.Stdout, clients)
	}
	if err != nil {
		return 0, err
	}
	isTable := c.Stdout.ForPeople && !asJSON
	if q.Topic != "" {
		c.Stderr.Status("%s", c.summarizeAudience(audience))
	} else if isTable {
		c.Stderr.Status("%s", c.summarizeClients(clients))
	}
	if isTable {
		c.adviseOnClients(clients)
	}
	return len(clients), nil
}

func (c Command) reportNobody(q embedbroker.ClientQuery) {
	var conditions []string
	if q.ID != "" {
		conditions = append(conditions, fmt.Sprintf("has an id that fits %q", q.ID))
	}
	if q.User != "" {
		conditions = append(conditions, fmt.Sprintf("has a user name that fits %q", q.User))
	}
	if q.Topic != "" {
		conditions = append(conditions, fmt.Sprintf("would get a message on %q", q.Topic))
	}
	if len(conditions) > 0 {
		c.Stderr.Status("no client %s", strings.Join(conditions, " and "))
	} else if c.Stdout.ForPeople {
		c.Stderr.Status("the broker has no clients")
	}
}

// writeClientLines gives a pipe six fields and then the subscriptions, with tabs between them.
func writeClientLines(stdout *ui.Output, clients []adminapi.Client) error {
	out := bufio.NewWriterSize(stdout, 64<<10)
	for _, client := range clients {
		state := "offline"
		if client.Connected {
			state = "connected"
		}
		fmt.Fprintf(out, "%s\t%s\t%s\t%s\t%d\t%d", Field(client.ID), Field(client.User), Field(client.Address), state, client.Queued, client.InFlight)
		for _, m := range client.Matches {
			out.WriteString("\t" + Field(m.Filter) + "\t" + strconv.Itoa(int(m.QoS)))
		}
		if client.Matches == nil {
			for _, filter := range client.Subscriptions {
				out.WriteString("\t" + Field(filter))
			}
		}
		out.WriteByte('\n')
	}
	return ui.Flush(out)
}
