package cmd_test

import (
	"bufio"
	"cmp"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// wantDelivered sends a small message at QoS 0, and then one beyond 64 KiB, from
// one client to another. Over WebSocket, mosquitto sends only 40 KB a second.
func wantDelivered(t *testing.T, b *broker, client clientOf, flags []string, env ...string) {
	t.Helper()
	argv := func(role string, more ...string) []string {
		return slices.Concat(client(t, role), flags, []string{"-t", "t"}, more)
	}
	large := strings.Repeat("0123456789", 7000)
	file := filepath.Join(t.TempDir(), "large")
	mustWrite(t, file, large)
	sub := startWithEnv(t, env, argv("sub", "-q", "1", "-C", "2")...)
	wantExit(t, startWithEnv(t, env, argv("pub", "-r", "-m", "small")...), 0)
	if _, err := sub.Stdout.Await("^small\n", 1); err != nil {
		t.Fatalf("%v\n%s\nthe broker says:\n%s", err, &sub.Stderr, b.log)
	}
	wantExit(t, startWithEnv(t, env, argv("pub", "-q", "1", "-f", file)...), 0)
	wantExit(t, sub, 0)
	wantStdout(t, sub, "small\n"+large+"\n")
}

// listenOrSkip is for the loopback addresses that not every system has.
func listenOrSkip(t *testing.T, host string) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		t.Skipf("needs the address %s: %v", host, err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func TestUnixSocket(t *testing.T) {
	t.Parallel()
	socket := func(t *testing.T) string { return filepath.Join(t.TempDir(), "s") }
	inParallel(t, "mq on mosquitto", func(t *testing.T) {
		path := socket(t)
		wantDelivered(t, startMosquitto(t, "listener 0 "+path), mqClient, []string{"--unix", path})
	})
	inParallel(t, "mosquitto on mq", func(t *testing.T) {
		path := socket(t)
		wantDelivered(t, serveOn(t, "unix://"+path), mosquittoClient, []string{"--unix", path})
	})
	inParallel(t, "TLS checks no host name", func(t *testing.T) {
		p := newPKI(t)
		path := socket(t)
		wantExit(t, start(t, slices.Concat([]string{"mq", "sub", "--serve", "--unix", path, "-t", "t", "-C", "1"}, p.server.Flags(),
			[]string{"--on-ready", "mq pub t m --cafile '" + p.ca.File + "'"})...), 0)
	})
	inParallel(t, "stale", func(t *testing.T) {
		path := socket(t)
		serveOn(t, "unix://"+path).stop()
		wantFailure(t, startPub(t, "--unix", path), "connection refused")
		run(t, "", "mq", "serve", "--listen", "unix://"+path, "--", "mq", "pub", "t", "m")
		if _, err := os.Lstat(path); err == nil {
			t.Error("a clean stop left the socket behind")
		}
	})
	inParallel(t, "live", func(t *testing.T) {
		path := socket(t)
		serveOn(t, "unix://"+path)
		wantFailure(t, start(t, "mq", "serve", "--listen", "unix://"+path), "the socket is in use")
		wantExit(t, startPub(t, "--unix", path), 0)
	})
	inParallel(t, "plain file", func(t *testing.T) {
		path := socket(t)
		mustWrite(t, path, "precious")
		wantFailure(t, start(t, "mq", "serve", "--listen", "unix://"+path), "not a socket")
		if got := mustRead(t, path); got != "precious" {
			t.Errorf("the file holds %q", got)
		}
	})
}

func TestIPv6(t *testing.T) {
	t.Parallel()
	l := listenOrSkip(t, "::1")
	_ = l.Close()
	inParallel(t, "mq on mosquitto", func(t *testing.T) {
		port := testpeer.Port(l)
		wantDelivered(t, startMosquitto(t, "listener "+port+" ::1"), mqClient, []string{"-h", "::1", "-p", port})
	})
	inParallel(t, "mosquitto on mq", func(t *testing.T) {
		b := serveOn(t, "mqtt://[::1]:0")
		wantDelivered(t, b, mosquittoClient, []string{"-h", "::1", "-p", b.port})
	})
	inParallel(t, "WebSocket by MQ_URL", func(t *testing.T) {
		run(t, "", "mq", "serve", "--listen", "ws://[::1]:0", "--", "mq", "pub", "t", "m")
	})
}

// pahoOverWebSocket takes a port, and perhaps a CA. It sends itself a large message.
const pahoOverWebSocket = `
import sys
import paho.mqtt.client as mqtt
api = [mqtt.CallbackAPIVersion.VERSION2] if hasattr(mqtt, "CallbackAPIVersion") else []
client, payload = mqtt.Client(*api, transport="websockets"), b"0123456789" * 10000
for ca in sys.argv[2:]:
    client.tls_set(ca)
client.on_connect = lambda *_: client.subscribe("t", 1)
client.on_subscribe = lambda *_: client.publish("t", payload, 1)
client.on_message = lambda _, __, m: (print(m.payload == payload), client.disconnect())
client.connect("127.0.0.1", int(sys.argv[1]))
client.loop_forever()
`

func TestWebSocket(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	for _, tc := range []struct {
		scheme                         string
		mosquitto, serve, client, paho []string
	}{
		{scheme: "ws"},
		{"wss", certificateConfig(p.server), p.server.Flags(), p.trust(), []string{p.ca.File}},
	} {
		url := tc.scheme + "://127.0.0.1:0"
		flags := append([]string{"--ws"}, tc.client...)
		inParallel(t, tc.scheme+"/mq on mosquitto", func(t *testing.T) {
			b := mosquittoOnWebSocket(t, tc.mosquitto...)
			wantDelivered(t, b, mqClient, b.at(flags...))
		})
		inParallel(t, tc.scheme+"/mq on mq", func(t *testing.T) {
			b := serveOn(t, url, tc.serve...)
			wantDelivered(t, b, mqClient, b.at(flags...))
		})
		inParallel(t, tc.scheme+"/paho on mq", func(t *testing.T) {
			argv := []string{testpeer.Python(t), "-c", pahoOverWebSocket, serveOn(t, url, tc.serve...).port}
			if got := run(t, "", append(argv, tc.paho...)...); got != "True\n" {
				t.Errorf("the message came back intact: %q", got)
			}
		})
		inParallel(t, tc.scheme+"/shutdown", func(t *testing.T) {
			serve := start(t, append([]string{"mq", "serve", "-v", "--listen", url}, tc.serve...)...)
			port := await(t, &serve.Stderr, `listening on .*:(\d+)\n`, 1)[1]
			sub := start(t, append([]string{"mq", "sub", "-t", "t", "-h", "127.0.0.1", "-p", port}, flags...)...)
			await(t, &serve.Stderr, "msg=subscribed", 1)
			serve.Signal(syscall.SIGTERM)
			await(t, &sub.Stderr, "(?i)shutting down", 1)
			sub.Kill()
			wantExit(t, serve, 0)
		})
	}
}

func TestProxy(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ login, given, failure string }{
		"no password":      {},
		"password":         {login: "ann:s3cret@/", given: "ann:s3cret%40%2F@"},
		"wrong password":   {"ann:other", "ann:s3cret@", "through the proxy .* authentication failed"},
		"missing password": {"ann:s3cret", "", "through the proxy .* authentication"},
	} {
		inParallel(t, name, func(t *testing.T) {
			b := startMosquitto(t)
			proxy := testpeer.StartProxy(t, "127.0.0.1:"+b.port, tc.login)
			flags := []string{"-h", "broker.test", "--proxy", "socks5h://" + tc.given + proxy.Address}
			if tc.failure != "" {
				wantFailure(t, startPub(t, flags...), tc.failure)
				return
			}
			wantDelivered(t, b, mqClient, flags)
			await(t, &proxy.Log, "wants broker.test:1883$", 3)
		})
	}
}

func TestBindAddress(t *testing.T) {
	t.Parallel()
	listenOrSkip(t, "127.0.0.2")
	b := startMosquitto(t)
	wantExit(t, startPub(t, b.at("-A", "127.0.0.2")...), 0)
	await(t, b.log, `New client connected from 127\.0\.0\.2:`, 1)

	proxy := testpeer.StartProxy(t, "127.0.0.1:"+b.port, "")
	wantExit(t, startPub(t, "-A", "127.0.0.2", "--proxy", "socks5h://"+proxy.Address), 0)
	await(t, &proxy.Log, `^127\.0\.0\.2 wants`, 1)
}

func TestTopicURL(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	for scheme, flags := range map[string][]string{"mqtt": nil, "mqtts": p.server.Flags(), "ws": nil, "wss": p.server.Flags()} {
		inParallel(t, scheme, func(t *testing.T) {
			url := scheme + "://127.0.0.1:" + serveOn(t, scheme+"://127.0.0.1:0", flags...).port
			env := []string{"SSL_CERT_FILE=" + p.ca.File}
			wantExit(t, startWithEnv(t, env, "mq", "pub", "-L", url+"/a/b%20?", "-r", "-m", "m"), 0)
			sub := startWithEnv(t, env, "mq", "sub", "-L", url+"/a/#", "-v", "-C", "1")
			wantExit(t, sub, 0)
			wantStdout(t, sub, "a/b%20? m\n")
		})
	}
}

// describeOpening describes how a connection starts: TLS, a WebSocket's path, or a login.
func describeOpening(conn net.Conn) string {
	in := bufio.NewReader(conn)
	var b []byte
	for {
		c, err := in.ReadByte()
		if err != nil {
			return err.Error()
		}
		b = append(b, c)
		switch b[0] {
		case 0x16:
			return "TLS"
		case 'G':
			line, _ := in.ReadString('\n')
			return "WebSocket " + strings.Fields(line)[1]
		}
		if frame, size, _ := wire.Split(b, wire.MaxPacketSize); size > 0 {
			packet, _ := wire.Decode(frame, wire.V5)
			connect := packet.(*wire.Connect)
			return fmt.Sprintf("%s:%s", *cmp.Or(connect.Username, new("")), connect.Password)
		}
	}
}

// firstConnection returns the address that a proxy was asked for, and how the connection to its target started.
func firstConnection(t *testing.T, proxy *testpeer.Proxy, target net.Listener) string {
	t.Helper()
	address := await(t, &proxy.Log, `wants (.*)\n`, 1)[1]
	conn, err := target.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	return address + " " + describeOpening(conn)
}

// A proxy shows where the client wanted to go, without it going there.
func TestAddressPrecedence(t *testing.T) {
	t.Parallel()
	const url, variables = "MQ_URL=mqtt://url:urlpw@a.test:1 ", "MQ_USERNAME=env MQ_PASSWORD=envpw"
	for _, tc := range []struct{ env, flags, want string }{
		{"", "", "localhost:1883 :"},
		{"", "--insecure", "localhost:8883 TLS"},
		{"", "-p 8883", "localhost:8883 TLS"},
		{"", "-p 8883 --no-tls", "localhost:8883 :"},
		{"", "--ws", "localhost:1883 WebSocket /mqtt"},
		{"", "-L mqtt://[::1]:2/t", "[::1]:2 :"},
		{"MQ_URL=mqtts://a.test", "", "a.test:8883 TLS"},
		{"MQ_URL=ws://a.test/x?y=z", "-p 2", "a.test:2 WebSocket /x?y=z"},
		{"MQ_URL=mqtt://a%40b:c%2Fd@a.test", "", "a.test:1883 a@b:c/d"},
		{"MQ_URL=unix:///nowhere", "-p 2", "localhost:2 :"},
		{url, "", "a.test:1 url:urlpw"},
		{url, "-h A.test -p 2", "A.test:2 url:urlpw"},
		{url, "-h b.test", "b.test:1 :"},
		{url, "-L mqtt://b.test/t", "b.test:1883 :"},
		{url + variables, "", "a.test:1 env:envpw"},
		{url + variables, "-u flag -P flagpw", "a.test:1 flag:flagpw"},
		{variables, "-L mqtt://l:l%20pw@b.test/t", "b.test:1883 l:l%20pw"},
		{variables, "-L mqtt://l@b.test/t", "b.test:1883 l:envpw"},
		{variables, "-L mqtt://:lpw@b.test/t", "b.test:1883 env:lpw"},
		{variables, "-L mqtt://l:lpw@b.test/t -P flagpw", "b.test:1883 l:flagpw"},
	} {
		inParallel(t, tc.env+" "+tc.flags, func(t *testing.T) {
			l := listenOrSkip(t, "127.0.0.1")
			proxy := testpeer.StartProxy(t, l.Addr().String(), "")
			argv := append([]string{"mq", "pub", "-n", "--proxy", "socks5h://" + proxy.Address}, strings.Fields(tc.flags)...)
			if !slices.Contains(argv, "-L") {
				argv = append(argv, "-t", "t")
			}
			startWithEnv(t, strings.Fields(tc.env), argv...)
			if got := firstConnection(t, proxy, l); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestBadAddress(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ url, flags, want string }{
		{"http://u:s3cret@127.0.0.1", "-t t", "MQ_URL: the URL must start with"},
		{"mqtt://u:s3cret%@127.0.0.1", "-t t", "not of the form"},
		{"mqtt://u:s3cret/@127.0.0.1", "-t t", "not of the form"},
		{"mqtt://u:s3cret@127.0.0.1:70000", "-t t", "over 65535"},
		{"mqtt://u:s3cret@127.0.0.1/t", "-t t", "only -L takes a topic"},
		{"ws://127.0.0.1:0/,ws://u:s3cret@127.0.0.1:0", "-t t", "port 0 is only for --serve"},
		{"", "-L mqtt://u:s3cret@127.0.0.1", "has no topic"},
		{"", "-L mqtt://u:s3cret/@127.0.0.1/t", "not of the form"},
		{"", "-L mqtt://u:s3cret@[::1/t", "not of the form"},
		{"", "-t t -h mqtt://u:s3cret@127.0.0.1", "give a URL with -L"},
		{"", "-t t --proxy ftp://u:s3cret@127.0.0.1", "--proxy must be"},
		{"", "-t t -p 0 --proxy=", "--proxy is empty"},
		{"", "-t t --unix nowhere -A 127.0.0.1", "do not apply to a Unix socket"},
	} {
		inParallel(t, tc.url+" "+tc.flags, func(t *testing.T) {
			argv := append([]string{"mq", "pub", "-n"}, strings.Fields(tc.flags)...)
			wantFailure(t, startWithEnv(t, []string{"MQ_URL=" + tc.url}, argv...), tc.want)
		})
	}
}
