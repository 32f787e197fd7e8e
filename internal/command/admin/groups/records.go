package groups

import (
	"bufio"
	"fmt"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/connect/adminapi"
)

// The records are those of the socket, with a state each, and under --watch a time.
type (
	groupRecord struct {
		Time string `json:"time,omitempty"`
		adminapi.Group
		State   state          `json:"state"`
		Members []memberRecord `json:"members"`
	}
	memberRecord struct {
		adminapi.Member
		State state `json:"state"`
	}
)

// timestamp is empty without --watch.
func (o Options) timestamp(s Sample) string {
	if !o.Watch {
		return ""
	}
	return s.Time.UTC().Format("2006-01-02T15:04:05.000Z")
}

func (o Options) records(s Sample) (all []groupRecord) {
	for _, g := range s.Groups {
		record := groupRecord{Time: o.timestamp(s), Group: g, State: o.groupState(g), Members: []memberRecord{}}
		for _, m := range g.Members {
			record.Members = append(record.Members, memberRecord{m, o.memberState(m)})
		}
		all = append(all, record)
	}
	return all
}

// writeTabs gives groups and members the same first five columns, so that one awk program reads both.
func (o Options) writeTabs(out *bufio.Writer, s Sample) {
	lead := o.timestamp(s)
	if lead != "" {
		lead += "\t"
	}
	for _, g := range s.Groups {
		filter := admin.Field(g.Filter)
		fmt.Fprintf(out, "%sgroup\t%s\t%s\t%d\t%.1f\t%d\t%.1f\t%d\n", lead, filter, o.groupState(g),
			g.InFlight, g.OldestInFlight, g.Backlog, g.Oldest, len(g.Members))
		for _, m := range g.Members {
			fmt.Fprintf(out, "%smember\t%s\t%s\t%d\t%.1f\t%.1f\t%d\t%s\n", lead, filter, o.memberState(m),
				m.InFlight, m.Oldest, m.Silent, m.Delivered, admin.Field(m.ID))
		}
	}
}
