package lint_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/mq/internal/lint"
)

// fleet returns n filters of one client, for plants of fifty machines. Most are
// exact or have one wildcard, and a few of each plant's overlap or cover others.
func fleet(n int) string {
	var b strings.Builder
	for i := range n {
		plant, line, machine := i/50, i/10%5, i%10
		switch {
		case i%50 == 7:
			fmt.Fprintf(&b, "plant/%d/+/+/alarm\n", plant)
		case i%50 == 19:
			fmt.Fprintf(&b, "plant/%d/line%d/#\n", plant, line)
		case i%500 == 33:
			fmt.Fprintf(&b, "plant/+/office/metric%d\n", i)
		case i%3 == 0:
			fmt.Fprintf(&b, "plant/%d/line%d/m%d/+\n", plant, line, machine)
		case i%10 == 1:
			fmt.Fprintf(&b, "$share/ingest/plant/%d/line%d/+/raw\n", plant, line)
		default:
			fmt.Fprintf(&b, "plant/%d/line%d/m%d/state\n", plant, line, machine)
		}
	}
	return b.String()
}

func BenchmarkList(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			benchmarkList(b, fleet(n), n/10)
		})
	}
}

// BenchmarkCrossed has each filter overlap half of all the others.
func BenchmarkCrossed(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			var list strings.Builder
			for i := range n / 2 {
				fmt.Fprintf(&list, "plant/m%d/+\nplant/+/metric%[1]d\n", i)
			}
			benchmarkList(b, list.String(), n-1)
		})
	}
}

func benchmarkList(b *testing.B, list string, leastFindings int) {
	for b.Loop() {
		project := lint.Selection{Paths: []string{"-"}, Stdin: strings.NewReader(list)}.Read()
		findings := lint.Check(project, lint.Options{})
		if len(findings) < leastFindings {
			b.Fatalf("%d findings, %v", len(findings), project.Errors)
		}
	}
}

// siteFiles are the kinds of file in a tree of sites. %[1]s is the site's name, and the last has a typo.
var siteFiles = []struct{ name, text string }{
	{"sensor.py", "import paho.mqtt.client as mqtt\n\nBASE = \"site/%[1]s\"\n\ndef report(client, room):\n    client.publish(f\"{BASE}/{room}/temperature\", \"21\")\n"},
	{"panel.js", "const mqtt = require('mqtt')\nconst client = mqtt.connect(url)\nclient.subscribe('site/%[1]s/+/temperature')\n"},
	{"door.ino", "#include <PubSubClient.h>\n#define TOPIC \"site/%[1]s/hall/door\"\nvoid loop() { client.publish(TOPIC, \"open\"); }\n"},
	{"pump.go", "package pump\n\nimport mqtt \"github.com/eclipse/paho.mqtt.golang\"\n\nfunc start(c mqtt.Client) { c.Publish(\"site/%[1]s/pump/set\", 1, false, \"on\") }\n"},
	{"sensors.yaml", "mqtt:\n  binary_sensor:\n    - name: door\n      state_topic: site/%[1]s/hall/door\n"},
	{"Dockerfile", "FROM alpine\nHEALTHCHECK CMD mosquitto_sub -t site/%[1]s/alive -C 1\n"},
	{"README.md", "# %[1]s\n\n```sh\nmosquitto_sub -t 'site/%[1]s/pump/#'\n```\n"},
	{"site.acl", "user %[1]s\ntopic readwrite site/%[1]s/#\n"},
	{"alarm.sh", "#!/bin/sh\nmosquitto_pub -t site/%[1]s/cellar/moisture -m 3\n"},
	{"Alarm.java", "import org.eclipse.paho.client.mqttv3.MqttClient;\nclass Alarm { void run(MqttClient client) { client.subscribe(\"site/%[1]s/cellar/moistrue\"); } }\n"},
}

// BenchmarkTree reads and checks a tree in which every file has a topic use.
func BenchmarkTree(b *testing.B) {
	for _, files := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			root, sites := b.TempDir(), files/len(siteFiles)
			for i := range sites {
				site := fmt.Sprint("site", i)
				err := os.Mkdir(filepath.Join(root, site), 0o700)
				for _, file := range siteFiles {
					err = errors.Join(err, os.WriteFile(filepath.Join(root, site, file.name), fmt.Appendf(nil, file.text, site), 0o600))
				}
				if err != nil {
					b.Fatal(err)
				}
			}
			benchmarkFolder(b, root, files, sites)
		})
	}
}

// BenchmarkTopics has ten scripts with ever more topics, of which one in a hundred is a near miss.
func BenchmarkTopics(b *testing.B) {
	for _, uses := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(uses), func(b *testing.B) {
			root, scripts := b.TempDir(), make([]strings.Builder, 10)
			for i := range uses / 4 {
				name := "temperature"
				if i%25 == 0 {
					name = "temprature"
				}
				script := &scripts[i%len(scripts)]
				fmt.Fprintf(script, "mosquitto_pub -t plant%d/press%d/temperature\nmosquitto_sub -t plant%[1]d/press%[2]d/%s\n", i/50, i%50, name)
				fmt.Fprintf(script, "mosquitto_pub -t plant%d/$line/lamp%d/set\nmosquitto_sub -t plant%[1]d/+/fan%[2]d/state\n", i/50, i%50)
			}
			for i := range scripts {
				if err := os.WriteFile(filepath.Join(root, fmt.Sprint(i, ".sh")), []byte(scripts[i].String()), 0o600); err != nil {
					b.Fatal(err)
				}
			}
			benchmarkFolder(b, root, uses, uses/100)
		})
	}
}

// BenchmarkPartners has each topic received by every filter, and one filter with a slip.
func BenchmarkPartners(b *testing.B) {
	for _, uses := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(uses), func(b *testing.B) {
			root := b.TempDir()
			script := []byte("mosquitto_sub -t 'Plant/line1/#'\n")
			for i := range uses / 2 {
				script = fmt.Appendf(script, "mosquitto_pub -t plant/$line/register%d\nmosquitto_sub -t 'plant/line%[1]d/#'\n", i)
			}
			if err := os.WriteFile(filepath.Join(root, "plant.sh"), script, 0o600); err != nil {
				b.Fatal(err)
			}
			benchmarkFolder(b, root, uses+1, 1)
		})
	}
}

func benchmarkFolder(b *testing.B, folder string, wantUses, wantFindings int) {
	for b.Loop() {
		selection := lint.Selection{Paths: []string{folder}}
		selection.Reader.Flags = topicFlag
		project := selection.Read()
		findings := lint.Check(project, lint.Options{})
		if len(project.Uses) != wantUses || len(findings) != wantFindings {
			b.Fatalf("%d uses and %d findings, want %d and %d", len(project.Uses), len(findings), wantUses, wantFindings)
		}
	}
}
