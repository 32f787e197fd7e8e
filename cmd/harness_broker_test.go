package cmd_test

import (
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

// This file has the helpers that start real brokers and reach them.

// A broker is mq serve or mosquitto, running for one test.
type broker struct {
	port string
	log  *testpeer.Log
	// subscribed matches the line of the log for one subscription.
	subscribed string
	stop       func()
}

// bothBrokers is for the tests that run against mq serve and against mosquitto.
var bothBrokers = map[string]func(testing.TB, ...string) *broker{"mq serve": startServe, "mosquitto": startMosquitto}

func startServe(t testing.TB, flags ...string) *broker {
	t.Helper()
	p := start(t, append([]string{"mq", "serve", "-v", "-p", "0"}, flags...)...)
	port := await(t, &p.Stderr, `listening on mqtt://127\.0\.0\.1:(\d+)\n`, 1)[1]
	return &broker{port, &p.Stderr, "msg=subscribed", p.Kill}
}

// serveOn starts mq serve on a URL. The port is empty for a Unix socket.
func serveOn(t testing.TB, url string, flags ...string) *broker {
	t.Helper()
	p := start(t, append([]string{"mq", "serve", "-v", "--listen", url}, flags...)...)
	return &broker{await(t, &p.Stderr, `listening on (?:unix://.*|.*:(\d+))\n`, 1)[1], &p.Stderr, "msg=subscribed", p.Kill}
}

func startMosquitto(t testing.TB, config ...string) *broker {
	t.Helper()
	m := testpeer.StartMosquitto(t, config...)
	return &broker{strconv.Itoa(m.Port), m.Log, `^\d+: \S+ [012] \S`, m.Stop}
}

// mosquittoOnWebSocket adds a second listener, without which 2.0.11 does not start.
// Without socket_domain, it would ignore the address and listen beyond loopback.
func mosquittoOnWebSocket(t testing.TB, config ...string) *broker {
	t.Helper()
	return startMosquitto(t, append(slices.Clip(config), "protocol websockets", "socket_domain ipv4", "listener 0 "+
		filepath.Join(t.TempDir(), "s"))...)
}

// at returns the flags that name the broker, followed by more.
func (b *broker) at(flags ...string) []string {
	return append([]string{"-h", "127.0.0.1", "-p", b.port}, flags...)
}

// urls returns a list for --brokers of some loopback ports.
func urls(ports ...string) string {
	return "mqtt://127.0.0.1:" + strings.Join(ports, ",mqtt://127.0.0.1:")
}

// deadURL returns the URL of a broker that is down. Unlike a free port, no other test can take it.
func deadURL(t *testing.T) string { return "unix://" + filepath.Join(t.TempDir(), "dead") }

func dialBroker(t *testing.T, b *broker) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", "127.0.0.1:"+b.port)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(30 * time.Second))
	return conn
}

// A clientOf gives the start of the command line of sub or pub.
type clientOf func(t *testing.T, role string) []string

func mqClient(_ *testing.T, role string) []string { return []string{"mq", role} }

func mosquittoClient(t *testing.T, role string) []string {
	return []string{testpeer.Program(t, "mosquitto_"+role, "mosquitto-clients")}
}

func startLoneNATS(t *testing.T) *broker {
	node, _ := testpeer.StartLoneNATS(t)
	_, port, _ := net.SplitHostPort(node.Address)
	return &broker{port: port}
}
