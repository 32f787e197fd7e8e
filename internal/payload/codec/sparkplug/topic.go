package sparkplug

import "strings"

const (
	namespace = "spBv1.0/"
	// certificates is where a broker that knows Sparkplug retains a copy of each birth.
	certificates = "$sparkplug/certificates/"
)

// OwnsTopic reports whether a topic is in Sparkplug B's namespace.
func OwnsTopic(topic string) bool {
	return strings.HasPrefix(strings.TrimPrefix(topic, certificates), namespace)
}

// isState reports whether a topic has the state of a host application. Before Sparkplug 3.0
// that was outside the namespace.
func isState(topic string) bool {
	host, found := strings.CutPrefix(strings.TrimPrefix(topic, namespace), "STATE/")
	return found && !strings.Contains(host, "/")
}

// A source is an edge node, or one of its devices.
type source struct {
	node   edgeNode
	device string
}

type edgeNode struct{ group, id string }

// parseTopic reads spBv1.0/GROUP/TYPE/NODE[/DEVICE]. It gives the type without its N or D, or "" for any other topic.
func parseTopic(topic string) (from source, messageType string) {
	if !OwnsTopic(topic) {
		return source{}, ""
	}
	levels := strings.SplitN(strings.TrimPrefix(topic, certificates), "/", 6)
	switch {
	case len(levels) == 4 && strings.HasPrefix(levels[2], "N"):
	case len(levels) == 5 && strings.HasPrefix(levels[2], "D") && levels[4] != "":
		from.device = levels[4]
	default:
		return source{}, ""
	}
	from.node = edgeNode{group: levels[1], id: levels[3]}
	return from, levels[2][1:]
}
