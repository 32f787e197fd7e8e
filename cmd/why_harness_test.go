//go:build unix

package cmd_test

import (
	"bytes"
	"io"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// This file has the helpers of the tests of sub --why.

func startWhy(t *testing.T, port string, args ...string) *testpeer.Process {
	t.Helper()
	return start(t, append([]string{"mq", "sub", "--why", "-p", port}, args...)...)
}

// whyAfter runs sub --why until just after a shell command, and returns its stderr.
func whyAfter(t *testing.T, port, command string, args ...string) string {
	t.Helper()
	p := startWhy(t, port, append(args, "--on-ready", command, "--idle", "10ms")...)
	wantExit(t, p, 0)
	return p.Stderr.String()
}

// wantSaid checks for each text, or for its absence if it starts with !.
func wantSaid(t *testing.T, stderr string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if unwanted, negated := strings.CutPrefix(text, "!"); strings.Contains(stderr, unwanted) == negated {
			t.Errorf("want %q in:\n%s", text, stderr)
		}
	}
}

func interrupt(t *testing.T, p *testpeer.Process) (stderr string) {
	t.Helper()
	p.Signal(syscall.SIGINT)
	wantExit(t, p, 0)
	return p.Stderr.String()
}

// startFilteringProxy starts a proxy to a broker. It calls allow with each write of a
// client and the number of its connection, from 1, and hangs up if that returns false.
func startFilteringProxy(t *testing.T, b *broker, allow func(n int, sent []byte) bool) (port string) {
	t.Helper()
	l := testpeer.Listen(t)
	forward := func(n int, near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", "127.0.0.1:"+b.port)
		if err != nil {
			return
		}
		defer far.Close()
		go func() {
			_, _ = io.Copy(near, far)
			near.Close()
		}()
		buffer := make([]byte, 4096)
		for {
			size, err := near.Read(buffer)
			if err != nil {
				return
			}
			allowed := allow(n, buffer[:size])
			if !allowed {
				return
			}
			_, _ = far.Write(buffer[:size])
		}
	}
	go func() {
		for n := 1; ; n++ {
			near, err := l.Accept()
			if err != nil {
				return
			}
			go forward(n, near)
		}
	}()
	return testpeer.Port(l)
}

func subscribesTo(sent []byte, filter string) bool {
	return wire.TypeOf(sent[0]) == wire.TypeSubscribe && bytes.Contains(sent, append([]byte{0, byte(len(filter))}, filter...))
}

// startRefusingMosquitto grants only what is under home/. An ACL file would grant everything.
func startRefusingMosquitto(t *testing.T) *broker {
	t.Helper()
	plugins, _ := filepath.Glob("/usr/lib/*/mosquitto_dynamic_security.so")
	if plugins == nil {
		t.Skip("needs the dynamic security plugin of Debian's mosquitto")
	}
	return startMosquitto(t, "plugin "+plugins[0], "plugin_opt_config_file "+fileWith(t, `{
		"defaultACLAccess": {"publishClientSend": true, "publishClientReceive": true, "subscribe": false, "unsubscribe": true},
		"clients": [], "anonymousGroup": "all", "groups": [{"groupname": "all", "roles": [{"rolename": "home"}]}],
		"roles": [{"rolename": "home", "acls": [{"acltype": "subscribePattern", "topic": "home/#", "allow": true}]}]}`))
}
