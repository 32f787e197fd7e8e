package transport

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"

	"golang.org/x/net/proxy"

	"example.com/mq/internal/net/tlsfile"
	"example.com/mq/internal/net/wsconn"
)

// DialOptions says how to get to an endpoint.
type DialOptions struct {
	TLS    TLSOptions
	Proxy  string      // its URL: http://, https:// or socks5h://
	Header http.Header // for the request that opens a WebSocket
	Bind   string      // the local address
	SRV    bool        // take the host and port from the DNS
}

// A Dialer connects to one endpoint.
type Dialer struct {
	endpoint Endpoint
	srv      bool
	tls      *tls.Config
	network  proxy.ContextDialer
	proxy    string // its address
	header   http.Header
	seen     *observations
}

// observations are what Diagnose needs to know of earlier attempts.
type observations struct {
	unexplained         atomic.Bool // the port was reached, and no error has named a cause
	askedForCertificate atomic.Bool
	noWebSocket         atomic.Bool
	silentProxy         atomic.Bool
	noCommonTLS         atomic.Bool // the broker found nothing that it could use in the client's hello
}

// NewDialer reads the files that the options name, so that a mistake in them shows at once.
func NewDialer(e Endpoint, options DialOptions) (*Dialer, error) {
	if e.Socket != "" && (options.Proxy != "" || options.Bind != "" || options.SRV) {
		return nil, errors.New("--proxy, -A and -S do not apply to a Unix socket")
	}
	direct := &net.Dialer{}
	d := &Dialer{endpoint: e, srv: options.SRV, network: direct, seen: &observations{}}
	var err error
	if options.Bind != "" {
		direct.LocalAddr, err = net.ResolveTCPAddr("tcp", net.JoinHostPort(options.Bind, "0"))
		if err != nil {
			return nil, fmt.Errorf("-A: %w", err)
		}
	}
	if options.Proxy != "" {
		d.network, d.proxy, err = newProxy(options.Proxy, direct)
		if err != nil {
			return nil, err
		}
	}
	// The header may hold secrets, so the probe that tries WebSocket on a plain endpoint does not get it.
	if e.WebSocket {
		d.header = options.Header
	}
	if e.TLS {
		d.tls, err = options.TLS.client(e)
		if err != nil {
			return nil, err
		}
		d.tls.GetClientCertificate = d.certificate
	}
	return d, nil
}

// certificate offers the client's certificate, whoever signed it. Left to choose, Go would hold back
// one that it expects to be refused, and the broker would report the wrong cause.
func (d *Dialer) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	d.seen.askedForCertificate.Store(true)
	if len(d.tls.Certificates) == 0 {
		return &tls.Certificate{}, nil
	}
	return &d.tls.Certificates[0], nil
}

// Dial returns a connection that is ready for MQTT.
func (d *Dialer) Dial(ctx context.Context) (net.Conn, error) {
	raw, err := d.dialRaw(ctx)
	if err != nil {
		return nil, err
	}
	d.seen.unexplained.Store(true)
	conn := raw
	if d.tls != nil {
		secure := tls.Client(raw, d.tls)
		conn = secure
		err = d.handshake(ctx, secure)
	}
	if e := d.endpoint; err == nil && e.WebSocket {
		request := wsconn.Request{Host: e.hostHeader(), Path: cmp.Or(e.Path, "/mqtt"), Query: e.Query, Header: d.header}
		conn, err = wsconn.Open(ctx, conn, request)
		d.seen.noWebSocket.Store(err != nil)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

func (d *Dialer) dialRaw(ctx context.Context) (net.Conn, error) {
	switch e := d.endpoint; {
	case e.Socket != "":
		return d.network.DialContext(ctx, "unix", e.Socket)
	case d.srv:
		return d.dialService(ctx)
	default:
		return d.dialTCP(ctx, e.Address())
	}
}

func (d *Dialer) dialTCP(ctx context.Context, address string) (net.Conn, error) {
	conn, err := d.network.DialContext(ctx, "tcp", address)
	if d.proxy == "" {
		return conn, err
	}
	d.seen.silentProxy.Store(err != nil && (ctx.Err() != nil || errors.Is(err, os.ErrDeadlineExceeded)))
	if err == nil {
		return conn, nil
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	// The cause is not wrapped, so that no caller takes it for the broker's own refusal.
	return nil, fmt.Errorf("through the proxy %s: %s", d.proxy, err.Error())
}

func (d *Dialer) dialService(ctx context.Context) (conn net.Conn, err error) {
	service := "mqtt"
	if d.tls != nil {
		service = "secure-mqtt"
	}
	_, records, err := net.DefaultResolver.LookupSRV(ctx, service, "tcp", d.endpoint.Host)
	for _, r := range records {
		conn, err = d.dialTCP(ctx, net.JoinHostPort(r.Target, strconv.Itoa(int(r.Port))))
		if err == nil {
			break
		}
	}
	return conn, err
}

func (d *Dialer) handshake(ctx context.Context, conn *tls.Conn) error {
	err := conn.HandshakeContext(ctx)
	if err == nil || ctx.Err() != nil || d.seen.askedForCertificate.Load() {
		return err
	}
	d.seen.unexplained.Store(false)
	_, garbled := errors.AsType[tls.RecordHeaderError](err)
	if garbled || errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) {
		return errors.New("it does not answer with TLS; check the port, or leave out the TLS flags for a plain one")
	}
	switch alertIn(err) {
	case "tls: handshake failure", "tls: insufficient security level":
		d.seen.noCommonTLS.Store(true)
	case "tls: protocol version not supported":
		return fmt.Errorf("it does not have %s or a later version", tls.VersionName(d.tls.MinVersion))
	}
	return tlsfile.Explain(err)
}

// alertIn returns the words for the alert that the peer sent, or "". Go gives it no exported type.
func alertIn(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return op.Err.Error()
	}
	return ""
}
