package transport

import (
	"context"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"time"
)

// probeTimeout bounds each connection that Diagnose makes.
const probeTimeout = 2 * time.Second

// Diagnose looks for the cause when the endpoint gave no CONNACK. It may make two
// more connections, which carry no MQTT, and returns what to do, or "".
// If the broker is listed among several, the advice is to change its URL, since a flag applies to all.
func (d *Dialer) Diagnose(ctx context.Context, oneOfSeveral bool) string {
	addWebSocket, dropWebSocket, addTLS := "add --ws", "leave out --ws", "add --cafile FILE, or --tls-use-os-certs"
	if oneOfSeveral {
		addWebSocket, dropWebSocket, addTLS = "use ws:// or wss://", "use mqtt:// or mqtts://", "use mqtts:// or wss://"
	}
	switch {
	case d.seen.silentProxy.Load():
		return "the proxy " + d.proxy + " did not open a tunnel in that time; check --proxy, and that the proxy can reach the broker"
	case d.seen.noCommonTLS.Load():
		return d.whyNoCommonTLS(ctx)
	case !d.seen.unexplained.Load():
		return ""
	}
	if !d.endpoint.WebSocket {
		opened := d.probeWebSocket(ctx)
		if opened {
			return "that port speaks WebSocket; " + addWebSocket
		}
	}
	if d.tls == nil {
		chosen := d.probeTLS(ctx, nil)
		if chosen != 0 {
			return "that port speaks TLS, and this was plain TCP; " + addTLS
		}
	}
	switch {
	case d.endpoint.WebSocket && d.seen.noWebSocket.Load() && !d.seen.askedForCertificate.Load():
		return "check the port and the path, or " + dropWebSocket
	// These come last, since a broker may ask for a certificate and not need one.
	case !d.seen.askedForCertificate.Load():
		return ""
	case len(d.tls.Certificates) == 0:
		return "the broker asked for a client certificate; give --cert and --key"
	}
	return "the broker may not accept the client certificate; " + likelyFault(d.tls.Certificates[0].Leaf)
}

// likelyFault names what a broker is most likely to hold against a client's certificate.
func likelyFault(c *x509.Certificate) string {
	key, isRSA := c.PublicKey.(*rsa.PublicKey)
	switch {
	case time.Now().After(c.NotAfter):
		return "it expired on " + c.NotAfter.Format(time.DateOnly)
	case len(c.ExtKeyUsage) > 0 && !slices.Contains(c.ExtKeyUsage, x509.ExtKeyUsageClientAuth):
		return "its extended key usage lacks clientAuth"
	case slices.Contains([]x509.SignatureAlgorithm{x509.MD5WithRSA, x509.SHA1WithRSA, x509.ECDSAWithSHA1}, c.SignatureAlgorithm):
		return fmt.Sprintf("it is signed with %v, which many brokers refuse", c.SignatureAlgorithm)
	case isRSA && key.N.BitLen() < 2048:
		return fmt.Sprintf("its RSA key has %d bits, and many brokers want 2048", key.N.BitLen())
	}
	return "check who signed --cert, and its dates"
}

// whyNoCommonTLS offers every suite, the weak ones too, to see whether the broker takes one.
func (d *Dialer) whyNoCommonTLS(ctx context.Context) string {
	chosen := d.probeTLS(ctx, suiteIDs(allSuites()))
	if taken := suitesOf([]uint16{chosen}); len(taken) > 0 {
		return fmt.Sprintf("the broker has none of the cipher suites that were offered, but takes --ciphers %v", taken[0])
	}
	return "the broker may need what Go's TLS lacks: DHE or PSK suites, " +
		"or certificates that use RSA-PSS keys, Ed448, SHA-224, or a curve other than P-256, P-384 and P-521"
}

// probeWebSocket reports whether a WebSocket can be opened at the endpoint.
func (d *Dialer) probeWebSocket(ctx context.Context) bool {
	probe := *d
	probe.endpoint.WebSocket = true
	return probe.tryDial(ctx)
}

// probeTLS offers some suites, and returns the one that the broker chose, or 0. The broker has
// chosen once it shows its certificate, so it does not matter if it then asks for ours.
func (d *Dialer) probeTLS(ctx context.Context, suites []uint16) (chosen uint16) {
	probe := *d
	probe.endpoint.WebSocket = false
	probe.tls = &tls.Config{
		ServerName: d.endpoint.Host, CipherSuites: suites, InsecureSkipVerify: true,
		VerifyConnection: func(s tls.ConnectionState) error {
			chosen = s.CipherSuite
			return nil
		},
	}
	probe.tryDial(ctx)
	return chosen
}

// tryDial opens a connection, closes it again, and reports whether that worked.
func (d *Dialer) tryDial(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	conn, err := d.Dial(ctx)
	if err == nil {
		_ = conn.Close()
	}
	return err == nil
}
