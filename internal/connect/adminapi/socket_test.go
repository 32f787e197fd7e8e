//go:build unix

package adminapi_test

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/pkg/embedbroker"
)

// listen moves to a new folder, since its full path may be too long for a socket.
func listen(t *testing.T) *net.UnixListener {
	t.Helper()
	t.Chdir(t.TempDir())
	l, err := net.ListenUnix("unix", &net.UnixAddr{Name: "admin.sock"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	return l
}

// peer returns a socket whose other end reads each request, calls answer, and hangs up.
func peer(t *testing.T, answer func(net.Conn)) *adminapi.Socket {
	t.Helper()
	l := listen(t)
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			_, _ = http.ReadRequest(bufio.NewReader(conn))
			answer(conn)
			conn.Close()
		}
	}()
	return adminapi.NewSocket("admin.sock")
}

func says(text string) func(net.Conn) {
	return func(conn net.Conn) { _, _ = io.WriteString(conn, text) }
}

func freezesAfter(text string) func(net.Conn) {
	return func(conn net.Conn) {
		says(text)(conn)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func wantFailure(t *testing.T, err error, path, problem, nextStep string) {
	t.Helper()
	failure, ok := errors.AsType[*adminapi.SocketError](err)
	if !ok {
		t.Fatalf("got %v, want a SocketError", err)
	}
	text := failure.Error()
	if !strings.Contains(text, path) || !strings.Contains(text, problem) || !strings.Contains(failure.NextStep, nextStep) {
		t.Errorf("got %q and %q, want %q, %q and %q", text, failure.NextStep, path, problem, nextStep)
	}
}

const (
	listHead  = "HTTP/1.1 200 OK\r\nContent-Type: application/x-ndjson\r\n"
	halfAList = listHead + "Transfer-Encoding: chunked\r\n\r\n3\r\n{}\n\r\n"
)

func TestPathsThatLeadToNoBroker(t *testing.T) {
	stale := listen(t)
	stale.SetUnlinkOnClose(false)
	stale.Close()
	deep := strings.Repeat("d", 120)
	if err := errors.Join(os.WriteFile("file", nil, 0o600), os.Symlink("admin.sock", deep)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ path, problem, nextStep string }{
		{"missing", "no such file", adminapi.PackagedSocket},
		{"file", "not a socket", adminapi.PackagedSocket},
		{".", "not a socket", adminapi.PackagedSocket},
		{"admin.sock", "nobody listens", adminapi.PackagedSocket},
		{deep, "too long", "relative path"},
	} {
		_, err := adminapi.NewSocket(c.path).Forget(t.Context(), "a", false)
		wantFailure(t, err, c.path, c.problem, c.nextStep)
		if strings.Contains(err.Error(), "may have been made") {
			t.Errorf("%s: no change was sent, but it says %q", c.path, err)
		}
	}
}

func TestSocketThatMayNotBeOpened(t *testing.T) {
	listen(t)
	if err := os.Chmod("admin.sock", 0); err != nil {
		t.Fatal(err)
	}
	if os.Geteuid() == 0 { // Root may open any socket.
		const nobody = 65534
		if err := syscall.Seteuid(nobody); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = syscall.Seteuid(0) })
	}
	_, err := adminapi.NewSocket("admin.sock").Groups(t.Context(), "")
	wantFailure(t, err, "admin.sock", "permission denied", "sudo")
}

func TestAnswersThatAreNotABrokers(t *testing.T) {
	for name, c := range map[string]struct{ answer, problem, nextStep string }{
		"hangs up":     {"", "MQTT listener", adminapi.PackagedSocket},
		"not HTTP":     {"-ERR unknown command\r\n", "not HTTP", adminapi.PackagedSocket},
		"a CONNACK":    {"\x20\x02\x00\x01", "not HTTP", adminapi.PackagedSocket},
		"no line ends": {strings.Repeat("x", 2<<20), "not HTTP", adminapi.PackagedSocket},
		"404":          {"HTTP/1.1 404 Not Found\r\n\r\n" + `{"message":"page not found"}`, "404 Not Found", adminapi.PackagedSocket},
		"redirect":     {"HTTP/1.1 302 Found\r\nLocation: /login\r\n\r\n", "302 Found", adminapi.PackagedSocket},
		"empty 200":    {"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n", "is not the --admin socket", adminapi.PackagedSocket},
		"not JSON":     {listHead + "\r\n<html>", "not the JSON", adminapi.PackagedSocket},
		"half a list":  {halfAList, "broke off", "log"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := peer(t, says(c.answer)).Clients(t.Context(), embedbroker.ClientQuery{})
			wantFailure(t, err, "admin.sock", c.problem, c.nextStep)
		})
	}
}

func TestFrozenBroker(t *testing.T) {
	for name, sent := range map[string]string{"at once": "", "within a list": halfAList} {
		t.Run(name, func(t *testing.T) {
			socket := peer(t, freezesAfter(sent))
			socket.Timeout = 50 * time.Millisecond
			_, err := socket.Groups(t.Context(), "")
			wantFailure(t, err, "admin.sock", "sent nothing for 50ms", "stopped")
		})
	}
}

func TestChangeWithoutAnAnswerMayBeDone(t *testing.T) {
	for name, answer := range map[string]func(net.Conn){"hangs up": says(""), "freezes": freezesAfter("")} {
		t.Run(name, func(t *testing.T) {
			socket := peer(t, answer)
			socket.Timeout, socket.DiskTimeout = 50*time.Millisecond, 60*time.Millisecond
			for _, dryRun := range []bool{true, false} {
				_, err := socket.Purge(t.Context(), embedbroker.ClientQueue("a"), dryRun)
				if err == nil || strings.Contains(err.Error(), "may have been made") == dryRun {
					t.Errorf("with dryRun %v: %v", dryRun, err)
				}
			}
		})
	}
}

func TestInterruptedChangeKeepsItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	interrupted := errors.New("interrupted")
	socket := peer(t, func(conn net.Conn) {
		cancel(interrupted)
		freezesAfter("")(conn)
	})
	_, err := socket.Kick(ctx, "a", false)
	wantFailure(t, err, "admin.sock", "may have been made", "")
	if !errors.Is(err, interrupted) {
		t.Errorf("%v does not wrap the context's cause", err)
	}
}

func TestPeekWritesNoPartOfALine(t *testing.T) {
	var printed strings.Builder
	err := peer(t, says(halfAList+"4\r\n{\"to\r\n")).Peek(t.Context(), &printed, embedbroker.ClientQueue("a"), 2)
	wantFailure(t, err, "admin.sock", "broke off", "log")
	if printed.String() != "{}\n" {
		t.Errorf("it wrote %q", &printed)
	}
}
