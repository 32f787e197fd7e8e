package sparkplug

import (
	"container/list"
	"fmt"
	"sync"
)

const (
	// maxMemory bounds what is kept of all births together.
	maxMemory = 128 << 20
	// These are about what a birth and a definition take beside their text.
	birthSize, definitionSize = 1024, 256
)

var errBirthTooLarge = fmt.Errorf("its names and types come to more than %d MiB, which is mq's limit for births", maxMemory>>20)

// A birth has what one NBIRTH or DBIRTH defines. It does not change once it is remembered.
type birth struct {
	source source
	// checksum is that of the payload.
	checksum    uint32
	definitions map[key]*definition
	size        int
}

// A definition is that of a metric, or of a member, parameter or property of one.
type definition struct {
	name     string
	datatype datatype
	// template names the definition of which a metric is an instance.
	template string
}

// A key finds a definition among those of its parent, which is nil at the top.
type key struct {
	parent *definition
	by     keyKind
	name   string
	alias  uint64
}

type keyKind uint8

const (
	byMetricName keyKind = iota
	byAlias
	byParameterName
	byPropertyName
)

func newBirth(from source, checksum uint32) *birth {
	size := birthSize + len(from.node.group) + len(from.node.id) + len(from.device)
	return &birth{source: from, checksum: checksum, definitions: map[key]*definition{}, size: size}
}

// define adds a definition under each of its keys. A key that two different definitions
// claim finds neither, since to choose would be to guess.
func (b *birth) define(d *definition, keys ...key) error {
	b.size += definitionSize + len(d.name) + len(d.template)
	if b.size > maxMemory {
		return errBirthTooLarge
	}
	for _, k := range keys {
		earlier, isTaken := b.definitions[k]
		if isTaken && (earlier == nil || *earlier != *d) {
			b.definitions[k] = nil
		} else {
			b.definitions[k] = d
		}
	}
	return nil
}

// A scope is the definitions below one parent. The zero value has none.
type scope struct {
	birth  *birth
	parent *definition
}

func (s scope) find(k key) *definition {
	if s.birth == nil {
		return nil
	}
	k.parent = s.parent
	return s.birth.definitions[k]
}

// below returns the scope of a definition that was found in s, or none for nil.
func (s scope) below(d *definition) scope {
	if d == nil {
		return scope{}
	}
	return scope{s.birth, d}
}

// births has the last birth of each source, and forgets those that have gone unused for longest.
//
// A death removes nothing. The will of an old connection can come after the birth of a new
// one, even with the same bdSeq, and a node that returns sends a birth before any data.
type births struct {
	mutex sync.Mutex
	// nodes has the births of each edge node by device, with its own under "".
	nodes  map[edgeNode]map[string]*list.Element
	recent list.List // of *birth
	size   int
}

// find returns nil for a source with no known birth.
func (m *births) find(from source) *birth {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	element := m.nodes[from.node][from.device]
	if element == nil {
		return nil
	}
	m.recent.MoveToFront(element)
	return element.Value.(*birth)
}

// replace puts a birth in place of its source's last one.
func (m *births) replace(b *birth) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	node := b.source.node
	if last := m.nodes[node][b.source.device]; last != nil {
		m.remove(last)
		// A node's new birth ends those of its devices. A copy, as a broker may send, does not.
		if b.source.device == "" && last.Value.(*birth).checksum != b.checksum {
			for _, device := range m.nodes[node] {
				m.remove(device)
			}
		}
	}
	for m.size+b.size > maxMemory {
		m.remove(m.recent.Back())
	}
	if m.nodes == nil {
		m.nodes = map[edgeNode]map[string]*list.Element{}
	}
	if m.nodes[node] == nil {
		m.nodes[node] = map[string]*list.Element{}
	}
	m.nodes[node][b.source.device] = m.recent.PushFront(b)
	m.size += b.size
}

func (m *births) remove(element *list.Element) {
	b := m.recent.Remove(element).(*birth)
	m.size -= b.size
	devices := m.nodes[b.source.node]
	delete(devices, b.source.device)
	if len(devices) == 0 {
		delete(m.nodes, b.source.node)
	}
}
