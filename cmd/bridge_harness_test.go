//go:build unix

package cmd_test

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// This file has the helpers of the tests of mq bridge.

func (b *broker) url() string { return urls(b.port) }

// startBridge returns once the bridge has subscribed.
func startBridge(t testing.TB, from, to, flags string) *testpeer.Process {
	t.Helper()
	p := launchBridge(t, from, to, flags)
	await(t, &p.Stderr, "^ready", 1)
	return p
}

func launchBridge(t testing.TB, from, to, flags string) *testpeer.Process {
	t.Helper()
	return start(t, append([]string{"mq", "bridge", "--from", from, "--to", to, "--on-ready", "echo ready"}, strings.Fields(flags)...)...)
}

// send publishes at QoS 1, unless a line has its own -q.
func (b *broker) send(t testing.TB, lines ...string) {
	t.Helper()
	for _, line := range lines {
		run(t, "", slices.Concat([]string{"mq", "pub", "-q", "1"}, b.at(), strings.Fields(line))...)
	}
}

// retains returns the broker's retained messages in order, each as its topic and payload.
func (b *broker) retains(t testing.TB) []string {
	t.Helper()
	// The mark is not retained, and so ends the list.
	argv := slices.Concat([]string{"mq", "sub", "-v", "-q", "1", "--retained-only", "#"}, b.at("--on-ready", "mq pub -q 1 end/of/list x"))
	return slices.Sorted(strings.Lines(run(t, "", argv...)))
}

// A tap is a subscriber that prints the retain flag, the topic and the payload of each live message.
type tap struct {
	*testpeer.Process
	read int
}

func (b *broker) tap(t testing.TB, flags ...string) *tap {
	t.Helper()
	argv := []string{"mq", "sub", "-q", "2", "--retain-as-published", "--retain-handling", "never", "-F", "%r %t %p", "--on-ready", "echo ready", "#"}
	p := start(t, slices.Concat(argv, b.at(flags...))...)
	await(t, &p.Stderr, "^ready", 1)
	return &tap{Process: p}
}

// until waits for a line, and returns the lines before it that no earlier call has.
func (w *tap) until(t testing.TB, line string) string {
	t.Helper()
	await(t, &w.Stdout, "^"+regexp.QuoteMeta(line)+"\n", 1)
	before, _, _ := strings.Cut(w.Stdout.String()[w.read:], line+"\n")
	w.read += len(before) + len(line) + 1
	return before
}

func wantText(t testing.TB, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.2000q\nwant %.2000q", what, got, want)
	}
}

// A twoBrokers is two brokers with a tap on each, for a bridge of x/# in both directions.
type twoBrokers struct {
	a, b       *broker
	tapA, tapB *tap
	marks      int
}

func (p *twoBrokers) startTaps(t testing.TB) { p.tapA, p.tapB = p.a.tap(t), p.b.tap(t) }

// settle sends marks to and fro, behind which any echo would have come. It returns what else each side saw.
func (p *twoBrokers) settle(t testing.TB) (atA, atB string) {
	t.Helper()
	for _, from := range []*broker{p.a, p.b, p.a, p.b} {
		p.marks++
		mark := fmt.Sprint("x/mark ", p.marks)
		from.send(t, mark)
		atA += p.tapA.until(t, "0 "+mark)
		atB += p.tapB.until(t, "0 "+mark)
	}
	return atA, atB
}

func (p *twoBrokers) wantAtBoth(t testing.TB, want string) {
	t.Helper()
	atA, atB := p.settle(t)
	wantText(t, "at --from", atA, want)
	wantText(t, "at --to", atB, want)
}

// startFront puts a gateway before a broker, which sees each CONNECT first. It passes on
// what edit leaves of that, or hangs up if edit returns false.
func startFront(t testing.TB, b *broker, edit func(*wire.Connect) bool) *broker {
	t.Helper()
	l := testpeer.Listen(t)
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			go passOn(near, "127.0.0.1:"+b.port, edit)
		}
	}()
	return &broker{port: testpeer.Port(l)}
}

func passOn(near net.Conn, address string, edit func(*wire.Connect) bool) {
	defer near.Close()
	first := make([]byte, 4096) // a client sends nothing more until the CONNACK
	n, _ := near.Read(first)
	frame, _, fault := wire.Split(first[:n], wire.MaxPacketSize)
	if fault != nil || n == 0 {
		return
	}
	packet, _ := wire.Decode(frame, wire.V5)
	connect, isConnect := packet.(*wire.Connect)
	if !isConnect || !edit(connect) {
		return
	}
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	_, _ = far.Write(connect.Append(nil, connect.Version))
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	_, _ = io.Copy(near, far)
}

// bridgeModes are the ways in which a broker may treat a bridge.
var bridgeModes = map[string]func(*wire.Connect) bool{
	"MQTT 5":           func(*wire.Connect) bool { return true },
	"MQTT 3":           func(c *wire.Connect) bool { return c.Version != wire.V5 },
	"refuses the flag": func(c *wire.Connect) bool { return c.Version != wire.V5 && !c.Bridge },
	"ignores the flag": func(c *wire.Connect) bool {
		c.Bridge = false
		return c.Version != wire.V5
	},
}

// A durable is mq serve with a store and a fixed port, which a test can kill and start again.
type durable struct {
	*broker
	dir string
}

func startDurable(t testing.TB) *durable {
	d := &durable{&broker{port: strconv.Itoa(testpeer.FreePort(t))}, t.TempDir()}
	d.start(t)
	return d
}

func (d *durable) start(t testing.TB) {
	t.Helper()
	p := start(t, "mq", "serve", "-p", d.port, "--data-dir", d.dir)
	await(t, &p.Stderr, "listening", 1)
	d.log, d.stop = &p.Stderr, p.Kill
}

func (d *durable) restart(t testing.TB) {
	t.Helper()
	d.stop()
	d.start(t)
}

func sortedLines(text string) string { return strings.Join(slices.Sorted(strings.Lines(text)), "") }
