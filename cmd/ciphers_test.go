//go:build unix

package cmd_test

import (
	"crypto/tls"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

func TestWeakCipher(t *testing.T) {
	t.Parallel()
	file := makeFiles(t, "openssl genpkey -algorithm RSA -out leaf.key; root ca $ca; leaf ca")
	rsa := &testpeer.Certificate{File: file("leaf.crt"), KeyFile: file("leaf.key")}
	trust := []string{"--cafile", file("ca.crt")}
	startSClient := func(t *testing.T, b *broker, suite string) *testpeer.Process {
		return start(t, "openssl", "s_client", "-connect", "127.0.0.1:"+b.port, "-tls1_2", "-cipher", suite)
	}

	inParallel(t, "the log says what would let it in", func(t *testing.T) {
		b := listener{certificate: rsa}.onServe(t)
		wantFailure(t, startSClient(t, b, "AES128-SHA"), "alert handshake failure")
		await(t, b.log, "the client has AES128-SHA; to let it in, add one of them to --ciphers", 1)
	})
	inParallel(t, "serve", func(t *testing.T) {
		serve := start(t, slices.Concat(serveTLS, rsa.Flags(), []string{"--ciphers", "AES128-SHA"})...)
		b := awaitTLSPort(t, &serve.Stderr)
		await(t, b.log, "warning: --ciphers allows weak encryption, AES128-SHA;", 1)
		wantExit(t, startSClient(t, b, "AES128-SHA"), 0)
		serve.Signal(syscall.SIGHUP)
		await(t, b.log, "reloaded", 1)
		wantExit(t, startSClient(t, b, "AES128-SHA"), 0)
		wantExit(t, startSClient(t, b, "ECDHE-RSA-AES128-GCM-SHA256"), 1)
		wantExit(t, startPub(t, b.at(trust...)...), 0) // on TLS 1.3
	})
	inParallel(t, "DEFAULT and more", func(t *testing.T) {
		weak := []string{"AES256-SHA", "AES128-SHA256", "AES128-GCM-SHA256", "AES256-GCM-SHA384", "ECDHE-RSA-AES128-SHA256"}
		b := serveOn(t, "mqtts://127.0.0.1:0",
			append(rsa.Flags(), "--ciphers", "DEFAULT:DES-CBC3-SHA:rc4-sha:"+strings.Join(weak, ":"))...)
		for _, suite := range append(weak, "ECDHE-RSA-CHACHA20-POLY1305") {
			wantExit(t, startSClient(t, b, suite), 0)
		}
		wantExit(t, startSClient(t, b, "AES128-SHA"), 1)
	})
	inParallel(t, "client", func(t *testing.T) {
		pair, err := tls.LoadX509KeyPair(rsa.File, rsa.KeyFile)
		if err != nil {
			t.Fatal(err)
		}
		old := newGateway(t)
		old.TLS = &tls.Config{
			Certificates: []tls.Certificate{pair}, MaxVersion: tls.VersionTLS12,
			CipherSuites: []uint16{tls.TLS_RSA_WITH_AES_128_CBC_SHA},
		}
		old.StartTLS()
		flags := append([]string{"--brokers", "wss://" + old.Listener.Addr().String()}, trust...)
		wantFailure(t, startPub(t, flags...), "but takes --ciphers AES128-SHA\n")
		pub := startPub(t, append(flags, "--ciphers", "AES128-SHA")...)
		wantExit(t, pub, 0)
		await(t, &pub.Stderr, "warning: --ciphers allows weak", 1)
	})
}

func TestCiphersAgainstKeyType(t *testing.T) {
	t.Parallel()
	flags := append(newPKI(t).server.Flags(), "--ciphers")
	const mismatch = "--ciphers AES128-SHA needs a certificate with an RSA key, and that of --cert is ECDSA"
	wantFailure(t, start(t, slices.Concat(serveTLS, flags, []string{"AES128-SHA"})...),
		"no client of TLS 1.2 could connect: "+mismatch)
	await(t, serveOn(t, "mqtts://127.0.0.1:0", append(flags, "DEFAULT:AES128-SHA")...).log, "warning: "+mismatch, 1)
	if b := serveOn(t, "mqtts://127.0.0.1:0", append(flags, "DEFAULT")...); strings.Contains(b.log.String(), "warning") {
		t.Errorf("it warns:\n%s", b.log)
	}
	wantFailure(t, start(t, slices.Concat(serveTLS, flags, []string{"HIGH"})...), `"HIGH" is not a TLS 1.2 suite`)
	wantFailure(t, start(t, slices.Concat(serveTLS, flags, []string{""})...), "the list is empty")
	wantFailure(t, start(t, "mq", "serve", "-p", "0", "--ciphers", "DEFAULT"), "need a listener with TLS")
}

func TestBrokerWithOldTLS(t *testing.T) {
	t.Parallel()
	old := httptest.NewUnstartedServer(http.NotFoundHandler())
	old.Config.ErrorLog, old.TLS = noLog, &tls.Config{MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}
	old.StartTLS()
	defer old.Close()
	wantFailure(t, startPub(t, "--brokers", "mqtts://"+old.Listener.Addr().String()), "it does not have TLS 1.2 or a later version")
}
