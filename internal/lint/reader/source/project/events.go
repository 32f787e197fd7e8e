package project

import "example.com/mq/internal/lint/reader/source/outline"

// EventOf returns the event that a function with no name listens for, as in bus.on("name", function), or "".
func EventOf(function *outline.Scope) string {
	registration := function.CallAt(function.Parent(function.From))
	if registration == nil || registration.Name != "on" || function.Language != outline.JavaScript {
		return ""
	}
	// A client has the event "message" itself, so what the project emits by that name is something else.
	if event, _ := outline.Pick(registration.Arguments(), 0).Literal(); event != "message" {
		return event
	}
	return ""
}

// emitters returns the calls of emit by their event, each as a call of the listeners.
func (p *Project) emitters() map[string][]*outline.Call {
	type emitters struct{}
	return Once(p, emitters{}, func() map[string][]*outline.Call {
		byEvent := map[string][]*outline.Call{}
		for _, s := range p.calls()["emit"] {
			for _, c := range p.CallsOf(s.file(), "emit") {
				if event, _ := outline.Pick(c.Arguments(), 0).Literal(); event != "" {
					forwarded := *c
					forwarded.Skip = 1
					byEvent[event] = append(byEvent[event], &forwarded)
				}
			}
		}
		return byEvent
	})
}
