package artemis_test

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"example.com/mq/internal/access/artemis"
)

func entry(user, topic, types string) string {
	return fmt.Sprintf("{user: %q, topic: %q, type: %q}", user, topic, types)
}

// matchFor returns the match attribute of a topic's setting.
func matchFor(t *testing.T, topic string) (string, error) {
	t.Helper()
	text, err := artemis.SecuritySettings(rolesFile(entry("u", topic, "send")))
	if err != nil {
		return "", err
	}
	var got struct {
		Setting struct {
			Match string `xml:"match,attr"`
		} `xml:"security-setting"`
	}
	if err := xml.Unmarshal([]byte(text), &got); err != nil {
		t.Fatal(err)
	}
	return got.Setting.Match, nil
}

// Artemis's own classes load each of these, and give it its topics and no others.
func TestSettingsEscapeOperators(t *testing.T) {
	for topic, want := range map[string]string{
		"a|secret/#":     `a\|secret.#`,
		"hall(1)/#":      `hall\(1\).#`,
		"line[2]/#":      `line\[2\].#`,
		"devices/{id}/#": `devices.\{id\}.#`,
		"a*b/#":          `a\\\x2ab.#`,
		"v1.0/+":         `v1\\.0.*`,
		`a\d/^b?/+`:      `a\\\\d.\^b\?.*`,
		"$app/+":         `$app.*`,
		// With no wildcard, Artemis compares the text.
		"hall(1)/line[2]": `hall(1).line[2]`,
		"a|b/v1.0/a*":     `a|b.v1\.0.a\*`,
	} {
		if got, err := matchFor(t, topic); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", topic, got, err, want)
		}
	}
}

func TestExactTopicsThatJavaCompiles(t *testing.T) {
	for topic, want := range map[string]string{
		"sensor/temp[°C]": "sensor.temp[°C]",
		"line[a-b]/x":     "line[a-b].x",
		"v[1.2]/x":        `v[1\.2].x`,
		"hall(a(1))/x":    "hall(a(1)).x",
	} {
		if got, err := matchFor(t, topic); got != want || err != nil {
			t.Errorf("%s gives %s, %v; want %s", topic, got, err, want)
		}
	}
}

func TestTopicsWithNoSafeSetting(t *testing.T) {
	for topic, want := range map[string]string{
		"devices/{id}":   "its { may keep the settings from loading",
		"hall(1/door":    "its ( may keep",
		"line[z-a]":      "its [ may keep",
		"a[b(^z-a)c]":    "its [ may keep",
		"?/a":            "its ? may keep",
		"${site}/#":      "system property",
		"a}${b":          "system property",
		"dev/fe80::1/#":  "reads ::",
		`a\/#`:           "backslash before a slash",
		"hall/door::spy": "reads ::",
	} {
		if got, err := matchFor(t, topic); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %q, %v; want an error with %q", topic, got, err, want)
		}
	}
}

// asExpression reads a match attribute with a wildcard as Artemis does. Go and Java agree on the escapes in it.
func asExpression(attribute string) (*regexp.Regexp, error) {
	wildcards := strings.NewReplacer(".#", `(\..+)*`, ".", `\.`, "$", `\$`, "*", `[^.]+`)
	return regexp.Compile("^(?:" + wildcards.Replace(attribute) + ")$")
}

func TestSettingsGrantTheirTopicsAndNoOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := strings.Fields(`a a b | ( ) [ ] { } ? ^ $ * . \d (a) [b] {2}`)
	granted := 0
	for range 1000 {
		stem := "t" + randomText(random, pieces...) + "z"
		filter := stem + []string{"/+", "/#", "/+/b"}[random.IntN(3)]
		attribute, err := matchFor(t, filter)
		if strings.Contains(filter, "${") || strings.Contains(filter, "{{") {
			continue
		}
		expression, fault := asExpression(attribute)
		if err != nil || fault != nil {
			t.Fatalf("%s: %v, %v", filter, err, fault)
		}
		f, _ := artemis.Parse(filter)
		at := random.IntN(len(stem))
		for _, start := range []string{stem, stem[at:], stem[:at] + stem[at+1:], stem[:at] + "*" + stem[at+1:]} {
			for _, topic := range []string{start, start + "/x", start + "/x/b", start + "/x.y"} {
				exact, _ := artemis.Parse(topic)
				got := expression.MatchString(artemis.Address(exact))
				if got != f.Match(topic) {
					t.Fatalf("%s, as %s, grants %s: %v", filter, attribute, topic, got)
				}
				if got {
					granted++
				}
			}
		}
	}
	if granted < 1000 {
		t.Errorf("only %d topics were granted", granted)
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct {
		want    string
		entries []string
	}{
		{`admits a subscription to "plant/#"`, []string{entry("a", "plant/+", "consume")}},
		{"", []string{entry("a", "plant/+", "send")}},
		{"Artemis's own addresses", []string{entry("a", "#", "send")}},
		{"no placeholders", []string{entry("a", "devices/{id}/#", "send")}},
		{
			`line 2: .*"plant/hall/#" \(line 3\) can keep "a" from using "plant/#" to send`,
			[]string{entry("a", "plant/#", "send"), entry("b", "plant/hall/#", "send")},
		},
		{`line 3: .*to consume on "plant/door"`, []string{entry("a", "plant/door", "send"), entry("a", "plant/#", "send,consume")}},
		// A setting without # wins even where it is the wider one.
		{`line 2: .*"p/\+/\+" \(line 3\).*share no topic`, []string{entry("a", "p/hall/#", "send"), entry("b", "p/+/+", "send")}},
		{`line 2: .*"p/a/\+" \(line 3\)`, []string{entry("a", "p/+/b", "send"), entry("b", "p/a/+", "send")}},
		{"", []string{
			entry("CN=a, O=x", "plant/#", "send"), entry("b", "plant/hall/#", "send"), entry("CN=a,O=x", "plant/hall/#", "send"),
		}},
	} {
		warnings, err := artemis.ReviewFile(rolesFile(c.entries...))
		ok := len(warnings) == 0
		if c.want != "" {
			ok = len(warnings) == 1 && regexp.MustCompile(c.want).MatchString(warnings[0].Err().Error())
		}
		if err != nil || !ok {
			t.Errorf("%s gives %+v, %v; want %q", c.entries, warnings, err, c.want)
		}
	}
}
