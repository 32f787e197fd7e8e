package groups

import (
	"fmt"
	"strings"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
)

// An advice is a sentence, a command, or a sentence that leads to a command.
type advice struct {
	text string // not yet escaped
	// command is in parts that are quoted for a shell. Each has a line of its own if they do not fit on one.
	command []string
}

// suggest returns an mq admin command for the same broker.
func (o Options) suggest(verb, name string) []string {
	program := o.Suggest("", "")
	return []string{strings.TrimSuffix(program, " "), strings.TrimPrefix(o.Suggest(verb, name), program)}
}

func (p *picture) groupAdvice(g adminapi.Group) (all []advice) {
	if g.Full || g.Stalled {
		all = append(all, advice{text: describePressure(g.Pressure)})
	}
	work := []string{admin.SuggestWork(g.Filter)}
	switch {
	case g.Backlog > 0 && !hasConnectedMember(g):
		all = append(all, advice{"No member is connected. Start a worker, with your job as COMMAND:", work})
	case g.Full || g.Stalled:
		all = append(all, advice{"Add workers, with your job as COMMAND:", work})
	default:
		return nil
	}
	if !g.BindsAtOnce {
		all = append(all, advice{"Or drop the backlog, which loses it:", p.suggest("purge", g.Filter)})
	}
	return all
}

func (p *picture) clientAdvice(c adminapi.Client) []advice {
	return []advice{
		{text: describePressure(c.Pressure)},
		{"If this client cannot read faster, drop what waits for it, which loses that:", p.suggest("purge --client", c.ID)},
	}
}

func describePressure(pressure adminapi.Pressure) string {
	const named, nameWidth = 3, 40
	text := "The queue is FULL."
	if pressure.Stalled {
		text = "The queue is full and STALLED, so new messages are refused or dropped."
	}
	held := pressure.HeldPublishers
	if len(held) == 0 {
		return text
	}
	var names []string
	for _, id := range held[:min(len(held), named)] {
		names = append(names, screen.ShortenMiddle(id, nameWidth))
	}
	if len(held) > named {
		names = append(names, fmt.Sprintf("and %d more", len(held)-named))
	}
	return fmt.Sprintf("%s It slows %s: %s", text, ui.Count(len(held), "publisher", "publishers"), strings.Join(names, ", "))
}

func (p *picture) memberAdvice(g adminapi.Group, m adminapi.Member) []advice {
	switch {
	case p.memberState(m) == stuck:
		return []advice{{p.kickWarning(g, m), p.suggest("kick", m.ID)}}
	case holdsOffline(g, m):
		text := "Start it again with the same id, or forget it, which loses what it holds."
		if g.BindsAtOnce {
			text = "This broker deals messages to a member that is away. " + text
		}
		if ended, isLast := p.lastMemberOf[m.ID]; isLast {
			text += " Warning: it is the last member, so that " + p.describeEnd(g, ended) + "."
		}
		return []advice{{text, p.suggest("forget", m.ID)}}
	}
	return nil
}

// kickWarning is empty if a kick would give the member's messages to the others, and end no group.
func (p *picture) kickWarning(g adminapi.Group, m adminapi.Member) string {
	ended, isLast := p.lastMemberOf[m.ID]
	switch {
	case g.BindsAtOnce && m.Persistent:
		return "Warning: this broker gives a member's messages to no other. They wait for it to connect again."
	case g.BindsAtOnce:
		return "Warning: this broker gives a member's messages to no other, so a kick loses them."
	case isLast && !m.Persistent:
		return "Warning: it is the last member and not persistent, so a kick " + p.describeEnd(g, ended) + ". Start another worker first."
	case isLast && m.ExpiresAfter > 0:
		return "Warning: it is the last member. Unless it connects again within " + screen.Age(m.ExpiresAfter.Duration()) + ", a kick " +
			p.describeEnd(g, ended) + ". Start another worker first."
	case m.QoS2 > 0 && m.Persistent:
		return "Warning: a kick does not free what it holds at QoS 2. That waits until it connects again with the same id."
	case m.QoS2 > 0:
		return "Warning: no other member may get what it holds at QoS 2, so a kick loses " + ui.Count(m.QoS2, "message", "messages") + "."
	case m.InFlight == 0:
		return "It is not reading its connection. Warning: a kick loses what it has been sent at QoS 0."
	}
	return ""
}

// describeEnd says what is lost with a group, which may be another than the one that is being drawn.
func (p *picture) describeEnd(drawn, ended adminapi.Group) string {
	name := "the group"
	if ended.Filter != drawn.Filter {
		name = screen.ShortenMiddle(ended.Filter, 60)
	}
	return fmt.Sprintf("ends %s and loses its %s", name, ui.Count(ended.Backlog+ended.InFlight, "message", "messages"))
}

// allStuckAdvice warns of the case in which each kick is safe but the last.
func (p *picture) allStuckAdvice(g adminapi.Group) []advice {
	if len(g.Members) < 2 {
		return nil
	}
	for _, m := range g.Members {
		if m.Persistent || p.memberState(m) != stuck {
			return nil
		}
	}
	return []advice{{text: "Warning: no member is persistent, so kicking them all " + p.describeEnd(g, g) + ". Start another worker first."}}
}

// lastMembers gives, for each client that is alone in some groups, the one that has the most messages.
func lastMembers(groups []adminapi.Group) map[string]adminapi.Group {
	last := map[string]adminapi.Group{}
	for _, g := range groups {
		if len(g.Members) != 1 {
			continue
		}
		other, hasOther := last[g.Members[0].ID]
		if !hasOther || g.Backlog+g.InFlight > other.Backlog+other.InFlight {
			last[g.Members[0].ID] = g
		}
	}
	return last
}
