package netio_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"testing"
	"time"

	"example.com/mq/internal/net/netio"
	"example.com/mq/internal/testpeer"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closeAtEnd(t *testing.T, near, far net.Conn) (net.Conn, net.Conn) {
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	return near, far
}

func pipe(t *testing.T) (near, far net.Conn) {
	near, far = net.Pipe()
	return closeAtEnd(t, near, far)
}

func sockets(t *testing.T) (near, far net.Conn) {
	l := testpeer.Listen(t)
	near, err := net.Dial("tcp", l.Addr().String())
	must(t, err)
	far, err = l.Accept()
	must(t, err)
	return closeAtEnd(t, near, far)
}

func eachTransport(t *testing.T, test func(t *testing.T, near, far net.Conn)) {
	for name, open := range map[string]func(*testing.T) (net.Conn, net.Conn){"pipe": pipe, "TCP": sockets} {
		t.Run(name, func(t *testing.T) {
			near, far := open(t)
			test(t, near, far)
		})
	}
}

func TestReaderKeepsEveryByteUntilItIsDiscarded(t *testing.T) {
	sent := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(sent)
	eachTransport(t, func(t *testing.T, near, far net.Conn) {
		var writer sync.WaitGroup
		defer writer.Wait()
		writer.Go(func() {
			_, _ = far.Write(sent) // a failure shows as missing bytes
			_ = far.Close()
		})
		r := netio.NewReader(near)
		random := rand.New(rand.NewPCG(1, 2))
		var got []byte
		err := r.Fill()
		for ; err == nil; err = r.Fill() {
			have := len(r.Buffered())
			n := []int{0, random.IntN(have), have}[random.IntN(3)]
			got = append(got, r.Buffered()[:n]...)
			r.Discard(n)
		}
		got = append(got, r.Buffered()...)
		if !errors.Is(err, io.EOF) || !bytes.Equal(got, sent) {
			t.Errorf("got %d of %d bytes, equal: %t, and then %v", len(got), len(sent), bytes.Equal(got, sent), err)
		}
	})
}

func TestFillWaitsPastAnEmptyWrite(t *testing.T) {
	eachTransport(t, func(t *testing.T, near, far net.Conn) {
		go func() {
			_, _ = far.Write(nil)
			_, _ = far.Write([]byte("x"))
		}()
		r := netio.NewReader(near)
		if err := r.Fill(); err != nil || string(r.Buffered()) != "x" {
			t.Errorf("got %q and %v", r.Buffered(), err)
		}
	})
}

func TestIdleReaderHonoursDeadlinesAndHoldsNoBuffer(t *testing.T) {
	eachTransport(t, func(t *testing.T, near, far net.Conn) {
		go func() { _, _ = far.Write([]byte("x")) }()
		r := netio.NewReader(near)
		must(t, r.Fill())
		r.Discard(1)
		must(t, near.SetReadDeadline(time.Unix(1, 0)))
		if err := r.Fill(); !errors.Is(err, os.ErrDeadlineExceeded) || cap(r.Buffered()) != 0 {
			t.Errorf("got %v, with a buffer of %d bytes", err, cap(r.Buffered()))
		}
	})
}

func TestTryWriteNeverWaits(t *testing.T) {
	eachTransport(t, func(t *testing.T, near, far net.Conn) {
		w := netio.NewWriter(near)
		chunk := make([]byte, 256<<10)
		total := 0
		for n := len(chunk); n == len(chunk); total += n {
			n = w.TryWrite(chunk)
		}
		must(t, near.Close())
		if n := w.TryWrite(chunk); n != 0 {
			t.Errorf("wrote %d bytes to a closed connection", n)
		}
		if n, err := io.Copy(io.Discard, far); err != nil || n != int64(total) {
			t.Errorf("%d bytes were reported, and %d arrived: %v", total, n, err)
		}
	})
}

func TestWrappedSocketIsNotBypassed(t *testing.T) {
	near, _ := sockets(t)
	wrapped := struct{ *net.TCPConn }{near.(*net.TCPConn)}
	if n := netio.NewWriter(wrapped).TryWrite([]byte("x")); n != 0 {
		t.Errorf("wrote %d bytes past the wrapper", n)
	}
}

func TestCloseWrite(t *testing.T) {
	if near, _ := pipe(t); netio.CloseWrite(near) {
		t.Error("a pipe cannot be half closed")
	}
	near, far := sockets(t)
	if !netio.CloseWrite(near) {
		t.Fatal("a socket can be half closed")
	}
	if _, err := far.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("the peer got %v, want EOF", err)
	}
	_, err := far.Write([]byte("x"))
	must(t, err)
	must(t, netio.NewReader(near).Fill())
}
