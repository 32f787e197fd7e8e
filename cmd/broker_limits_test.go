//go:build unix

package cmd_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

func topicFlags(n int) (flags string) {
	for i := 1; i <= n; i++ {
		flags += fmt.Sprintf(" -t plant/line/%02d", i)
	}
	return flags
}

func TestManyFiltersOnAHostedBroker(t *testing.T) {
	t.Parallel()
	for _, like := range []string{"aws", "azure"} {
		inParallel(t, like, func(t *testing.T) {
			b := startServe(t, "--like", like)
			sub := startAt(t, b.port, "sub -C 1"+topicFlags(11))
			await(t, b.log, b.subscribed, 11)
			b.stop()
			b = startServe(t, "--like", like, "-p", b.port)
			await(t, &sub.Stderr, "reconnected", 1)
			wantExit(t, startAt(t, b.port, "pub -q 1 -r plant/line/11 last"), 0)
			wantExit(t, sub, 0)

			for line, want := range map[string]string{
				"sub -V 311 -C 1 --why" + topicFlags(11):              "^last$",
				"tree" + strings.ReplaceAll(topicFlags(11), "-t", ""): "^plant/line/11\t",
				"bench wild --filters 50 --clients 1 -C 50":           "^lost +0$",
			} {
				p := startAt(t, b.port, line)
				wantExit(t, p, 0)
				await(t, &p.Stdout, want, 1)
			}
		})
	}
}

func TestEveryPacketKeepsToTheSizeLimit(t *testing.T) {
	t.Parallel()
	b := startServe(t, "--max-packet-size", "200")
	long := strings.Repeat("v", 60)
	wantExit(t, startAt(t, b.port, "sub -E -D subscribe user-property k "+long+topicFlags(9)), 0)
	wantExit(t, startAt(t, b.port, "bench wild --filters 50 --clients 1 -C 50"), 0)

	// A member leaves all its groups at once.
	groups := strings.ReplaceAll(topicFlags(9), "-t ", "-t $share/g/")
	wantExit(t, startAt(t, b.port, "sub -q 1 -C 1 -U old -D unsubscribe user-property k "+long+groups, "--on-ready",
		"mq pub plant/line/09 x -q 1"), 0)

	p := startAt(t, b.port, "pub t m -D disconnect reason-string "+strings.Repeat(long, 4))
	wantExit(t, p, 0)
	await(t, &p.Stderr, "the DISCONNECT goes without its reason string", 1)

	p = startAt(t, b.port, "probe --prefix "+strings.Repeat(long, 3))
	p.Wait()
	if said := p.Stdout.String() + p.Stderr.String(); !strings.Contains(said, "the broker's limit is 200") {
		t.Errorf("probe said:\n%s", said)
	}
	if strings.Contains(b.log.String(), "too large") {
		t.Errorf("the broker logged:\n%s", b.log)
	}
}

func TestManyFiltersLookAsTheyDoInMosquitto(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	wantExit(t, startAt(t, b.port, "pub -q 1 -r plant/line/01 first"), 0)
	filters := topicFlags(17)
	idle := strings.ReplaceAll(topicFlags(17), "plant", "idle")
	for _, flags := range []string{
		"-d -i a -C 1" + filters, "-d -i b --quiet -C 1" + filters, "-d -i c -q 1 -E" + idle, "-d -i d -U x -U y -W 3" + idle,
	} {
		compareWithMosquitto(t, b.port, "sub", "-h 127.0.0.1 "+flags)
	}
}

func TestRetainedOnlyReadsEveryFilter(t *testing.T) {
	t.Parallel()
	port := startScripted(t, func(packet wire.Packet) wire.Packet {
		p, ok := packet.(*wire.Subscribe)
		if !ok {
			return nil
		}
		filter := p.Subscriptions[0].Filter
		return burst{
			&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: make([]wire.Code, len(p.Subscriptions))},
			&wire.Publish{Topic: filter, Retain: true, Payload: []byte(filter)},
			&wire.Publish{Topic: filter, Payload: []byte("live")},
		}
	})
	p := startAt(t, port, "sub --retained-only"+topicFlags(9))
	wantExit(t, p, 0)
	await(t, &p.Stdout, `\Aplant/line/01\nplant/line/09\n\z`, 1)
}

// startIgnoringQoS2 starts a broker that ignores QoS 2, as AWS IoT Core does. MQTT 3
// has no way to announce that.
func startIgnoringQoS2(t *testing.T) (port string) {
	return startScripted(t, func(packet wire.Packet) wire.Packet {
		switch p := packet.(type) {
		case *wire.Connect:
			return &wire.Connack{Properties: wire.Properties(nil).WithInt(wire.MaximumQoS, 1)}
		case *wire.Ping:
			return &wire.Ping{Type: wire.TypePingresp}
		case *wire.Subscribe:
			if qos := p.Subscriptions[0].QoS; qos < 2 {
				return burst{
					&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{wire.Code(qos)}},
					&wire.Publish{Topic: "t"},
				}
			}
		}
		return nil
	})
}

func TestABrokerThatIgnoresQoS2(t *testing.T) {
	t.Parallel()
	const noSuback = `error: .* no SUBACK for "t" in \d+s\n.*hint: .*try -q 1`
	tests := []struct {
		line, says string
		status     int
	}{
		{"sub -q 2 -C 1 t", `lowered "t" to QoS 1: .* mq asked for no more`, 0},
		{"work -q 2 -C 1 t -- true", "lowered the subscription to QoS 1", 0},
		{"rr -q 2 -e t request m", "its highest QoS is 1", 155},
		{"bench pipe -q 2", "only QoS 1", 155},
		{"sub -V 311 -q 2 t", noSuback, 1},
		{"work -V 311 -q 2 t -- true", noSuback, 1},
		{"rr -V 311 -q 2 -e t request m", noSuback, 1},
		{"bench -V 311 pipe -q 2", `no SUBACK .*\n.*try -q 1`, 1},
		{"sub -V 311 -q 2 --reply-timeout 1s t", `no SUBACK for "t" in \ds\n`, 1},
		{"sub -V 311 -q 2 -W 3 t", `\(-W\), with no SUBACK yet`, 27},
		{"sub -E -U t", `error: .* no UNSUBACK for "t"`, 1},
	}
	// They all wait at once.
	var running []*testpeer.Process
	for _, test := range tests {
		running = append(running, startAt(t, startIgnoringQoS2(t), test.line))
	}
	pub := startAt(t, startIgnoringQoS2(t), "pub -V 311 -q 2 t m")
	await(t, &pub.Stderr, `warning: .* no PUBREC for "t" in \d+s; still waiting\n.*hint: .*need -q 1`, 1)
	for i, test := range tests {
		t.Run(test.line, func(t *testing.T) {
			wantExit(t, running[i], test.status)
			await(t, &running[i].Stderr, test.says, 1)
		})
	}
}

// authChallenge is an AUTH that says "continue authentication".
type authChallenge struct{}

func (authChallenge) Append(to []byte, _ wire.Version) []byte {
	return append(to, "\xf0\x0a\x18\x08\x15\x00\x05SCRAM"...)
}

func TestABrokerThatWantsEnhancedAuthentication(t *testing.T) {
	t.Parallel()
	port := startScripted(t, func(wire.Packet) wire.Packet { return authChallenge{} })
	for _, line := range []string{"pub t m -D connect authentication-method SCRAM", "sub t", "probe", "bench pipe", "tree"} {
		wantFailure(t, startAt(t, port, line), `\Amq: error: .* wants enhanced authentication[^;]*\nmq: hint: .*one step.*\n\z`)
	}
	await(t, &startAt(t, port, "sub -d -i me t").Stdout, "^Client me received AUTH$", 1)

	p := startAt(t, startRefusing(t, wire.BadAuthenticationMethod), "pub t m")
	wantExit(t, p, 140)
	await(t, &p.Stderr, "hint: .*enhanced authentication.*authentication-method", 1)
}
