package cmd_test

import (
	"crypto/tls"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

// A pki is an authority with what it signed, and another that nobody trusts.
type pki struct{ ca, server, client, otherCA *testpeer.Certificate }

func newPKI(t *testing.T) pki {
	ca := testpeer.NewAuthority(t, "Test CA")
	return pki{ca, ca.Issue(t, "broker", "127.0.0.1"), ca.Issue(t, "ann"), testpeer.NewAuthority(t, "Other CA")}
}

func (p pki) trust(more ...string) []string { return append([]string{"--cafile", p.ca.File}, more...) }

func certificateConfig(c *testpeer.Certificate) []string {
	return []string{"certfile " + c.File, "keyfile " + c.KeyFile}
}

// A listener says how a broker listens. It has TLS if it has a certificate.
type listener struct {
	certificate *testpeer.Certificate
	clientCA    *testpeer.Certificate // insist on a certificate from this one
	webSocket   bool
}

func (p listener) onMosquitto(t *testing.T) *broker {
	var config []string
	if p.certificate != nil {
		config = certificateConfig(p.certificate)
	}
	if p.clientCA != nil {
		config = append(config, "cafile "+p.clientCA.File, "require_certificate true")
	}
	if p.webSocket {
		return mosquittoOnWebSocket(t, config...)
	}
	return startMosquitto(t, config...)
}

func (p listener) onServe(t *testing.T) *broker {
	scheme := "mqtt"
	var flags []string
	if p.webSocket {
		scheme = "ws"
	}
	if p.certificate != nil {
		scheme += "s"
		flags = p.certificate.Flags()
	}
	if p.clientCA != nil {
		flags = append(flags, "--cafile", p.clientCA.File, "--require-cert")
	}
	return serveOn(t, scheme+"://127.0.0.1:0", flags...)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	plain, mutual := listener{certificate: p.server}, listener{certificate: p.server, clientCA: p.ca}
	systemRoots := []string{"SSL_CERT_FILE=" + p.ca.File}
	for name, tc := range map[string]struct {
		listener   listener
		flags, env []string
		onlyMQ     bool // mosquitto's clients differ
	}{
		"cafile":                  {listener: plain, flags: p.trust()},
		"capath":                  {listener: plain, flags: []string{"--capath", filepath.Dir(p.ca.File)}, onlyMQ: true},
		"system roots":            {listener: plain, flags: []string{"--tls-use-os-certs"}, env: systemRoots},
		"system roots and cafile": {plain, []string{"--tls-use-os-certs", "--cafile", p.otherCA.File}, systemRoots, true},
		"client certificate":      {listener: mutual, flags: p.trust(p.client.Flags()...)},
		"cert without cafile":     {mutual, p.client.Flags(), systemRoots, true},
		"ALPN":                    {listener: plain, flags: p.trust("--tls-alpn", "mqtt")},
		"foreign ALPN":            {listener: plain, flags: p.trust("--tls-alpn", "x-amzn-mqtt-ca")},
		"version and ciphers": {
			listener: plain, flags: p.trust("--tls-version", "tlsv1.3", "--ciphers", "ECDHE-ECDSA-AES128-GCM-SHA256"),
		},
		"insecure": {
			listener: listener{certificate: p.ca.Issue(t, "other", "other.test")}, flags: p.trust("--insecure"),
		},
		"insecure with a version": {
			listener: plain, flags: []string{"--cafile", p.otherCA.File, "--insecure", "--tls-version", "tlsv1.2"}, onlyMQ: true,
		},
		"only a common name": {listener: listener{certificate: p.ca.Issue(t, "127.0.0.1")}, flags: p.trust(), onlyMQ: true},
	} {
		inParallel(t, name+"/mq on mosquitto", func(t *testing.T) {
			b := tc.listener.onMosquitto(t)
			wantDelivered(t, b, mqClient, b.at(tc.flags...), tc.env...)
		})
		if !tc.onlyMQ {
			inParallel(t, name+"/mosquitto on mq", func(t *testing.T) {
				b := tc.listener.onServe(t)
				wantDelivered(t, b, mosquittoClient, b.at(tc.flags...), tc.env...)
			})
		}
	}
}

func TestFailureNamesItsCause(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	secure, mutual := listener{certificate: p.server}, listener{certificate: p.server, clientCA: p.ca}
	untrusted := p.otherCA.Issue(t, "eve").Flags()
	for name, tc := range map[string]struct {
		listener listener
		flags    []string
		want     string
	}{
		"wrong host name": {
			listener{certificate: p.ca.Issue(t, "other", "other.test")}, p.trust(), `for the host name "other.test", not "127.0.0.1"`,
		},
		"unknown CA":              {secure, []string{"--cafile", p.otherCA.File}, `unknown authority, "CN=Test CA"`},
		"unknown CA, insecure":    {secure, []string{"--insecure"}, "unknown authority"},
		"TCP to TLS":              {secure, nil, "speaks TLS, and this was plain TCP"},
		"TCP to mutual TLS":       {mutual, nil, "speaks TLS, and this was plain TCP"},
		"TLS to TCP":              {listener{}, p.trust(), "does not answer with TLS"},
		"TCP to WebSocket":        {listener{webSocket: true}, nil, "speaks WebSocket; add --ws"},
		"TLS to secure WebSocket": {listener{certificate: p.server, webSocket: true}, p.trust(), "speaks WebSocket; add --ws"},
		"WebSocket to TCP":        {listener{}, []string{"--ws"}, "does not answer a WebSocket request; .* leave out --ws"},
		"WebSocket to secure one": {listener{certificate: p.server, webSocket: true}, []string{"--ws"}, "speaks TLS"},
		"no certificate":          {mutual, p.trust(), "asked for a client certificate; give --cert"},
		"refused certificate":     {mutual, p.trust(untrusted...), "may not accept the client certificate"},
	} {
		for broker, listen := range map[string]func(*testing.T) *broker{
			"mosquitto": tc.listener.onMosquitto, "mq serve": tc.listener.onServe,
		} {
			inParallel(t, name+"/"+broker, func(t *testing.T) {
				env := []string{"MQ_URL=mqtt://ann:s3cret@127.0.0.1:" + listen(t).port}
				wantFailure(t, startWithEnv(t, env, append([]string{"mq", "pub", "t", "m"}, tc.flags...)...), tc.want)
			})
		}
	}
}

func TestCertificateOverWebSocket(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	required := listener{p.server, p.ca, true}.onServe(t)
	wantExit(t, startPub(t, required.at(p.trust(append(p.client.Flags(), "--ws")...)...)...), 0)
	wantFailure(t, startPub(t, required.at(p.trust("--ws")...)...), "asked for a client certificate")
	await(t, required.log, "didn't provide a certificate", 1)

	optional := serveOn(t, "wss://127.0.0.1:0", p.trust(p.server.Flags()...)...)
	wantExit(t, startPub(t, optional.at(p.trust("--ws")...)...), 0)
	wantFailure(t, startPub(t, optional.at(p.trust()...)...), "speaks WebSocket")
}

func TestCommonName(t *testing.T) {
	t.Parallel()
	open := testpeer.NewAuthority(t, "Test CA")
	limited := testpeer.NewAuthority(t, "Limited CA", "other.test")
	for name, tc := range map[string]struct {
		ca           *testpeer.Certificate
		commonName   string
		alternatives []string
		failure      string
	}{
		"alone":                  {open, "broker.test", nil, ""},
		"wildcard":               {open, "*.test", nil, ""},
		"beside an address":      {open, "broker.test", []string{"127.0.0.1"}, ""},
		"beside a DNS name":      {open, "broker.test", []string{"other.test"}, `for the host name "other.test"`},
		"for another host":       {open, "other.test", nil, `for the host name "other.test"`},
		"beyond the CA's limits": {limited, "broker.test", nil, "has no host name"},
	} {
		inParallel(t, name, func(t *testing.T) {
			b := listener{certificate: tc.ca.Issue(t, tc.commonName, tc.alternatives...)}.onServe(t)
			proxy := testpeer.StartProxy(t, "127.0.0.1:"+b.port, "")
			pub := startPub(t, "-h", "broker.test", "--cafile", tc.ca.File, "--proxy", "socks5h://"+proxy.Address)
			if tc.failure == "" {
				wantExit(t, pub, 0)
			} else {
				wantFailure(t, pub, tc.failure)
			}
		})
	}
}

func TestClientHelloFollowsTheFlags(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--tls-version tlsv1.2": "versions [304 303] ALPN []",
		"--tls-version tlsv1.3": "versions [304] ALPN []",
		"--tls-alpn mqtt":       "ALPN [mqtt]",
		"--ciphers ECDHE-RSA-AES256-GCM-SHA384:ECDHE-ECDSA-CHACHA20-POLY1305": "suites [c030 cca9]",
	} {
		inParallel(t, flags, func(t *testing.T) {
			l := listenOrSkip(t, "127.0.0.1")
			var seen testpeer.Log
			go func() {
				conn, err := l.Accept()
				if err != nil {
					return
				}
				defer conn.Close()
				_ = tls.Server(conn, &tls.Config{GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
					suites := slices.Sorted(slices.Values(h.CipherSuites))
					suites = slices.DeleteFunc(suites, func(id uint16) bool { return id>>8 == 0x13 }) // TLS 1.3's
					fmt.Fprintf(&seen, "versions %x ALPN %s suites %x\n", h.SupportedVersions, h.SupportedProtos, suites)
					return nil, nil
				}}).Handshake()
			}()
			start(t, append([]string{"mq", "pub", "-n", "-L", "mqtt://" + l.Addr().String() + "/t"}, strings.Fields(flags)...)...)
			if got := await(t, &seen, ".*\n", 1)[0]; !strings.Contains(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestServeAgreesToALPN(t *testing.T) {
	t.Parallel()
	b := listener{certificate: newPKI(t).server}.onServe(t)
	conn, err := tls.Dial("tcp", "127.0.0.1:"+b.port, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"other", "mqtt"}})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if got := conn.ConnectionState().NegotiatedProtocol; got != "mqtt" {
		t.Errorf("it agreed to %q", got)
	}
}

func TestKeyLogGrows(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	file := filepath.Join(t.TempDir(), "keys")
	b := listener{certificate: p.server}.onServe(t)
	for range 2 {
		wantExit(t, startPub(t, b.at(p.trust("--tls-keylog", file)...)...), 0)
	}
	if got := mustRead(t, file); strings.Count(got, "CLIENT_TRAFFIC_SECRET_0 ") != 2 {
		t.Errorf("want the secrets of two connections, got:\n%s", got)
	}
}

func TestPEMFromWindows(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	for _, file := range []string{p.ca.File, p.otherCA.File, p.server.File, p.server.KeyFile, p.client.File, p.client.KeyFile} {
		mustWrite(t, file, "\ufeff"+strings.ReplaceAll(mustRead(t, file), "\n", "\r\n"))
	}
	bundle := filepath.Join(t.TempDir(), "bundle.pem")
	mustWrite(t, bundle, mustRead(t, p.otherCA.File)+mustRead(t, p.ca.File))
	b := listener{certificate: p.server, clientCA: p.ca}.onServe(t)
	wantExit(t, startPub(t, b.at(append(p.client.Flags(), "--cafile", bundle)...)...), 0)
}

func TestBadTLSFlagsFailAtOnce(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	files := strings.NewReplacer("CERT", p.server.File, "KEY", p.server.KeyFile, "OTHER", p.client.KeyFile)
	const pub, serve = "pub t m --unix nowhere ", "serve --listen mqtts://127.0.0.1:0 "
	for args, want := range map[string]string{
		pub + "--psk 00 --psk-identity ann":            "--psk: .* TLS-PSK",
		pub + "--tls-engine pkcs11":                    "OpenSSL engines",
		pub + "--keyform engine":                       "OpenSSL engines",
		pub + "--tls-version tlsv1.1":                  "tlsv1.2 or tlsv1.3",
		pub + "--ciphers HIGH":                         `"HIGH" is not a TLS 1.2 suite`,
		pub + "--ciphers :":                            "names no suite",
		pub + "--cafile nothing":                       "--cafile: open nothing",
		pub + "--cafile KEY":                           "holds no certificate",
		pub + "--cert CERT":                            "--cert and --key go together",
		pub + "--cert CERT --key OTHER":                "does not match",
		pub + "--no-tls --insecure":                    "cannot be used together",
		serve:                                          "needs --cert and --key",
		serve + "--cert CERT --key KEY --require-cert": "needs --cafile",
		"serve -p 0 --cert CERT --key KEY":             "need a listener with TLS",
	} {
		inParallel(t, args, func(t *testing.T) {
			argv := []string{"mq"}
			for word := range strings.FieldsSeq(args) {
				argv = append(argv, files.Replace(word))
			}
			wantFailure(t, start(t, argv...), want)
		})
	}
}
