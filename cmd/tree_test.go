//go:build unix

package cmd_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// retain publishes pairs of a topic and a payload.
func retain(t *testing.T, b *broker, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		run(t, pairs[i+1], "mq", "pub", "-p", b.port, "-r", "-q", "1", "-s", pairs[i])
	}
}

func TestTreeCountsEachMessageOnce(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		for _, version := range []string{"5", "311"} {
			t.Run(name+" "+version, func(t *testing.T) {
				t.Parallel()
				b := startBroker(t)
				retain(t, b, "a/x", "old", "a/gone", "old")
				tree := start(t, "mq", "tree", "-p", b.port, "-V", version, "-i", "counter", "-W", "1h", "-d", "a/#", "+/x",
					"a/x", "a/#")
				await(t, &tree.Stdout, "received SUBACK", 2)
				run(t, "same\nsame\n", "mq", "pub", "-p", b.port, "-q", "1", "-l", "a/x")
				run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "-r", "-n", "a/gone")
				run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "b/x", "only")
				// A connection reads past a large message only once it has counted all before it.
				for range 2 {
					run(t, strings.Repeat("x", 2<<20), "mq", "pub", "-p", b.port, "-q", "1", "-s", "a/z/x")
					run(t, strings.Repeat("x", 2<<20), "mq", "pub", "-p", b.port, "-q", "1", "-s", "z/x")
				}
				await(t, &tree.Stdout, `received PUBLISH.*z/x'`, 4)
				tree.Signal(syscall.SIGINT)
				wantExit(t, tree, 130)
				gone := map[string]string{"5": "live", "311": "retained"}[version] // MQTT 3 does not show the flag of a live message
				await(t, &tree.Stdout, "^a/gone\t2\t"+gone+"\t\na/x\t3\tretained\tsame\n", 1)
				await(t, &tree.Stdout, "^b/x\t1\tlive\tonly\n", 1)
			})
		}
	}
}

func TestTreeSettlesUnderEndlessTraffic(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	retain(t, b, "binary", "\xff\x00", "huge", strings.Repeat("x", 4<<20+1))
	start(t, "mq", "pub", "-p", b.port, "-r", "--repeat", "100000", "--repeat-delay", "0.005", "busy", "x")
	run(t, "", "mq", "sub", "-p", b.port, "-C", "1", "busy")
	tree := start(t, "mq", "tree", "-p", b.port, "--json")
	wantExit(t, tree, 0)
	await(t, &tree.Stdout, `\A{"topic":"binary","count":1,"bytes":2,"retained":true,"payload_base64":"/wA="}
{"topic":"busy","count":\d+,"bytes":\d+,"retained":true,"payload":"x"}
{"topic":"huge","count":1,"bytes":4194305,"retained":true,"payload_omitted":true}\n\z`, 1)
	await(t, &tree.Stderr, `\Amq: warning: payloads left out: 1; .*4MiB.*\n\z`, 1)
}

// startRetaining starts a broker that grants every SUBSCRIBE, and then sends the retained
// topics that the test chooses for it. Connections count from 1.
func startRetaining(t *testing.T, topicsFor func(connection int32, p *wire.Subscribe) []string) (port string) {
	t.Helper()
	l := testpeer.Listen(t)
	var connections atomic.Int32
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			connection := connections.Add(1)
			go answerPackets(conn, func(packet wire.Packet) wire.Packet {
				switch p := packet.(type) {
				case *wire.Subscribe:
					replies := burst{
						&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: make([]wire.Code, len(p.Subscriptions))},
					}
					for _, topic := range topicsFor(connection, p) {
						replies = append(replies, &wire.Publish{Topic: topic, Payload: []byte("x"), Retain: true})
					}
					return replies
				case *wire.Unsubscribe:
					return &wire.Results{Type: wire.TypeUnsuback, PacketID: p.PacketID, Codes: []wire.Code{0}}
				case *wire.Disconnect:
					conn.Close()
				}
				return nil
			})
		}
	}()
	return testpeer.Port(l)
}

// startLossy starts a broker with so many retained messages, of which each
// connection is sent those that keep allows.
func startLossy(t *testing.T, topics int, keep func(connection int32, place int) bool) (port string) {
	t.Helper()
	return startRetaining(t, func(connection int32, p *wire.Subscribe) (sent []string) {
		for place := range topics + len(p.Subscriptions) - 1 {
			if keep(connection, place) {
				sent = append(sent, fmt.Sprint("t/", place%topics))
			}
		}
		return sent
	})
}

func TestTreeRecoversWhatABrokerDropped(t *testing.T) {
	t.Parallel()
	port := startLossy(t, 1500, func(connection int32, place int) bool { return connection > 1 || place < 1100 })
	tree := start(t, "mq", "tree", "-p", port)
	wantExit(t, tree, 0)
	if strings.Count(tree.Stdout.String(), "\t1\tretained\tx\n") != 1500 || tree.Stderr.String() != "" {
		t.Errorf("%d lines, and on stderr: %s", strings.Count(tree.Stdout.String(), "\n"), &tree.Stderr)
	}
}

func TestTreeSaysThatABrokerKeepsDropping(t *testing.T) {
	t.Parallel()
	tree := start(t, "mq", "tree", "-p", startLossy(t, 1500, func(_ int32, place int) bool { return place < 1100 }))
	wantExit(t, tree, 0)
	await(t, &tree.Stderr, "retained messages may be missing: the broker dropped some", 1)
}

// The broker's queue overflows on t/#, and has room again by the next packet.
func TestTreeWithManyFiltersNoticesALostTail(t *testing.T) {
	t.Parallel()
	port := startRetaining(t, func(_ int32, p *wire.Subscribe) (sent []string) {
		switch {
		case p.Subscriptions[0].Filter == "t/#":
			for n := range 1100 {
				sent = append(sent, fmt.Sprint("t/", n))
			}
		case p.Subscriptions[len(p.Subscriptions)-1].Filter == "t/0":
			sent = []string{"t/0"}
		}
		return sent
	})
	tree := start(t, strings.Fields("mq tree t/# a b c d e f g h -p "+port)...)
	wantExit(t, tree, 0)
	await(t, &tree.Stderr, "retained messages may be missing: the broker dropped some", 1)
}

func TestTreeWaitsForAStalledBroker(t *testing.T) {
	t.Parallel()
	late := burst{&wire.Publish{Topic: "late", Payload: []byte("x"), Retain: true}}
	port := startScripted(t, func(packet wire.Packet) (reply wire.Packet) {
		switch p := packet.(type) {
		case *wire.Subscribe:
			reply = &wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{0}}
		case *wire.Unsubscribe:
			reply, late = burst{late, &wire.Results{Type: wire.TypeUnsuback, PacketID: p.PacketID, Codes: []wire.Code{0}}}, nil
		case *wire.Disconnect:
			reply = &wire.Disconnect{}
		}
		return reply
	})
	if got := run(t, "", "mq", "tree", "-p", port); got != "late\t1\tretained\tx\n" {
		t.Errorf("printed %q", got)
	}
}

func TestTreeCutsOnlyWhatDoesNotFit(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retain(t, b, "a/b/c/d", "1", "a/e", "2", strings.Repeat("z/", 200)+"z", "3")
	const want = "a        2   2 topics\n├ b      1   1 topic\n│ └ c    1   1 topic\n│   └ d  1 R 1\n└ e      1 R 2\n\n2 topics, 2 messages\n"
	if got := onTerminal(t, "NO_COLOR=1", "tree", "-p", b.port, "a/#"); got != want {
		t.Errorf("short names give:\n%s", got)
	}
	if got := onTerminal(t, "NO_COLOR=1", "tree", "-p", b.port, "z/#"); !strings.Contains(got,
		"\n…                     └ z/z/z/z…  1 R 3\n") {
		t.Errorf("a deep topic gives:\n%s", got)
	}
}

func TestTreeOnTerminal(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retain(t, b, "home", "up", "home/Hall/t", "1", "home/hall/t", strings.Repeat("温度", 40),
		"home/"+strings.Repeat("家", 40), "\x00\xff",
		"/a\x1b]0;title\a", "\x1b[2J\u009b\u202e\r\n", "z/end ", "x")
	const want = `
(empty)                           1   1 topic
│ ! empty level: a leading slash
└ a\x1b]0;title\a                 1 R \x1b[2J\u009b\u202e\r\n
home                              1 R up
├ Hall                            1   1 topic
│ │ ! differs from "hall" only by letter case
│ └ t                             1 R 1
├ hall                            1   1 topic
│ └ t                             1 R 温度温度温度温度温度温度温度温度温度温度…
└ 家家家家家家家家家家家家家家…   1 R (2 bytes) 00 ff
z                                 1   1 topic
└ "end "                          1 R x

6 topics, 6 messages, 2 oddities
`
	coloured := onTerminal(t, "A=b", "tree", "-p", b.port)
	for _, got := range []string{ansi.Strip(coloured), onTerminal(t, "NO_COLOR=1", "tree", "-p", b.port)} {
		if diff := cmp.Diff(want[1:], got); diff != "" || !strings.Contains(coloured, "\x1b[") {
			t.Errorf("no colour, or (-want +got):\n%s", diff)
		}
	}
}
