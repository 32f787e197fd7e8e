package avro

import (
	"hash/crc64"

	"example.com/mq/internal/payload/jsonvalue"
)

// fingerprint returns the CRC-64-AVRO of a type's Parsing Canonical Form.
func fingerprint(n *node) uint64 {
	const polynomial uint64 = 0xc15d213aa4d7a795 // it is the starting value too
	var w jsonvalue.Writer
	writeCanonical(&w, n, map[*node]bool{})
	text, _ := w.Result() // past the limits there is no text, and no payload's fingerprint will match
	// The library inverts the sum before and after, and Avro does not.
	return ^crc64.Update(^polynomial, crc64.MakeTable(polynomial), text)
}

func writeCanonical(w *jsonvalue.Writer, n *node, written map[*node]bool) {
	switch {
	case w.Err() != nil:
	case written[n] || isPrimitive(string(n.kind)):
		w.String(n.label())
	case n.kind == kindUnion:
		w.BeginArray()
		for _, branch := range n.branches {
			writeCanonical(w, branch, written)
		}
		w.EndArray()
	default:
		w.BeginObject()
		if n.name != "" {
			written[n] = true
			w.Key("name")
			w.String(n.name)
		}
		w.Key("type")
		w.String(string(n.kind))
		writeContents(w, n, written)
		w.EndObject()
	}
}

func writeContents(w *jsonvalue.Writer, n *node, written map[*node]bool) {
	switch n.kind {
	case kindRecord:
		w.Key("fields")
		w.BeginArray()
		for _, f := range n.fields {
			w.BeginObject()
			w.Key("name")
			w.String(f.name)
			w.Key("type")
			writeCanonical(w, f.node, written)
			w.EndObject()
		}
		w.EndArray()
	case kindEnum:
		w.Key("symbols")
		w.BeginArray()
		for _, symbol := range n.symbols {
			w.String(symbol)
		}
		w.EndArray()
	case kindArray:
		w.Key("items")
		writeCanonical(w, n.element, written)
	case kindMap:
		w.Key("values")
		writeCanonical(w, n.element, written)
	default:
		w.Key("size")
		w.Int(int64(n.size))
	}
}
