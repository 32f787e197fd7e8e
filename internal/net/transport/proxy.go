package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/proxy"
)

// maxProxyAnswer bounds the status lines and headers that an HTTP proxy sends.
const maxProxyAnswer = 64 << 10

var errProxyForm = errors.New("--proxy must be SCHEME://[USER[:PASSWORD]@]HOST[:PORT], where SCHEME is http, https or socks5h")

// newProxy returns a dialer that goes through the proxy at a URL, and the proxy's address.
func newProxy(text string, direct *net.Dialer) (proxy.ContextDialer, string, error) {
	scheme, rest, _ := strings.Cut(text, "://")
	scheme = strings.ToLower(scheme)
	defaultPorts := map[string]int{"socks5h": 1080, "socks5": 1080, "http": httpPort, "https": httpsPort}
	at := Endpoint{Port: defaultPorts[scheme]}
	if at.Port == 0 {
		return nil, "", errProxyForm
	}
	login, u, err := parseAuthority(rest, false)
	if err == nil {
		err = at.setHost(u.Host)
	}
	if err != nil {
		return nil, "", fmt.Errorf("--proxy: %w", err)
	}
	if at.Host == "" {
		return nil, "", errProxyForm
	}
	if strings.HasPrefix(scheme, "http") {
		return &httpProxy{direct, at, scheme == "https", login}, at.Address(), nil
	}
	var auth *proxy.Auth
	if login.given() {
		auth = &proxy.Auth{User: login.Username, Password: string(login.Password)}
	}
	socks, err := proxy.SOCKS5("tcp", at.Address(), auth, direct)
	if err != nil {
		return nil, "", err
	}
	return socks.(proxy.ContextDialer), at.Address(), nil
}

// An httpProxy opens tunnels with CONNECT. The proxy is told the broker's address
// and its own credentials, and nothing else.
type httpProxy struct {
	direct *net.Dialer
	at     Endpoint
	secure bool
	login  Credentials
}

func (p *httpProxy) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	raw, err := p.direct.DialContext(ctx, "tcp", p.at.Address())
	if err != nil {
		return nil, err
	}
	conn := raw
	if p.secure { // the TLS flags are the broker's, so the proxy gets no client certificate
		conn = tls.Client(raw, &tls.Config{ServerName: p.at.Host})
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = raw.Close() })
	err = p.openTunnel(conn, address)
	inTime := stopWatching()
	if !inTime {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return conn, nil
}

func (p *httpProxy) openTunnel(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if p.login.given() {
		pair := p.login.Username + ":" + string(p.login.Password)
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(pair)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// A broker sends nothing before the client does, so this buffer cannot swallow any of its bytes.
	answer := bufio.NewReader(io.LimitReader(conn, maxProxyAnswer))
	for {
		response, err := http.ReadResponse(answer, request)
		if err != nil { // err is not shown, since it may echo the request and its credentials
			return errors.New("it does not answer as an HTTP proxy; check the port and the scheme of --proxy")
		}
		if response.StatusCode >= http.StatusOK {
			return p.checkResponse(response)
		}
	}
}

// checkResponse returns nil if the tunnel is open, and otherwise says why it is not.
func (p *httpProxy) checkResponse(response *http.Response) error {
	code := response.StatusCode
	status := strings.TrimSpace(fmt.Sprintf("HTTP status %d %s", code, http.StatusText(code)))
	schemes := strings.ToLower(strings.Join(response.Header.Values("Proxy-Authenticate"), ","))
	switch {
	case code < http.StatusMultipleChoices:
		return nil
	case code == http.StatusForbidden:
		return fmt.Errorf("it does not allow a tunnel to that host or port (%s); many proxies allow only port 443", status)
	case code != http.StatusProxyAuthRequired:
		return fmt.Errorf("it opened no tunnel to the broker (%s)", status)
	case schemes != "" && !strings.Contains(schemes, "basic"):
		return fmt.Errorf("it wants a kind of authentication other than Basic, which is all that mq has (%s)", status)
	case p.login.given():
		return fmt.Errorf("it refused the user name and password in --proxy (%s)", status)
	}
	return fmt.Errorf("it wants a user name and password (%s); give them in --proxy, as USER:PASSWORD@ before the host", status)
}
