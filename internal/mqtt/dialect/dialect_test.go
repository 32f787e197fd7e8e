package dialect_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/dialect"
)

func named(t *testing.T, name string) *dialect.Dialect {
	t.Helper()
	d, err := dialect.Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func verdict(err error) string {
	switch refusal, refused := errors.AsType[*dialect.Refusal](err); {
	case err == nil:
		return "ok"
	case !refused:
		return "invalid"
	case refusal.IsLimit:
		return "limit"
	}
	return "unsupported"
}

func TestBoundaries(t *testing.T) {
	levels := func(n int) string { return strings.Repeat("a/", n-1) + "a" }
	bytes := func(n int) string { return "é" + strings.Repeat("a", n-2) }
	group := func(n int) string { return "$share/" + bytes(n) + "/a" }
	for _, c := range []struct {
		broker, prefix string
		text           func(int) string
		most           int
		topicsToo      bool
	}{
		{"mosquitto", "", levels, 201, true},
		{"mosquitto", "$share/g/", levels, 199, false},
		{"emqx", "", levels, 128, true},
		{"emqx", "$share/g/", levels, 128, false},
		{"emqx", "$queue/", levels, 128, false},
		{"emqx", "$exclusive/", levels, 128, false},
		{"hivemq", "", levels, 1000, false},
		{"hivemq", "$share/g/", levels, 1000, false},
		{"aws", "", levels, 8, true},
		{"aws", "", bytes, 256, true},
		{"aws", "$share/g/", levels, 8, false},
		{"aws", "$share/g/", bytes, 256, false},
		{"aws", "$aws/things/", levels, 6, true},
		{"aws", "$aws/rules/r/", levels, 8, true},
		{"aws", "$aws/rules/r/", bytes, 256, true},
		{"aws", "", group, 128, false},
		{"azure", "", levels, 15, true},
		{"azure", "", bytes, 256, true},
		{"azure", "$share/g/", levels, 15, false},
		{"vernemq", "", levels, 10, true},
		{"vernemq", "$share/g/", levels, 8, false},
		{"connectmq", "", levels, 8, true},
		{"connectmq", "$share/g/", levels, 8, false},
	} {
		d := named(t, c.broker)
		for size, want := range map[int]string{c.most: "ok", c.most + 1: "limit"} {
			text := c.prefix + c.text(size)
			f, err := d.Parse(text)
			if verdict(err) != want || f.String() != text {
				t.Errorf("%s: filter %.30q of size %d: %v, want %s", c.broker, text, size, err, want)
			}
			seen, sent := d.CheckTopic(text), d.CheckPublish(text)
			if c.topicsToo && (verdict(seen) != want || verdict(sent) != want) {
				t.Errorf("%s: topic %.30q of size %d: %v and %v, want %s", c.broker, text, size, seen, sent, want)
			}
		}
	}
}

func TestWhatBrokersTake(t *testing.T) {
	for _, c := range []struct{ broker, text, subscribe, publish string }{
		{"aws", "$SYS/a", "unsupported", "unsupported"},
		{"aws", "$queue/a", "unsupported", "unsupported"},
		{"aws", "$share/g/$aws/events/a", "ok", "invalid"},
		{"aws", "$aws/commands/things/t/executions/e/response/accepted/json", "ok", "ok"},
		{"hivemq", "$SYS/a", "ok", "unsupported"},
		{"hivemq", strings.Repeat("/", 1000), "limit", "ok"},
		{"artemis", strings.Repeat("/", 65535), "ok", "ok"},
		{"mosquitto", "$queue/a", "ok", "ok"},
		{"emqx", "$queue/a", "ok", "invalid"},
		{"emqx", "$share/g/$queue/a", "unsupported", "invalid"},
		{"emqx", "$share/g/$share/h/a", "unsupported", "invalid"},
		{"emqx", "$queue/$share/g/a", "unsupported", "invalid"},
		{"emqx", "$share/$queue/a", "ok", "invalid"},
		{"artemis", "dev/fe80::1/state", "unsupported", "unsupported"},
		{"artemis", `a\/b`, "unsupported", "unsupported"},
		{"artemis", "a:b/*", "ok", "ok"},
		{"rabbitmq", "a/*", "unsupported", "unsupported"},
		{"rabbitmq", "a/b*c", "unsupported", "unsupported"},
		{"rabbitmq", "$share/g", "ok", "ok"},
		{"nats", "a/*", "unsupported", "ok"},
		{"nats", "a/>", "unsupported", "ok"},
		{"nats", "a b", "unsupported", "unsupported"},
		{"nats", "$MQTT/a", "unsupported", "ok"},
		{"nats", "a.b/c*", "ok", "ok"},
		{"vernemq", "$app/a", "ok", "unsupported"},
	} {
		d := named(t, c.broker)
		_, err := d.Parse(c.text)
		subscribe, publish := verdict(err), verdict(d.CheckPublish(c.text))
		if subscribe != c.subscribe || publish != c.publish {
			t.Errorf("%s, %.30q: subscribing is %s and publishing is %s", c.broker, c.text, subscribe, publish)
		}
	}
}

func TestMatching(t *testing.T) {
	for _, name := range dialect.Names() {
		for filter, want := range map[string]bool{
			"a/#":          name != "aws",
			"$share/g/a":   name != "rabbitmq" && name != "nats",
			"$queue/a":     name == "emqx" || name == "connectmq",
			"$exclusive/a": name == "emqx",
		} {
			if f, _ := named(t, name).Parse(filter); f.Match("a") != want {
				t.Errorf("%s: that %s matches a should be %v", name, filter, want)
			}
		}
	}
}

func TestNamed(t *testing.T) {
	if d := named(t, "AWS"); d.Name != "aws" {
		t.Errorf("AWS is %s", d.Name)
	}
	if _, err := dialect.Named("kafka"); err == nil || !strings.Contains(err.Error(), "mosquitto, emqx") {
		t.Errorf("got %v, want the choices", err)
	}
}
