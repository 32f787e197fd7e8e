package esphome

import (
	"example.com/mq/internal/lint/model"
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/lint/reader/source"
	"example.com/mq/internal/process/lazy"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/yamldoc"
)

// componentCall finds id(NAME).METHOD( for the methods of the MQTT client, and for publish_state.
var componentCall = lazy.Regexp{Pattern: `(\bid\s*\([^()]*\))\s*(?:\.|->)\s*(?:publish|subscribe)(?:_json)?\s*\(|\bpublish_state\b`}

func hasClientCall(text string) bool {
	return smarthome.ContainsAny(text, "publish(", "publish (", "publish_json", "subscribe(", "subscribe (", "subscribe_json")
}

// readLambda reads the calls of the MQTT client in C++ code.
func (d *device) readLambda(n yamldoc.Node, in *inclusion) {
	if !hasClientCall(n.Text()) {
		return
	}
	uses := d.usesInLambda(n.Excerpt(), in)
	for _, u := range uses {
		d.addUse(u, in)
	}
	if len(uses) == 0 && hasClientCall(withoutComments(n.Text())) {
		d.document.Skipped = append(d.document.Skipped, n.Place().Errorf("the calls in a lambda could not be followed"))
	}
}

// addReturned adds each topic that a lambda can return.
func (d *device) addReturned(s smarthome.Setting, n yamldoc.Node, in *inclusion) {
	uses := d.usesInLambda(publishingReturned(n.Excerpt()), in)
	if len(uses) == 0 {
		d.addUse(s.Use(d.topicText(n, in), n.Place()), in)
	}
	for _, u := range uses {
		if model.IsUnresolved(u.Text) {
			u.Text = model.NamedUnknown("topic")
		}
		d.addUse(s.Use(smarthome.Topic{Text: u.Text, Reason: "it comes from a lambda"}, n.Place()), in)
	}
}

var returnStatement = lazy.Regexp{Pattern: `\breturn\b((?:"[^"\n]*"|[^";])+);`}

// publishingReturned puts a publish in place of each return, since whatever a topic's lambda returns is used.
func publishingReturned(code textfile.Excerpt) textfile.Excerpt {
	var b textfile.ExcerptBuilder
	copied := 0
	for _, statement := range returnStatement.Get().FindAllStringSubmatchIndex(code.Text, -1) {
		b.Copy(code.Slice(copied, statement[0]))
		b.Put("mqtt_client.publish(", code.PlaceOf(statement[0]))
		b.Copy(code.Slice(statement[2], statement[3]))
		b.Put(", payload)", code.PlaceOf(statement[3]))
		copied = statement[3]
	}
	b.Copy(code.Slice(copied, len(code.Text)))
	return b.Excerpt()
}

// usesInLambda reads a lambda as the body of a function.
func (d *device) usesInLambda(lambda textfile.Excerpt, in *inclusion) []*model.Use {
	const bytesPerNode = 4
	code := d.substituteInCode(lambda, in)
	d.budget -= len(code.Text) / bytesPerNode
	var b textfile.ExcerptBuilder
	b.Put("void lambda() {", lambda.PlaceOf(0))
	copied := 0
	// The MQTT client is the only component with such methods, whatever its id. A sensor's publish_state takes no topic.
	for _, call := range componentCall.Get().FindAllStringSubmatchIndex(code.Text, -1) {
		b.Copy(code.Slice(copied, call[0]))
		if call[3] < 0 {
			b.Put("set_state", code.PlaceOf(call[0]))
			copied = call[1]
		} else {
			b.Put("mqtt_client", code.PlaceOf(call[0]))
			copied = call[3]
		}
	}
	b.Copy(code.Slice(copied, len(code.Text)))
	b.Put("\n}", lambda.PlaceOf(0))
	return source.Uses(source.C.Name, b.Excerpt())
}

// withoutComments is only exact enough to tell a call that was commented out.
func withoutComments(code string) string {
	nothing := func(string) string { return "" }
	return smarthome.ReplaceBetween(smarthome.ReplaceBetween(code+"\n", "/*", "*/", nothing), "//", "\n", nothing)
}
