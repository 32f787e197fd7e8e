//go:build unix

package cmd_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// fleet has wills that watchFleet shows.
const fleet = "pub -i dev-{client} --will-topic will/{client} --will-payload gone-{client} --will-qos 1 "

// watchFleet returns a function that ends the watch, and returns the lines of the wills and of data/#, sorted.
func watchFleet(t *testing.T, b *broker) (sub *testpeer.Process, seen func() []string) {
	t.Helper()
	sub = startAt(t, b.port, "sub -v -q 1 will/# data/# end")
	await(t, b.log, b.subscribed, 3)
	return sub, func() []string {
		wantExit(t, startAt(t, b.port, "pub -q 1 end x"), 0)
		await(t, &sub.Stdout, "end x\n", 1)
		return slices.Sorted(strings.Lines(strings.Replace(sub.Stdout.String(), "end x\n", "", 1)))
	}
}

// wantForEachClient expects each line once for each client, whose number is put in place of N.
func wantForEachClient(t *testing.T, got []string, clients int, lines ...string) {
	t.Helper()
	var want []string
	for number := range clients {
		for _, line := range lines {
			want = append(want, strings.ReplaceAll(line, "N", strconv.Itoa(number+1))+"\n")
		}
	}
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestFleet(t *testing.T) {
	t.Parallel()
	const clients, endless = 40, fleet + "--clients 40 -q 1 --repeat 2 --repeat-delay 1h data/{client} up"
	for name, startBroker := range bothBrokers {
		for _, flags := range []string{"-q 0", "-q 1", "-q 2 -V 311"} {
			inParallel(t, name+" "+flags, func(t *testing.T) {
				b := startBroker(t)
				sub, seen := watchFleet(t, b)
				p := startAt(t, b.port, fleet+flags+" --clients 40 --repeat 2 data/{client} --generate [$client,$n]")
				wantExit(t, p, 0)
				await(t, &p.Stderr, `\A\z`, 1)
				await(t, &sub.Stdout, "data/", 2*clients)
				wantForEachClient(t, seen(), clients, "data/N [N,1]", "data/N [N,2]")
			})
		}
		inParallel(t, name+" killed", func(t *testing.T) {
			b := startBroker(t)
			sub, seen := watchFleet(t, b)
			p := startAt(t, b.port, endless)
			await(t, &sub.Stdout, "data/", clients)
			p.Kill()
			await(t, &sub.Stdout, "will/", clients)
			wantForEachClient(t, seen(), clients, "data/N up", "will/N gone-N")
		})
		inParallel(t, name+" interrupted", func(t *testing.T) {
			b := startBroker(t)
			sub, seen := watchFleet(t, b)
			p := startAt(t, b.port, endless)
			await(t, &sub.Stdout, "data/", clients)
			p.Signal(syscall.SIGTERM)
			wantExit(t, p, 143)
			await(t, &p.Stderr, `\Amq: error: interrupted .*\n\z`, 1)
			wantForEachClient(t, seen(), clients, "data/N up")
		})
	}
}

func TestFleetStopsAtALimitOnConnections(t *testing.T) {
	t.Parallel()
	const line = fleet + "--clients 100 data/{client} up"
	for status, b := range map[int]*broker{151: startServe(t, "--max-connections", "11"), 1: startMosquitto(t, "max_connections 11")} {
		_, seen := watchFleet(t, b)
		p := startAt(t, b.port, line)
		wantExit(t, p, status)
		// mosquitto counts a connection that it is about to refuse.
		await(t, &p.Stderr, `client \d+: .*\n.*only (10|\d) of 100 clients connected.* limit on connections`, 1)
		wantForEachClient(t, seen(), 0)
	}
	b := startServe(t)
	_, seen := watchFleet(t, b)
	wantFailure(t, start(t, "sh", "-c", "ulimit -n 30 && exec mq "+line+" -h 127.0.0.1 -p "+b.port),
		`only \d\d of 100 clients connected.*file descriptor.*ulimit -n`)
	wantForEachClient(t, seen(), 0)
}

func TestFleetTriesAWrongPasswordOnce(t *testing.T) {
	t.Parallel()
	var attempts atomic.Int64
	port := startScripted(t, func(wire.Packet) wire.Packet {
		attempts.Add(1)
		return &wire.Connack{Code: wire.BadUsernameOrPassword}
	})
	wantExit(t, startAt(t, port, "pub --clients 50 -u dev -P s3cret t m"), 134)
	if attempts.Load() != 1 {
		t.Errorf("the broker got %d packets", attempts.Load())
	}
}

func TestFleetNamesTheClientThatFails(t *testing.T) {
	t.Parallel()
	rules := fileWith(t, "topic read #\ntopic write end\ntopic write will/#\ntopic write data/#\ntopic deny data/7\n")
	b := startServe(t, "--acl-file", rules)
	sub, seen := watchFleet(t, b)
	p := startAt(t, b.port, fleet+"--clients 20 -q 1 --repeat 2 --repeat-delay 1h data/{client} up")
	wantExit(t, p, 135)
	await(t, &p.Stderr, `\Amq: error: client 7: .*"data/7".*\n(mq: hint: .*\n)*\z`, 1)
	if got := fmt.Sprint(seen()); strings.Contains(got, "will/") {
		t.Errorf("wills were sent:\n%s", &sub.Stdout)
	}
}

func TestFleetReportsAnOutageOnce(t *testing.T) {
	t.Parallel()
	first, second := startServe(t), startServe(t)
	p := start(t, strings.Fields("mq pub --clients 20 -q 1 --repeat 2 --repeat-delay 1h t m --brokers "+urls(first.port, second.port))...)
	await(t, first.log, "msg=publish", 20)
	first.stop()
	await(t, second.log, "msg=connected", 20)
	p.Signal(syscall.SIGTERM)
	wantExit(t, p, 143)
	await(t, &p.Stderr, "19 other clients had warnings too", 1)
	for warning, most := range map[string]int{"trying another broker": 1, "nobody subscribes": 2} {
		if strings.Count(p.Stderr.String(), warning) > most {
			t.Errorf("%q is repeated:\n%s", warning, &p.Stderr)
		}
	}
}

func TestEncodeSendsNoContentTypeOnMQTT3(t *testing.T) {
	t.Parallel()
	payloads := make(chan string, 2)
	old := startScripted(t, func(packet wire.Packet) wire.Packet {
		if connect, ok := packet.(*wire.Connect); ok && connect.Version == wire.V5 {
			return &wire.Connack{Code: wire.UnsupportedVersion}
		}
		if publish, ok := packet.(*wire.Publish); ok {
			payloads <- string(publish.Payload)
			return &wire.Ack{Type: wire.TypePuback, PacketID: publish.PacketID}
		}
		return nil
	})
	wantExit(t, startAt(t, old, "pub -q 1 --encode cbor t 1"), 0)

	// This broker never confirms, so the message is sent again after the failover.
	silent := startScripted(t, func(packet wire.Packet) wire.Packet {
		if _, ok := packet.(*wire.Publish); ok {
			return &wire.Disconnect{Code: wire.ServerShuttingDown}
		}
		return nil
	})
	wantExit(t, start(t, "mq", "pub", "--brokers", urls(silent, old), "-q", "1", "--encode", "cbor", "t", "2"), 0)
	if got := <-payloads + <-payloads; got != "\x01\x02" {
		t.Errorf("the payloads were %q", got)
	}
}
