package testpeer

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"testing"
)

// A Proxy is a SOCKS5 proxy that leads to one address, whichever is asked for. So
// a test can use any host name and any port.
type Proxy struct {
	Address string
	// Log has a line for each request: "CLIENT-IP wants HOST:PORT".
	Log Log

	target, login string
}

// StartProxy starts a proxy to target. Unless login is empty, it insists on that USER:PASSWORD.
func StartProxy(t testing.TB, target, login string) *Proxy {
	t.Helper()
	l := Listen(t)
	p := &Proxy{Address: l.Addr().String(), target: target, login: login}
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go p.serve(socksConn{conn})
		}
	}()
	return p
}

// The numbers of RFC 1928 and RFC 1929.
const (
	socksVersion, loginVersion                 = 5, 1
	methodNone, methodPassword, methodRejected = 0, 2, 0xff
	addressIPv4, addressName, addressIPv6      = 1, 3, 4
	replyOK, replyFailed, replyRefused         = 0, 1, 5
)

// A socksConn ignores errors: after one it reads zeros, and the exchange soon ends.
type socksConn struct{ net.Conn }

func (c socksConn) read(n int) []byte {
	b := make([]byte, n)
	_, _ = io.ReadFull(c, b)
	return b
}

// readCounted reads a byte of length, and then that many bytes.
func (c socksConn) readCounted() []byte { return c.read(int(c.read(1)[0])) }

func (c socksConn) send(b ...byte) { _, _ = c.Write(b) }

func (c socksConn) reply(code byte) { c.send(socksVersion, code, 0, addressIPv4, 0, 0, 0, 0, 0, 0) }

func (p *Proxy) serve(c socksConn) {
	defer c.Close()
	accepted := p.authenticate(c)
	if !accepted {
		return
	}
	var host string
	header := c.read(4)
	switch header[3] {
	case addressIPv4:
		host = net.IP(c.read(net.IPv4len)).String()
	case addressIPv6:
		host = net.IP(c.read(net.IPv6len)).String()
	case addressName:
		host = string(c.readCounted())
	default:
		return
	}
	port := strconv.Itoa(int(binary.BigEndian.Uint16(c.read(2))))
	fmt.Fprintf(&p.Log, "%v wants %s\n", c.RemoteAddr().(*net.TCPAddr).IP, net.JoinHostPort(host, port))
	target, err := net.Dial("tcp", p.target)
	if err != nil {
		c.reply(replyRefused)
		return
	}
	defer target.Close()
	c.reply(replyOK)
	copyBothWays(c, target)
}

func (p *Proxy) authenticate(c socksConn) bool {
	c.read(1)
	methods := c.readCounted()
	switch {
	case p.login == "":
		c.send(socksVersion, methodNone)
		return true
	case !slices.Contains(methods, methodPassword):
		c.send(socksVersion, methodRejected)
		return false
	}
	c.send(socksVersion, methodPassword)
	c.read(1)
	user := c.readCounted()
	password := c.readCounted()
	if fmt.Sprintf("%s:%s", user, password) != p.login {
		c.send(loginVersion, replyFailed)
		return false
	}
	c.send(loginVersion, replyOK)
	return true
}
