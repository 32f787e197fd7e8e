//go:build unix

package cmd_test

import (
	"flag"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

var bridgeSeeds = flag.Uint64("bridge-seeds", 1, "how many runs of each kind TestBridgeLosesNothingWhateverIsKilled makes")

func TestBridgeLosesNothingWhateverIsKilled(t *testing.T) {
	t.Parallel()
	for kind, flags := range []string{"-q 1", "-q 1 -V 311 --both", "-q 2 --both"} {
		for seed := range *bridgeSeeds {
			inParallel(t, fmt.Sprint(flags, "/", seed), func(t *testing.T) {
				from, c := startDurable(t), newChaos(t, 3*seed+uint64(kind))
				c.pubPort = from.port
				c.consumer("sub", "-i sub -q 1 jobs")
				restartBridge := func() *testpeer.Process { return startBridge(t, from.url(), urls(c.port), "-i b jobs "+flags) }
				bridge := restartBridge()
				c.publishAll(strings.Fields(flags)[1], func() {
					switch c.random.IntN(3) {
					case 0:
						from.restart(t)
					case 1:
						c.restartBroker()
					default:
						bridge.Kill()
						bridge = restartBridge()
					}
				})
				next := 0
				for _, n := range c.inOrder {
					if n > next {
						t.Fatalf("%d came before %d", n, next)
					}
					next = max(next, n+1)
				}
				t.Logf("%d confirmed, %d repeated", next, len(c.inOrder)-next)
			})
		}
	}
}

func TestBridgeWithoutASessionKeepsOrderThroughAnOutageOfItsTarget(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startDurable(t)
	session := append([]string{"mq", "sub", "-c", "-i", "sub", "-q", "1", "x/#"}, to.at()...)
	run(t, "", append(session, "-E")...)
	relay := testpeer.StartRelay(t)
	// The first target takes messages, and is lost before it has confirmed any.
	taken := make(chan struct{})
	silent := testpeer.Listen(t)
	go func() {
		defer close(taken)
		conn, err := silent.Accept()
		if err != nil {
			return
		}
		answerPackets(conn, func(p wire.Packet) wire.Packet {
			if m, ok := p.(*wire.Publish); ok && string(m.Payload) == "500" {
				_ = conn.Close()
			}
			return nil
		})
	}()
	relay.Admit(silent.Addr().String())
	bridge := startBridge(t, from.url(), "mqtt://"+relay.Address, "-C 3000 x/#")
	run(t, numbers(1, 3000), append([]string{"mq", "pub", "-q", "1", "-l", "x/n"}, from.at()...)...)
	<-taken
	relay.Admit(net.JoinHostPort("127.0.0.1", to.port))
	wantExit(t, bridge, 0)
	await(t, &bridge.Stderr, "is away, messages queue at", 1)
	wantText(t, "forwarded", run(t, "", append(session, "-C", "3000")...), numbers(1, 3000))
}

func TestBridgeFailsOver(t *testing.T) {
	t.Parallel()
	from, first, second := startServe(t), startServe(t), startMosquitto(t)
	atFirst, atSecond := first.tap(t), second.tap(t)
	bridge := startBridge(t, deadURL(t)+","+from.url(), first.url()+","+startFront(t, second, bridgeModes["MQTT 3"]).url(), "x/#")
	from.send(t, "x/a 1")
	atFirst.until(t, "0 x/a 1")
	first.stop()
	await(t, &bridge.Stderr, "failed over to", 2)
	from.send(t, "x/a 2")
	atSecond.until(t, "0 x/a 2")
}

func TestBridgeRefillsATargetThatHasLostItsState(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startDurable(t)
	from.send(t, "-r x/lamp on")
	seen := to.tap(t, "--retain-handling", "always")
	startBridge(t, from.url(), to.url(), "-i b x/#")
	from.send(t, "x/mark 1")
	seen.until(t, "0 x/mark 1")
	to.dir = t.TempDir()
	to.restart(t)
	to.tap(t, "--retain-handling", "always").until(t, "1 x/lamp on")
}

// A killed bridge may leave QoS 2 publishes unreleased. Twenty use up all the room that mosquitto has for them.
func TestBridgeReleasesWhatAKilledOneLeftAtQoS2(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startMosquitto(t)
	seen := to.tap(t)
	conn := dialBroker(t, to)
	sent := burst{&wire.Connect{ClientID: "b"}}
	for id := range uint16(20) {
		sent = append(sent, &wire.Publish{Topic: "x/a", Payload: []byte("old"), QoS: 2, PacketID: 40_000 + id})
	}
	_, _ = conn.Write(append(sent, &wire.Ping{Type: wire.TypePingreq}).Append(nil, wire.V311))
	for p := range testpeer.Packets(conn, wire.V311) {
		if _, isLast := p.(*wire.Ping); isLast {
			break
		}
	}
	_ = conn.Close()

	bridge := startBridge(t, from.url(), to.url(), "-i b -q 2 -V 311 -C 1 x/#")
	from.send(t, "-q 2 x/a new")
	wantExit(t, bridge, 0)
	wantText(t, "released", seen.until(t, "0 x/a new"), strings.Repeat("0 x/a old\n", 20))
}

func TestBridgeSaysWhenQoS0MayBeLost(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startDurable(t)
	seen := to.tap(t)
	bridge := startBridge(t, from.url(), to.url(), "-C 2 x/#")
	from.send(t, "-q 0 x/a 1")
	seen.until(t, "0 x/a 1")
	to.restart(t)
	await(t, &bridge.Stderr, "the last messages at QoS 0 may not have reached", 1)
	from.send(t, "x/a 2")
	wantFailure(t, bridge, "error: messages at QoS 0 may have been lost")
}

func TestBridgeEndsWhenAnotherTakesItsID(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startServe(t)
	first := startBridge(t, from.url(), to.url(), "-i b x/#")
	second := startBridge(t, from.url(), to.url(), "-i b x/#")
	wantExit(t, first, 142)
	second.Signal(syscall.SIGINT)
	wantExit(t, second, 0)
}
