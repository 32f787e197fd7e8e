package testpeer

import (
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
)

// An HTTPProxy is a handler for CONNECT that leads to one address, whichever is asked for.
type HTTPProxy struct {
	Target string
	// Login is the USER:PASSWORD that the proxy insists on, unless it is empty.
	Login string
	// Log has a line for each request, "wants HOST:PORT", and then its headers.
	Log Log
}

func (p *HTTPProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(&p.Log, "wants %s\n%v\n", r.RequestURI, r.Header)
	if p.Login != "" && r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(p.Login)) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="test"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	target, err := net.Dial("tcp", p.Target)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer target.Close()
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 200 Connection established\r\n\r\n")
	copyBothWays(conn, target)
}

// copyBothWays copies both ways until the target closes its side.
func copyBothWays(client, target net.Conn) {
	go func() {
		_, _ = io.Copy(target, client)
		_ = target.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, target)
}
