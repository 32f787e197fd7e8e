package eval

// This file evaluates HiveMQ's builders, which make a topic level by level.

// AddsLevel reports whether a method is one by which such a builder gets its next level.
func AddsLevel(method string) bool {
	return method == "addLevel" || method == "singleLevelWildcard" || method == "multiLevelWildcard"
}

// levels returns the topic that a builder holds after a call, and whether the call is a builder's.
func (e *Evaluator) levels(c invocation) (Value, bool) {
	previous := c.Receiver.LastWord()
	if c.Name == "build" && AddsLevel(previous) || c.Name == "extend" && len(c.arguments) == 0 {
		return e.Value(c.receiver()), true
	}
	var level string
	switch c.Name {
	case "addLevel":
		level = e.Value(c.argument(0)).String()
	case "singleLevelWildcard":
		level = "+"
	case "multiLevelWildcard":
		level = "#"
	default:
		return Value{}, false
	}
	if c.Receiver.Last() == ")" && (previous == "topic" || previous == "topicFilter" || previous == "builder") {
		return text(level), true
	}
	return text(e.Value(c.receiver()).String() + "/" + level), true
}
