package adminserver

import (
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/embedbroker"
)

// each never returns nil, which JSON would have as null.
func each[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, item := range all {
		converted[i] = convert(item)
	}
	return converted
}

func clientOf(c embedbroker.ClientInfo) adminapi.Client {
	line := adminapi.Client{
		ID:            c.ID,
		User:          c.User,
		Address:       c.Address,
		Connected:     c.Connected,
		Subscriptions: each(c.Subscriptions, func(s embedbroker.SubscriptionInfo) string { return s.Filter }),
		Queued:        c.Queued,
		InFlight:      c.Unacknowledged,
		Oldest:        adminapi.SecondsOf(c.OldestUnacknowledged),
		Since:         adminapi.SecondsOf(c.Since),
		Persistent:    c.Persistent,
		ExpiresAfter:  adminapi.SecondsOf(c.ExpiresAfter),
		Protocol:      c.Protocol,
		Authenticated: c.Authenticated,
		Pressure:      pressureOf(c.Pressure),
	}
	for _, s := range c.Subscriptions {
		if s.Matches {
			line.Matches = append(line.Matches, adminapi.Match{Filter: s.Filter, QoS: s.QoS})
		}
	}
	return line
}

func pressureOf(p embedbroker.Pressure) adminapi.Pressure {
	return adminapi.Pressure{Full: p.Full, Stalled: p.Stalled, HeldPublishers: append([]string{}, p.HeldPublishers...)}
}

func groupOf(g embedbroker.GroupInfo) adminapi.Group {
	return adminapi.Group{
		Filter:         g.Filter,
		Backlog:        g.Backlog,
		Oldest:         adminapi.SecondsOf(g.OldestWaiting),
		InFlight:       g.Unacknowledged,
		OldestInFlight: adminapi.SecondsOf(g.OldestUnacknowledged),
		Received:       g.Received,
		Completed:      g.Completed,
		Redelivered:    g.Redelivered,
		BindsAtOnce:    g.BindsAtOnce,
		Pressure:       pressureOf(g.Pressure),
		Members:        each(g.Members, memberOf),
	}
}

func memberOf(m embedbroker.MemberInfo) adminapi.Member {
	return adminapi.Member{
		ID:           m.ID,
		Connected:    m.Connected,
		InFlight:     m.Unacknowledged,
		Oldest:       adminapi.SecondsOf(m.OldestUnacknowledged),
		Silent:       adminapi.SecondsOf(m.Silent),
		Delivered:    m.Delivered,
		QoS2:         m.QoS2,
		Persistent:   m.Persistent,
		ExpiresAfter: adminapi.SecondsOf(m.ExpiresAfter),
	}
}

func outcomeOf(id string, o embedbroker.Outcome) adminapi.Outcome {
	return adminapi.Outcome{
		ID:            id,
		WasConnected:  o.WasConnected,
		SessionEnds:   o.SessionEnds,
		Subscriptions: o.Subscriptions,
		Returned:      o.Returned,
		Kept:          o.Kept,
		Dropped:       o.Dropped,
		EndedGroups:   each(o.EndedGroups, func(g embedbroker.EndedGroup) adminapi.EndedGroup { return adminapi.EndedGroup(g) }),
		HasWill:       o.HasWill,
		ExpiresAfter:  adminapi.SecondsOf(o.ExpiresAfter),
		AtRisk:        o.AtRisk,
	}
}

// deliveryOf returns a waiting message as a subscriber would get it.
func deliveryOf(m embedbroker.Message) *client.Delivery {
	properties := client.Properties{
		PayloadFormat:   m.PayloadFormat,
		MessageExpiry:   m.MessageExpiry,
		ContentType:     m.ContentType,
		ResponseTopic:   m.ResponseTopic,
		CorrelationData: m.CorrelationData,
		User:            each(m.User, func(p embedbroker.UserProperty) client.UserProperty { return client.UserProperty(p) }),
	}
	return &client.Delivery{
		Message:         client.Message{Topic: m.Topic, Payload: m.Payload, QoS: m.QoS, Retain: m.Retain, Properties: properties},
		SubscriptionIDs: m.SubscriptionIDs,
	}
}
