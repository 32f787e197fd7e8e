package format

import (
	"encoding/json"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/payload/property"
)

// json writes %j or, with embed, %J.
func (m message) json(embed bool) {
	d := m.d
	j := &jsonWriter{pretty: m.Pretty}
	j.open('{')
	j.member("tst", m.now.Format("2006-01-02T15:04:05.000000-0700"))
	j.member("topic", d.Topic)
	j.member("qos", d.QoS)
	j.member("retain", d.Retain)
	j.member("payloadlen", len(d.Payload))
	if d.QoS > 0 {
		j.member("mid", d.PacketID)
	}
	if len(d.PropertyOrder) > 0 {
		m.jsonProperties(j)
	}
	j.key("payload")
	m.jsonPayload(j, embed)
	j.close('}')
	if m.EscapeJSON != nil {
		m.w.WriteString(m.EscapeJSON(j.String()))
	} else {
		m.w.Write(j.Bytes())
	}
}

// jsonPayload writes the payload as a string or, with embed and if it can, as the JSON that it holds.
func (m message) jsonPayload(j *jsonWriter, embed bool) {
	d := m.d
	switch {
	case len(d.Payload) == 0:
		j.value(nil)
	case !embed:
		j.value(string(d.Payload))
	case !json.Valid(d.Payload):
		m.Warn("the payload on %.200q is not JSON, so %%J gives it as a string", d.Topic)
		j.value(string(d.Payload))
	default:
		written := j.embed(d.Payload)
		if !written {
			m.Warn("the payload on %.200q is nested more than %d deep, so %%J gives it as a string", d.Topic, maxNesting)
			j.value(string(d.Payload))
		}
	}
}

// jsonProperties writes the properties in the order of the packet, with all user properties where the first one was.
func (m message) jsonProperties(j *jsonWriter) {
	p := &m.d.Properties
	ids := m.d.SubscriptionIDs // those that are not written yet
	usersDone := false
	j.key("properties")
	j.open('{')
	for _, code := range m.d.PropertyOrder {
		id := wire.Property(code)
		name := property.Name(id)
		switch id {
		case wire.PayloadFormat:
			j.member(name, *p.PayloadFormat)
		case wire.MessageExpiry:
			j.member(name, *p.MessageExpiry)
		case wire.ContentType:
			j.member(name, p.ContentType)
		case wire.ResponseTopic:
			j.member(name, p.ResponseTopic)
		case wire.CorrelationData:
			j.member(name, string(p.CorrelationData))
		case wire.TopicAlias:
			j.member(name, p.TopicAlias)
		case wire.SubscriptionID:
			j.member(name, ids[0])
			ids = ids[1:]
		case wire.UserProperty:
			if usersDone {
				continue
			}
			usersDone = true
			j.key("user-properties")
			j.open('[')
			for _, user := range p.User {
				j.open('{')
				j.member(user.Name, user.Value)
				j.close('}')
			}
			j.close(']')
		}
	}
	j.close('}')
}
