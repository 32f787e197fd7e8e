package work

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// maxVariable is Linux's limit for a name, its value and the NUL that ends them.
const maxVariable = 128 << 10

// jobEnvironment returns the job's environment, or the reason that no job can run for this message.
func (w *worker) jobEnvironment(d *client.Delivery) ([]string, error) {
	env, err := environment(w.env, d)
	if err != nil {
		return nil, err
	}
	if w.repliesTo(d) {
		if err := match.CheckPublish(d.Properties.ResponseTopic); err != nil {
			// It is wrapped as text, so that it is not shown as a mistake for the user to correct.
			return nil, fmt.Errorf("its Response Topic cannot be published to: %s", err.Error())
		}
	}
	return env, nil
}

// environment sets every variable, if only to nothing, so that none is inherited
// from a job that started this worker.
func environment(base []string, d *client.Delivery) ([]string, error) {
	p := &d.Properties
	retain := "0"
	if d.Retain {
		retain = "1"
	}
	if strings.Contains(d.Topic, "\x00") { // the properties need no check, since the client refuses a NUL there
		return nil, errors.New("its topic has a NUL, which MQTT forbids and no environment variable can hold")
	}
	pairs := make([][2]string, len(p.User))
	for i, user := range p.User {
		pairs[i] = [2]string{user.Name, user.Value}
	}
	user := "MQ_USER_PROPERTIES=" + record.Compact(pairs)
	if len(user) >= maxVariable { // no other variable can be so long, with MQTT's 65,535 bytes to a field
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
		"MQ_BATCH_SIZE=",
	}), nil
}

// batchEnvironment empties the variables of a single message, for the same reason.
func batchEnvironment(base []string, messages int) []string {
	return slices.Concat(base, []string{
		"MQ_TOPIC=", "MQ_QOS=", "MQ_RETAIN=", "MQ_CONTENT_TYPE=", "MQ_RESPONSE_TOPIC=", "MQ_CORRELATION_DATA=", "MQ_USER_PROPERTIES=",
		"MQ_BATCH_SIZE=" + strconv.Itoa(messages),
	})
}
