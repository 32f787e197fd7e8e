package consume

import "example.com/mq/pkg/client"

// Size returns the bytes in a delivery's topic, payload and properties.
func Size(d *client.Delivery) int {
	p := &d.Properties
	size := len(d.Topic) + len(d.Payload) + len(p.ContentType) + len(p.ResponseTopic) + len(p.CorrelationData)
	for _, user := range p.User {
		size += len(user.Name) + len(user.Value)
	}
	return size
}
