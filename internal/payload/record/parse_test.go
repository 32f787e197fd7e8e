package record_test

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"example.com/mq/internal/payload/record"
	"example.com/mq/pkg/client"
)

func TestTimes(t *testing.T) {
	utc := time.Date(2026, 3, 1, 9, 30, 0, 0, time.UTC)
	for member, want := range map[string]time.Time{
		`"time":"2026-03-01T09:30:00Z"`:            utc,
		`"time":"2026-03-01T09:30:00+0000"`:        utc,
		`"time":"2026-03-01T04:00:00.25-0530"`:     utc.Add(250 * time.Millisecond),
		`"time":"2026-03-01 10:30:00+01"`:          utc,
		`"time":"2026-03-01t09:30:00,5z"`:          utc.Add(500 * time.Millisecond),
		`"time":"2026-03-01T09:30:00"`:             time.Date(2026, 3, 1, 9, 30, 0, 0, time.Local),
		`"time":null`:                              {},
		`"tst":"2026-03-01T10:30:00.000000+0100"`:  utc,
		`"tst":"2026-03-01T10:30:00.000000Z+0100"`: utc,
		`"tst":1772357400`:                         utc,
	} {
		_, got, err := record.Parse([]byte(`{"topic":"t",` + member + `}`))
		if err != nil || !got.Equal(want) {
			t.Errorf("%s: got %v, %v; want %v", member, got, err, want)
		}
	}
}

func TestOtherProgramsLines(t *testing.T) {
	payload := func(text string) client.Message { return client.Message{Payload: []byte(text)} }
	pairs := []client.UserProperty{{Name: "b", Value: "1"}, {Name: "a", Value: "2"}, {Name: "b", Value: "3"}}
	users := client.Message{Properties: client.Properties{User: pairs}}
	correlated := func(data string) client.Message {
		return client.Message{Properties: client.Properties{CorrelationData: []byte(data)}}
	}
	const spaced = `{"b": 1.50, "a": [12345678901234567890, "\u00e9"]}`
	for members, want := range map[string]client.Message{
		`"payload": ` + spaced + ` ,"qos":0`: payload(spaced),
		`"payload":[1]`:                      payload("[1]"),
		`"payload":21.50`:                    payload("21.50"),
		`"payload":false`:                    payload("false"),
		`"payload":null`:                     {},
		`"payloadlen":0,"payload":null`:      {},
		`"payloadlen":4,"payload":null`:      payload("null"),
		`"payloadlen":2,"payload":"é"`:       payload("é"),
		`"payloadlen":8,"payload":{"a":1}`:   payload(`{"a":1}`),
		`"qos":1,"retain":1,"mid":7`:         {QoS: 1, Retain: true},
		`"count":3,"bytes":9,"retained":true,"payload_base64":"AP8="`:      {Retain: true, Payload: []byte{0, 0xff}},
		`"properties":{"user-properties":{"b":"1","a":"2","b":"3"}}`:       users,
		`"properties":{"user-properties":[{"b":"1"},{"a":"2"},{"b":"3"}]}`: users,
		`"properties":{"correlation-data":"1234"},"payloadlen":0`:          correlated("1234"),
		`"properties":{"correlation-data":"aWQ="}`:                         correlated("id"),
	} {
		want.Topic = "t"
		got, _, err := record.Parse([]byte(`{"topic":"t",` + members + `}`))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s: error %v, -want +got:\n%s", members, err, diff)
		}
	}
}

func TestLinesThatWouldPublishSomethingElse(t *testing.T) {
	for members, want := range map[string]string{
		`"retained":true,"payload_omitted":true`:   "did not keep its payload",
		`"payloadlen":2,"payload":""`:              `has 0 bytes and "payloadlen" says 2`,
		`"retain":false,"retained":true`:           "disagree",
		`"retained":true,"count":2,"payload":""`:   "would clear the retained message",
		`"retain":2`:                               "must be true or false",
		`"payload":{},"payload_base64":""`:         "it has both",
		`"tst":"noon"`:                             `the "tst" "noon" is not`,
		`"properties":{"user-properties":{"a":1}}`: "an object of strings",
		`"properties":{"user-properties":["a"]}`:   "an object of strings",
		`"properties":{"correlation-data":"?"}`:    "base64",
	} {
		if _, _, err := record.Parse([]byte(`{"topic":"t",` + members + `}`)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", members, err, want)
		}
	}
}
