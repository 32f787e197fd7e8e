package artemis_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"example.com/mq/internal/access/artemis"
)

func randomText(random *rand.Rand, pieces ...string) string {
	var b strings.Builder
	for range 1 + random.IntN(8) {
		b.WriteString(pieces[random.IntN(len(pieces))])
	}
	return b.String()
}

func TestNamesRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	filters, addresses := 0, 0
	for range 50_000 {
		text := randomText(random, "a", "é", " ", "$", "$queue", ".", ".", "*", `\`, `\`, "/", "/", "+", "#")
		if f, err := artemis.Parse(text); err == nil {
			filters++
			if back, err := artemis.Filter(artemis.Address(f)); err != nil || back != f {
				t.Fatalf("filter %q has the address %q, which gives %q, %v", text, artemis.Address(f), back, err)
			}
		}
		if f, err := artemis.Filter(text); err == nil {
			addresses++
			if back := artemis.Address(f); back != text {
				t.Fatalf("address %q has the filter %q, which gives %q", text, f, back)
			}
		}
	}
	if filters < 5000 || addresses < 5000 {
		t.Errorf("only %d filters and %d addresses were valid", filters, addresses)
	}
}

func TestAddressesWithoutAFilter(t *testing.T) {
	for address, want := range map[string]string{
		"":           "empty",
		"a.#.b":      "last",
		"a.b*":       "whole word",
		"a.+":        "plain +",
		"a.b#":       "plain #",
		"a/b":        "--to artemis",
		`a\`:         "backslash",
		`a\b`:        "backslash",
		"$share.g.a": "group",
		"a.\xff":     "UTF-8",
	} {
		if f, err := artemis.Filter(address); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %q, %v; want an error with %q", address, f, err, want)
		}
	}
}
