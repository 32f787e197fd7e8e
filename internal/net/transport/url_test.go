package transport_test

import (
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/net/transport"
)

// Whatever a password holds, a URL leads to its own host, is refused, or is marked as in doubt, and the
// encoded password always gets through.
func TestPasswordNeverBecomesHost(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"s3cret", "12", "?", "/", "@", "%", ":", " ", "[", "]", "#", ",", "=", "%41", "."}
	for range 20_000 {
		password := ""
		for range 1 + random.IntN(5) {
			password += pieces[random.IntN(len(pieces))]
		}
		scheme := []string{"mqtt", "wss"}[random.IntN(2)]
		brokers, err := transport.ParseList(scheme + "://ann:" + password + "@host.test")
		isPath := err == nil && scheme == "wss" && (brokers[0].Endpoint.InDoubt || strings.Contains(brokers[0].Endpoint.Host, "."))
		switch {
		case err != nil && strings.Contains(err.Error(), "s3cret"):
			t.Fatalf("%q: %v", password, err)
		case err == nil && !isPath && (len(brokers) != 1 || brokers[0].Endpoint.Host != "host.test"):
			t.Fatalf("%s with %q leads to %v", scheme, password, brokers)
		}

		want := transport.Broker{
			Endpoint:    transport.Endpoint{Host: "host.test", Port: 1},
			Credentials: transport.Credentials{Username: "ann", Password: []byte(password)},
		}
		exported := strings.TrimPrefix(transport.Environment(want)[0], "MQ_URL=")
		for _, text := range []string{exported, "mqtt://ann:" + url.PathEscape(password) + "@host.test"} {
			brokers, err = transport.ParseList(text)
			if err != nil || string(brokers[0].Credentials.Password) != password {
				t.Fatalf("%q gives %v, %v", text, brokers, err)
			}
		}
	}
}

func TestCommaInQuery(t *testing.T) {
	for text, want := range map[string][]string{
		"ws://a/?x=1,2":                     {"x=1,2"},
		"ws://a/?x=1,2, wss://b?y=3,unix:s": {"x=1,2", "y=3", ""},
		"ws://a/?x=1,htp://b":               nil,
		"ws://a/?x=1,":                      nil,
		"ws://a/?x=1;ws://b":                nil,
		"ws://a/?x=1,ann:s3cret@b":          nil,
		"ws://a/mqtt,b":                     nil,
	} {
		brokers, err := transport.ParseList(text)
		var got []string
		for _, b := range brokers {
			got = append(got, b.Endpoint.Query)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives the queries %q, and %v", text, got, err)
		}
	}
}
