//go:build unix

package cmd_test

import (
	"fmt"
	"strings"
	"testing"
)

// retainMany retains the same payload on numbered topics.
func retainMany(t *testing.T, b *broker, n int, topic, payload string) {
	t.Helper()
	var messages strings.Builder
	for i := range n {
		fmt.Fprintf(&messages, `{"topic":%q,"payload":%q,"qos":1,"retain":true}`+"\n", fmt.Sprintf(topic, i), payload)
	}
	run(t, messages.String(), "mq", "pub", "-p", b.port, "--json")
}

func TestExplorerOpensFoldedAndSearches(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retainMany(t, b, 50, "zigbee2mqtt/room%d", "{}")
	retain(t, b, "homeassistant/a/config", `{"state_topic":"zigbee2mqtt/Room42"}`, "homeassistant/b/config", "{}")
	e := startExplorer(t, "-p", b.port)
	const folded = `^> ▸ homeassistant .*\n  ▸ zigbee2mqtt .* 50 topics *\n *\n`
	e.press("", folded)
	e.press("/room42", `room42█ +2 matches`,
		`^  ▾ homeassistant .*\n.*▾ a .*\n \*.*config.*\n  ▾ zigbee2mqtt .*\n>\*└ room42 .*\n *\n`)
	retain(t, b, "homeassistant/b/config", "room42")
	e.press("", `3 matches`, `^>\*└ room42`)
	e.press("x", `Nothing matches`)
	e.press(keyEsc, folded)

	e.press("/room42\r", `room42  3 matches`)
	e.press(keyEsc, `^> ├ room42 .*\n  ├ room43 `)
	retain(t, b, "a/b/c", "new")
	e.press("g", `^> ▸ a .*\n  ▸ homeassistant .*\n  ▾ zigbee2mqtt`)
	e.press("+", `^> ▾ a .*\n.*▾ b`)
}

func TestExplorerKeepsASmallTreeAsItGrows(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retain(t, b, "a/x", "1")
	e := startExplorer(t, "-p", b.port)
	e.press("", "1 topic")
	e.press(keyDown, `^> └ x`)
	retainMany(t, b, 50, "b/%d/y", "1")
	e.press("", "51 topics", `^  ▾ a .*\n> └ x `, `▸`)
}

func TestExplorerDecodesAndPlots(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	e := startExplorer(t, "-p", b.port)
	e.press("", "Waiting for the first message")
	run(t, `{"volts":230,"room":{"c":19.5}}`+"\n"+`{"volts":230,"room":{"c":22}}`+"\n"+`{"volts":230,"room":{"c":21}}`+"\n",
		"mq", "pub", "-p", b.port, "-l", "--encode", "cbor", "t")
	e.press("", `^> t +3 .*{"volts":230,"room"`, `cbor, decoded`,
		`^room.c \(f: 1 of 2\)  last 21  min 19.5  max 22  over \d`, `^  "volts": 230,`)
	e.press("f", `^volts \(f: 2 of 2\)  last 230`)
	e.press("r", `cbor, raw`, `^0000  a2 65 .* \.evolts`)
	e.press("/VOLTS", `1 match`)

	long := "[" + strings.Repeat(`"volts",`+strings.Repeat("0,", 10_000), 2) + `"volts last"]`
	run(t, long, "mq", "pub", "-p", b.port, "-s", "t")
	e.press("\r\t", `Tab back`, `2\d{4} more lines`)
	e.press("nn", `^  0,\n  "volts",\n`, `\b(9|10)\d{3} more lines`)
	e.press("n", `"volts last"`)
	e.press("n", `^\[ *\n  "volts",`)
}

func TestExplorerReportsFailures(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retain(t, b, "good", `{"v":1}`, "bad\x1b[2J", "on")
	e := startExplorer(t, "-p", b.port, "--decode", "json", "--where", ".v == 1")
	e.press("", `1 failed \(e\)  1 topic`)
	retain(t, b, "good", `{"v":2}`, "bad\x1b[2J", "off")
	e.press("", `2 failed`, `^> good +1 +\(no longer matches\) {"v":1}`)
	e.press("e", `^• the message on "bad\\x1b\[2J": cannot decode`)
	e.press("eq")
	e.wantRestored(0)
	e.press("", `^warning: the message on "bad\\x1b\[2J": cannot decode(.|\n)*and 1 more`)
}

func TestExplorerSurvivesAStuckExpression(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	// The comparison is one step of the interpreter, which nothing can interrupt.
	e := startExplorer(t, "-p", b.port, "--where", `def tower: reduce range(60) as $i (0; [., .]); tower == tower`)
	e.press("", "q quit")
	retain(t, b, "t", "1")
	e.wantRestored(1)
	e.press("", `^error: .*--where`)
}
