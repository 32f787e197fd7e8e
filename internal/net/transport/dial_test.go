package transport_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"example.com/mq/internal/net/transport"
	"example.com/mq/internal/testpeer"
)

// The peer reads the first bytes, gives part of an answer or none, and stays silent.
func TestNoHandshakeOutlastsItsContext(t *testing.T) {
	for name, tc := range map[string]struct{ url, proxy, answer string }{
		"TLS":               {url: "mqtts://PEER"},
		"WebSocket":         {url: "ws://PEER/?token=s3cret"},
		"WebSocket header":  {url: "ws://PEER/?token=s3cret", answer: "HTTP/1.1 101 Switching Protocols\r\n"},
		"WebSocket body":    {url: "ws://PEER/?token=s3cret", answer: "HTTP/1.1 500 Oops\r\nContent-Length: 9\r\n\r\n"},
		"SOCKS":             {url: "mqtt://broker.test", proxy: "socks5h://PEER"},
		"HTTP proxy":        {url: "mqtt://broker.test", proxy: "http://ann:s3cret@PEER"},
		"HTTP proxy's wait": {url: "mqtt://broker.test", proxy: "http://PEER", answer: "HTTP/1.1 100 Continue\r\n\r\n"},
		"HTTPS proxy":       {url: "mqtt://broker.test", proxy: "https://PEER"},
	} {
		t.Run(name, func(t *testing.T) {
			l := testpeer.Listen(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			hungUp := make(chan struct{})
			go func() {
				defer close(hungUp)
				conn, err := l.Accept()
				if err != nil {
					return
				}
				defer conn.Close()
				_, _ = conn.Read(make([]byte, 1))
				_, _ = io.WriteString(conn, tc.answer)
				cancel()
				_, _ = io.Copy(io.Discard, conn)
			}()
			peer := strings.NewReplacer("PEER", l.Addr().String())
			e, _, err := transport.ParseURL(peer.Replace(tc.url))
			if err != nil {
				t.Fatal(err)
			}
			dialer, err := transport.NewDialer(e, transport.DialOptions{Proxy: peer.Replace(tc.proxy)})
			if err != nil {
				t.Fatal(err)
			}
			_, err = dialer.Dial(ctx)
			if err == nil || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("the error is %v", err)
			}
			<-hungUp
			if tc.proxy == "" {
				return
			}
			if advice := dialer.Diagnose(t.Context(), false); !strings.Contains(advice, "did not open a tunnel") {
				t.Errorf("the advice is %q", advice)
			}
		})
	}
}
