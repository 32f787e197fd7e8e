package cmd_test

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/embedbroker"
)

var noLog = log.New(io.Discard, "", 0)

// A gateway is a broker behind a web server, as a cloud's is.
type gateway struct {
	*httptest.Server
	broker *embedbroker.Broker
	// requests has a line for each: the host, the path and query, and the headers.
	requests testpeer.Log
	// status, unless it is zero, answers every request, with the request as its body.
	status atomic.Int32
}

// newGateway returns a gateway whose server the caller has yet to start.
func newGateway(t *testing.T) *gateway {
	t.Helper()
	broker, err := embedbroker.New(embedbroker.Config{})
	if err != nil {
		t.Fatal(err)
	}
	g := &gateway{broker: broker}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := fmt.Sprintln(r.Host, r.RequestURI, r.Header)
		fmt.Fprint(&g.requests, request)
		if status := g.status.Load(); status != 0 {
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, request, int(status))
			return
		}
		broker.Handler().ServeHTTP(w, r)
	}))
	g.Config.ErrorLog = noLog
	t.Cleanup(func() {
		_ = broker.Shutdown(context.Background())
		g.Close()
	})
	return g
}

func startGateway(t *testing.T) (g *gateway, address string) {
	t.Helper()
	g = newGateway(t)
	g.Start()
	return g, g.Listener.Addr().String()
}

func startTLSWith(t *testing.T, s *httptest.Server, c *testpeer.Certificate) {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(c.File, c.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	s.Config.ErrorLog, s.TLS = noLog, &tls.Config{Certificates: []tls.Certificate{pair}}
	s.StartTLS()
}

// startHTTPProxy serves a proxy until the test ends, and returns its address.
func startHTTPProxy(t *testing.T, proxy http.Handler) string {
	s := httptest.NewServer(proxy)
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

// connecting has the arguments for a short run of each command that connects.
var connecting = map[string][]string{
	"pub":   {"t", "m"},
	"sub":   {"t", "-E"},
	"rr":    {"-e", "t", "t", "m"},
	"tree":  {},
	"probe": {},
	"bench": {"pipe", "-C", "10"},
	"work":  {"t"},
}

func commandLine(command string, flags ...string) []string {
	argv := slices.Concat([]string{"mq", command}, connecting[command], flags)
	if command == "work" {
		argv = append(argv, "--", "true")
	}
	return argv
}

func TestWebSocketHostAndQuery(t *testing.T) {
	t.Parallel()
	ca := testpeer.NewAuthority(t, "Test CA")
	const query = "?X-Amz-Credential=a%2fb%2Fc&z=+/=,;[]|&u=a@b.test&next=https://app.test&X-Amz-Signature=s3cret"
	const plainQuery = "?X-Amz-Credential=a%2fb&X-Amz-Signature=s3cret"
	for _, tc := range []struct{ url, flags, dialled, request string }{
		{"wss://broker.test:443/mqtt" + query, "", "broker.test:443", "broker.test /mqtt" + query},
		{"wss://broker.test/mqtt" + plainQuery, "", "broker.test:443", "broker.test /mqtt" + plainQuery},
		{"ws://broker.test:80/a%2Fb?x=s3cret", "", "broker.test:80", "broker.test /a%2Fb?x=s3cret"},
		{"ws://[::1]:80", "", "[::1]:80", "[::1] /mqtt"},
		{"ws://broker.test:443", "", "broker.test:443", "broker.test:443 /mqtt"},
		{"wss://broker.test:80", "", "broker.test:80", "broker.test:80 /mqtt"},
		{"wss://broker.test", "", "broker.test:8883", "broker.test:8883 /mqtt"},
		{"wss://broker.test:443", "--ws-header Host:broker.test:443", "broker.test:443", "broker.test:443 /mqtt"},
		{"ws://broker.test:80/x?token=s3cret", "-h other.test", "other.test:80", "other.test /x"},
	} {
		inParallel(t, tc.url+" "+tc.flags, func(t *testing.T) {
			g := newGateway(t)
			if strings.HasPrefix(tc.url, "wss") {
				startTLSWith(t, g.Server, ca.Issue(t, "broker.test"))
			} else {
				g.Start()
			}
			proxy := &testpeer.HTTPProxy{Target: g.Listener.Addr().String()}
			// The child has to be given the query too.
			flags := tc.flags + " --proxy http://" + startHTTPProxy(t, proxy)
			argv := append([]string{"mq", "sub", "t", "-d", "-C", "1", "--on-ready", "mq pub t m " + flags}, strings.Fields(flags)...)
			sub := startWithEnv(t, []string{"MQ_URL=" + tc.url, "SSL_CERT_FILE=" + ca.File}, argv...)
			wantExit(t, sub, 0)
			if got := g.requests.String(); strings.Count(got, tc.request+" map[") != 2 {
				t.Errorf("want two requests for %s, got:\n%s", tc.request, got)
			}
			if got := await(t, &proxy.Log, "wants (.*)\n", 1)[1]; got != tc.dialled {
				t.Errorf("it dialled %s, want %s", got, tc.dialled)
			}
			wantNoSecret(t, "stdout", &sub.Stdout)
			wantNoSecret(t, "stderr", &sub.Stderr)
			wantNoSecret(t, "the proxy's log", &proxy.Log)
		})
	}
}

func TestServeDoesNotPrintQuery(t *testing.T) {
	t.Parallel()
	sub := startWithEnv(t, []string{"MQ_URL=ws://127.0.0.1:0/mqtt?token=s3cret"}, "mq", "sub", "--serve", "t", "-C", "1",
		"--on-ready", "mq pub t m")
	wantExit(t, sub, 0)
	wantNoSecret(t, "stderr", &sub.Stderr)
}

func TestHTTPRefusal(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		status  int32
		version string
		exit    int
		want    string
	}{
		{403, "5", 135, "refused the connection: not authorized .* HTTP status 403"},
		{401, "311", 5, "refused the connection: not authorized .* HTTP status 401"},
		{404, "5", 1, "for /mqtt with HTTP status 404"},
		{302, "5", 1, "a redirect, which mq does not follow"},
	} {
		inParallel(t, fmt.Sprint(tc.status), func(t *testing.T) {
			g, address := startGateway(t)
			g.status.Store(tc.status)
			for command := range connecting {
				p := start(t, commandLine(command, "-V", tc.version, "--brokers", "ws://"+address+
					"/mqtt?sig=s3cret", "--ws-header", "X-Token: s3cret")...)
				wantExit(t, p, tc.exit)
				await(t, &p.Stderr, tc.want, 1)
				wantNoSecret(t, command, &p.Stderr)
			}
			if got := strings.Count(g.requests.String(), "\n"); got != len(connecting) {
				t.Errorf("%d commands made these requests:\n%s", len(connecting), &g.requests)
			}
		})
	}
}

func TestHTTPRefusalOfOneBrokerInAList(t *testing.T) {
	t.Parallel()
	g, address := startGateway(t)
	g.status.Store(http.StatusForbidden)
	wantExit(t, startPub(t, "--brokers", "ws://"+address+","+urls(startServe(t).port)), 0)
	wantFailure(t, startPub(t, "--brokers", "ws://"+address+","+deadURL(t)), "HTTP status 403")
}

func TestExpiredTokenEndsReconnecting(t *testing.T) {
	t.Parallel()
	g, address := startGateway(t)
	sub := start(t, "mq", "sub", "t", "--brokers", "ws://"+address, "--on-ready", "echo ready >&2")
	await(t, &sub.Stderr, "ready", 1)
	g.status.Store(http.StatusServiceUnavailable)
	_ = g.broker.Shutdown(t.Context())
	await(t, &sub.Stderr, "HTTP status 503; trying again", 1)
	g.status.Store(http.StatusForbidden)
	wantExit(t, sub, 135)
}

func TestEveryCommandTakesProxyAndHeader(t *testing.T) {
	t.Parallel()
	for command := range connecting {
		inParallel(t, command, func(t *testing.T) {
			g, address := startGateway(t)
			proxy := &testpeer.HTTPProxy{Target: address, Login: "ann:p#ss@/"}
			p := start(t, commandLine(command, "--brokers", "ws://broker.test", "--proxy", "http://ann:p%23ss@%2F@"+
				startHTTPProxy(t, proxy),
				"--ws-header", "Authorization: Bearer s3cret, too", "--ws-header", "x-more:1", "--ws-header", "X-More: 2")...)
			if command == "work" {
				await(t, &g.requests, "\n", 1)
			} else {
				wantExit(t, p, 0)
			}
			for request := range strings.Lines(g.requests.String()) {
				if !strings.Contains(request, "Authorization:[Bearer s3cret, too]") ||
					!strings.Contains(request, "X-More:[1 2]") || strings.Contains(request, "Proxy") {
					t.Errorf("the broker got %s", request)
				}
			}
			await(t, &proxy.Log, "wants broker.test:1883\n", 1)
			wantNoSecret(t, "the proxy's log", &proxy.Log)
			wantNoSecret(t, "stdout", &p.Stdout)
			wantNoSecret(t, "stderr", &p.Stderr)
		})
	}
}

// The second entry turns out to speak WebSocket. It was not listed as such, so it must not get the token.
func TestHeaderIsOnlyForWebSocketEntries(t *testing.T) {
	t.Parallel()
	g, address := startGateway(t)
	list := "ws://127.0.0.1:" + strconv.Itoa(testpeer.FreePort(t)) + ",mqtt://" + address
	wantFailure(t, startPub(t, "--brokers", list, "--ws-header", "X-Token: s3cret"), "that port speaks WebSocket")
	wantNoSecret(t, "the request", &g.requests)
}

func TestHTTPProxy(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	inParallel(t, "TLS to mosquitto", func(t *testing.T) {
		b := listener{certificate: p.server, clientCA: p.ca}.onMosquitto(t)
		proxy := startHTTPProxy(t, &testpeer.HTTPProxy{Target: "127.0.0.1:" + b.port})
		wantDelivered(t, b, mqClient, b.at(p.trust(append(p.client.Flags(), "--proxy", "HTTP://"+proxy+"/")...)...))
	})
	inParallel(t, "TLS to the proxy", func(t *testing.T) {
		b := startServe(t)
		proxy := httptest.NewUnstartedServer(&testpeer.HTTPProxy{Target: "127.0.0.1:" + b.port})
		startTLSWith(t, proxy, p.server)
		defer proxy.Close()
		wantFailure(t, startPub(t, b.at("--proxy", proxy.URL)...), "through the proxy .* certificate")
		wantDelivered(t, b, mqClient, b.at("--proxy", proxy.URL), "SSL_CERT_FILE="+p.ca.File)
	})
	answer := func(status int, challenge string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Proxy-Authenticate", challenge)
			w.WriteHeader(status)
		}
	}
	for name, tc := range map[string]struct {
		proxy       http.Handler
		given, want string
	}{
		"wrong password": {
			&testpeer.HTTPProxy{Login: "ann:other"}, "ann:s3cret@", "refused the user name and password in --proxy .*407",
		},
		"missing password": {&testpeer.HTTPProxy{Login: "ann:s3cret"}, "", "wants a user name and password .*407"},
		"NTLM":             {answer(407, "NTLM"), "ann:s3cret@", "other than Basic"},
		"forbidden":        {answer(403, ""), "", "does not allow a tunnel to that host or port"},
		"no broker":        {answer(502, ""), "", "opened no tunnel .*502 Bad Gateway"},
	} {
		inParallel(t, name, func(t *testing.T) {
			proxy := startHTTPProxy(t, tc.proxy)
			wantFailure(t, startPub(t, "-h", "broker.test", "--proxy", "http://"+tc.given+proxy),
				"through the proxy "+proxy+": .*"+tc.want)
		})
	}
	inParallel(t, "not a proxy", func(t *testing.T) {
		wantFailure(t, startPub(t, "-h", "broker.test", "--proxy", "http://127.0.0.1:"+startMosquitto(t).port),
			"does not answer as an HTTP proxy")
	})
}

func TestBadHeader(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ flag, header, want string }{
		{"--ws", "Bearer s3cret", "give 'NAME: VALUE'"},
		{"--ws", "Bearer s3cret: x", "give 'NAME: VALUE'"},
		{"--ws", "s3cret:", "has no value"},
		{"--ws", "A: s3cret\r\nB: c", "line break"},
		{"--ws", "upgrade: s3cret", "belongs to the handshake"},
		{"--ws", "Proxy-Authorization: s3cret", "would go to the broker"},
		{"-d", "A: s3cret", "needs a WebSocket"},
		{"--ws --serve", "A: s3cret", "cannot be used with --serve"},
	} {
		flags := append(strings.Fields(tc.flag), "-h", "127.0.0.1", "-p", "0", "--ws-header", tc.header)
		wantFailure(t, startPub(t, flags...), tc.want)
	}
}
