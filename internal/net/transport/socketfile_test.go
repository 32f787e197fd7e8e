//go:build unix

package transport_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"example.com/mq/internal/net/transport"
)

func listenPrivately(path string) (*transport.Listener, error) {
	return transport.Listen(transport.Endpoint{Socket: path}, nil, transport.ListenOptions{Mode: 0o600})
}

// bindOnly makes a socket that refuses connections, as one does that has yet to listen.
func bindOnly(t *testing.T, path string) *os.File {
	t.Helper()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrUnix{Name: path})
	}
	if err != nil {
		t.Fatal(err)
	}
	return os.NewFile(uintptr(fd), path)
}

func TestBusySocketIsLive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	wantInUse := func(state string) {
		t.Helper()
		if _, err := listenPrivately(path); err == nil || !strings.Contains(err.Error(), "in use") {
			t.Fatalf("a socket that %s: %v", state, err)
		}
	}
	socket := bindOnly(t, path)
	defer socket.Close()
	wantInUse("does not listen yet")

	if err := syscall.Listen(int(socket.Fd()), 0); err != nil {
		t.Fatal(err)
	}
	for range 3 {
		if conn, err := net.Dial("unix", path); err == nil {
			defer conn.Close()
		}
	}
	wantInUse("has a full backlog")
}

func TestOneWinsAStaleSocket(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	for round := range 100 {
		bindOnly(t, path).Close()
		winners := make(chan *transport.Listener, 4)
		var starts sync.WaitGroup
		for range cap(winners) {
			starts.Go(func() {
				if l, err := listenPrivately(path); err == nil {
					winners <- l
				}
			})
		}
		starts.Wait()
		if len(winners) != 1 || !transport.IsLiveSocket(path) {
			t.Fatalf("round %d has %d winners; live: %v", round, len(winners), transport.IsLiveSocket(path))
		}
		(<-winners).Close()
	}
}
