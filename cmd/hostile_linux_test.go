package cmd_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// A rawDialer opens raw connections to a broker, which stay open until the test ends.
type rawDialer struct {
	*testing.T
	port string
}

func (r rawDialer) dial(first []byte) net.Conn {
	r.Helper()
	nc, err := net.Dial("tcp", "127.0.0.1:"+r.port)
	if err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = nc.Close() })
	_ = nc.SetDeadline(time.Now().Add(time.Minute))
	_, _ = nc.Write(first) // the broker may well have closed it
	return nc
}

// connect returns once the broker has answered the CONNECT, and whether it accepted it.
func (r rawDialer) connect(id string, persistent bool, then ...wire.Packet) (nc net.Conn, accepted bool) {
	r.Helper()
	packets := (&wire.Connect{Version: wire.V311, ClientID: id, CleanStart: !persistent}).Append(nil, wire.V311)
	for _, p := range then {
		packets = p.Append(packets, wire.V311)
	}
	nc = r.dial(packets)
	var connack [4]byte
	if _, err := io.ReadFull(nc, connack[:]); err != nil {
		r.Fatal(err)
	}
	return nc, connack[3] == 0
}

// flood publishes until the broker closes the connection, and reports whether it did.
func (r rawDialer) flood(count int, message func(n int) *wire.Publish) (closed bool) {
	nc, _ := r.connect("flood", false)
	out := bufio.NewWriterSize(nc, 64<<10)
	for n := range count {
		if _, err := out.Write(message(n).Append(out.AvailableBuffer(), wire.V311)); err != nil {
			return true
		}
	}
	_, _ = out.Write((&wire.Ping{Type: wire.TypePingreq}).Append(nil, wire.V311))
	_ = out.Flush() // The read reports a failure.
	_, err := nc.Read(make([]byte, 2))
	return err != nil
}

var abuses = map[string]func(rawDialer){
	"a subscriber that never reads": func(r rawDialer) {
		r.connect("deaf", false, &wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "#"}}})
		m := &wire.Publish{Topic: "bulk", Payload: make([]byte, 4000)}
		r.flood(75_000, func(int) *wire.Publish { return m })
	},
	"5,000 connections that never finish CONNECT": func(r rawDialer) {
		for range 5000 {
			r.dial([]byte("\x10\xff\x7f\x00\x04MQTT\x04"))
		}
	},
	"headers that announce 256 MB": func(r rawDialer) {
		for n := range 200 {
			r.dial([]byte("\x10\xff\xff\xff\x7f\x00\x04MQTT\x04"))
			nc, _ := r.connect(strconv.Itoa(n), false)
			_, _ = nc.Write(append([]byte("\x30\xff\xff\xff\x7f"), make([]byte, 1<<20)...))
		}
	},
	"a flood of retained topics": func(r rawDialer) {
		payload := make([]byte, 64)
		closed := r.flood(2_000_000, func(n int) *wire.Publish {
			return &wire.Publish{Topic: fmt.Sprintf("flood/%d/%d", n%1000, n), Payload: payload, Retain: true}
		})
		if !closed {
			r.Error("the broker took them all")
		}
	},
	"constant reconnects with one id": func(r rawDialer) {
		for range 3000 {
			r.connect("same", true, &wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "own", QoS: 1}}})
		}
	},
	"sessions that are left for ever": func(r rawDialer) {
		for n, accepted := 0, true; accepted; n++ {
			var nc net.Conn
			nc, accepted = r.connect(fmt.Sprintf("%060000d", n), true)
			_ = nc.Close()
			if n > 5000 {
				r.Fatal("the broker kept them all")
			}
		}
	},
}

func TestNoClientStopsTheBroker(t *testing.T) {
	testpeer.SkipUnderRace(t, "the race detector multiplies memory")
	t.Parallel()
	for name, abuse := range abuses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := start(t, "mq", "serve", "-p", "0", "--on-ready", "echo pid $PPID")
			port := await(t, &broker.Stderr, `127\.0\.0\.1:(\d+)\n`, 1)[1]
			pid := await(t, &broker.Stderr, `pid (\d+)\n`, 1)[1]
			sub := start(t, "mq", "sub", "-p", port, "-q", "1", "pair", "--on-ready", "echo ready")
			await(t, &sub.Stderr, "ready", 1)
			pub, input := startPiped(t, "mq", "pub", "-p", port, "-q", "1", "-l", "pair")

			var sent strings.Builder
			abusing, sending := make(chan struct{}), make(chan struct{})
			go func() { // a steady trickle, which leaves the processor to the abuse
				defer close(sending)
				ticks := time.Tick(5 * time.Millisecond)
				for n := 0; ; n++ {
					select {
					case <-abusing:
						return
					case <-ticks:
					}
					line := fmt.Sprintf("message %d\n", n)
					_, _ = io.WriteString(io.MultiWriter(input, &sent), line)
					if _, err := sub.Stdout.Await(line, 1); err != nil {
						return
					}
				}
			}()
			abuse(rawDialer{t, port})
			close(abusing)
			<-sending
			_ = input.Close()
			wantExit(t, pub, 0)
			run(t, "", "mq", "pub", "-p", port, "-q", "1", "pair", "a newcomer")
			await(t, &sub.Stdout, "a newcomer\n", 1)
			wantStdout(t, sub, sent.String()+"a newcomer\n")
			if peak := peakMegabytes(t, pid); peak >= 200 {
				t.Errorf("the broker took %d MB", peak)
			} else {
				t.Logf("%d MB, beside %d messages", peak, strings.Count(sent.String(), "\n"))
			}
		})
	}
}

func peakMegabytes(t *testing.T, pid string) int {
	t.Helper()
	status, err := os.ReadFile("/proc/" + pid + "/status")
	if err != nil {
		t.Fatal(err)
	}
	kibibytes, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kibibytes * 1024 / 1e6
}
