package mosquittoconf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/mqtt/mosquittoconf"
	"example.com/mq/internal/text/textfile"
)

func parse(text string) *mosquittoconf.Config {
	return mosquittoconf.Parse(&textfile.File{Path: "m.conf", Text: text})
}

func TestTopicLines(t *testing.T) {
	for line, want := range map[string]string{
		`topic a/#`:                "1 0 a/# a/#",
		`  topic  a  IN  2 `:       "2 2 a a",
		`topic a both 1 l/`:        "3 1 l/a a",
		`topic a out 0 "" r/`:      "1 0 a r/a",
		`topic "" out 0 l r`:       "1 0 l r",
		`topic "a b/#" in 1 l/ r/`: "2 1 l/a b/# r/a b/#",
		`topic "a" in`:             `2 0 "a" "a"`,
		`topic a out # 1 l/ r/`:    "1 0 a a",
		`topic a out 1 #l/ r/`:     "1 1 a a",
		`topic a out 1 l/ # r/`:    "1 1 l/a a",
		`topic a out l/ r/`:        "1 0 r/a a", // mosquitto takes l/ for the QoS
		`topic`:                    `nothing follows "topic"`,
		`topic a # comment`:        `the direction "#" is not out, in or both`,
		`topic a out -1`:           `the QoS "-1" is not 0, 1 or 2`,
		`topic "a b out`:           "the pattern has no closing quote",
		`topic a out 0 l/+/ r/`:    "a prefix cannot hold + or #",
		`topic "" out 0 l ""`:      `the pattern "" needs both a local and a remote prefix`,
		"topic\ta out":             "mosquitto takes a tab for part of a setting's name; write a space",
	} {
		config, got := parse("connection c\n"+line), ""
		for _, topic := range config.Bridges[0].Topics {
			got += fmt.Sprint(topic.Direction, " ", topic.QoS, " ", topic.Local(), " ", topic.Remote())
		}
		for _, fault := range config.Faults {
			got += fault.Problem.Error()
		}
		if got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestSettingsBridgesAndPaths(t *testing.T) {
	config := parse(`topic early
# acl_file old
acl_file  /my files/acl
connection one
address a:1 # spare
listener 1883
connection two
bridge_cafile ca.pem
`)
	var got []string
	for _, s := range config.Settings {
		got = append(got, fmt.Sprintf("%d:%d %s=%s", s.Value.Line, s.Value.Column(), s.Name.Text, s.Value.Text))
	}
	for _, b := range config.Bridges {
		got = append(got, fmt.Sprint(b.Name.Text, " has ", len(b.Settings), ": ", b.Settings[0].Name.Text))
	}
	for _, p := range config.Paths() {
		got = append(got, fmt.Sprint(p.Value.Text, " is an ACL: ", p.Kind == mosquittoconf.ACLFile))
	}
	for _, f := range config.Faults {
		got = append(got, f.Err().Error())
	}
	want := []string{
		"1:7 topic=early", "3:11 acl_file=/my files/acl", "4:12 connection=one", "5:9 address=a:1 # spare",
		"6:10 listener=1883", "7:12 connection=two", "8:15 bridge_cafile=ca.pem",
		"one has 1: address", "two has 1: bridge_cafile",
		"/my files/acl is an ACL: true", "ca.pem is an ACL: false",
		"m.conf, line 1: topic is a bridge's setting, and no connection line comes before it",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// FuzzParse checks that every value stands at its place.
func FuzzParse(f *testing.F) {
	f.Add("connection a\n topic \"a b\" in 1 \"\" r/ # c\nacl_file \tx\n")
	f.Fuzz(func(t *testing.T, text string) {
		config := parse(text)
		var values []textfile.Value
		for _, s := range config.Settings {
			values = append(values, s.Name, s.Value)
		}
		for _, b := range config.Bridges {
			for _, topic := range b.Topics {
				values = append(values, topic.Pattern, topic.LocalPrefix, topic.RemotePrefix)
			}
		}
		for _, v := range values {
			if !strings.HasPrefix(v.Source()[v.Offset:], v.Text) {
				t.Errorf("%q is not at %d of %q", v.Text, v.Offset, v.Source())
			}
		}
	})
}
