package work

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/pkg/client"
)

// maxVariable is Linux's limit for a name, its value and the NUL that ends them.
const maxVariable = 128 << 10

// environment sets every variable, if only to nothing, so that none is inherited
// from a job that started this worker.
func environment(base []string, d *client.Delivery) ([]string, error) {
	p, retain := &d.Properties, "0"
	if d.Retain {
		retain = "1"
	}
	if strings.Contains(d.Topic, "\x00") { // the client refuses one in a property
		return nil, errors.New("its topic has a NUL, which MQTT forbids and no environment variable can hold")
	}
	pairs := make([][2]string, len(p.User))
	for i, user := range p.User {
		pairs[i] = [2]string{user.Name, user.Value}
	}
	user := "MQ_USER_PROPERTIES=" + toJSON(pairs)
	if len(user) >= maxVariable { // no other can be, with MQTT's 65,535 bytes to a field
		return nil, fmt.Errorf("its user properties take %d bytes, and an environment variable holds %d KiB", len(user), maxVariable>>10)
	}
	return slices.Concat(base, []string{
		"MQ_TOPIC=" + d.Topic,
		"MQ_QOS=" + strconv.Itoa(int(d.QoS)),
		"MQ_RETAIN=" + retain,
		"MQ_CONTENT_TYPE=" + p.ContentType,
		"MQ_RESPONSE_TOPIC=" + p.ResponseTopic,
		"MQ_CORRELATION_DATA=" + base64.StdEncoding.EncodeToString(p.CorrelationData),
		user,
	}), nil
}

// toJSON is for values that cannot fail to encode.
func toJSON(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n")
}
