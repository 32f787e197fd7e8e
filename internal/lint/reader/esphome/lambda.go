package esphome

import (
	"example.com/mq/internal/lint/reader/smarthome"
	"example.com/mq/internal/text/yamldoc"
)

// readLambda reads the calls of the MQTT client in C++ code.
func (d *device) readLambda(n yamldoc.Node, in *inclusion) {
	if !smarthome.ContainsAny(n.Text(), "publish(", "publish_json(", "subscribe(", "subscribe_json(") {
		return
	}
	code := d.substituteInCode(n.Excerpt(), in)
	d.document.Skipped = append(d.document.Skipped, code.PlaceOf(0).Errorf("the calls in a lambda are not read"))
}
