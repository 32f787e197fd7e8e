package topictree

import "example.com/mq/pkg/client"

// A Decoding is what a decoder made of a payload. The zero value is a payload that was left alone.
type Decoding struct {
	JSON, Format string
	Error        string // why there is no JSON
}

func (d Decoding) cost() int {
	if d == (Decoding{}) {
		return 0
	}
	return decodingOverhead + cost(len(d.JSON)) + cost(len(d.Error))
}

func (e *entry) decoding() Decoding {
	if e.detail == nil || e.detail.decoding == nil {
		return Decoding{}
	}
	return *e.detail.decoding
}

// cost is about what the allocator takes for so many bytes.
func cost(size int) int { return (size + size/16 + 7) &^ 7 }

func (t *Tree) room() int { return t.limits.Bytes - t.used.names - t.used.contents - t.used.history }

// makeRoom drops payloads until need bytes fit, and reports whether they do. It
// drops nothing if dropping them all would not be enough.
func (t *Tree) makeRoom(need int) bool {
	if need > t.room()+t.used.contents {
		return false
	}
	for ; need > t.room(); t.evictPage = (t.evictPage + 1) % len(t.list) {
		for _, e := range t.list[t.evictPage].entries {
			// Free a little more than is needed, so that not every new topic has to search for room.
			if need+t.limits.Bytes/1024 > t.room() && e.contentCost() > 0 {
				t.dropPayload(e)
			}
		}
	}
	return true
}

func (e *entry) contentCost() int {
	return cost(len(e.payload)) + e.detail.propertyCost() + e.decoding().cost()
}

// dropPayload forgets the last payload, with its properties and its decoding.
func (t *Tree) dropPayload(e *entry) {
	t.used.contents -= e.contentCost()
	if !e.has(omittedFlag) {
		t.payloadsOut++
	}
	e.set(omittedFlag, true)
	e.payload = ""
	if e.detail != nil {
		e.detail.properties, e.detail.decoding = nil, nil
	}
}

// storePayload replaces the last payload and its properties, if they fit. Those of the
// followed topic push others out.
func (t *Tree) storePayload(e *entry, m *client.Message, d Decoding) {
	t.dropPayload(e)
	e.size = e.size&^sizeMask | uint32(len(m.Payload))
	forProperties := 0
	if t.detailed {
		forProperties = propertyCost(&m.Properties)
	}
	need := cost(len(m.Payload)) + forProperties + d.cost()
	if len(m.Payload) > t.limits.Payload {
		return
	}
	fits := need <= t.room()
	if !fits && e.name == t.followed {
		fits = t.makeRoom(need)
	}
	if !fits {
		return
	}
	t.payloadsOut--
	e.set(omittedFlag, false)
	e.payload = string(m.Payload)
	t.used.contents += need
	if forProperties > 0 {
		e.ensureDetail().properties = new(m.Properties)
	}
	if d != (Decoding{}) {
		e.ensureDetail().decoding = new(d)
	}
}
