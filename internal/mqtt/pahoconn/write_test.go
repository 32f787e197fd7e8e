package pahoconn

import (
	"net"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

// No input makes paho write such packets, so the test writes them as paho would.
func TestAPacketFromPahoThatDoesNotDecodeEndsTheConnection(t *testing.T) {
	for name, packet := range map[string]string{"cut short": "\x62\x02\x00", "identifier zero": "\x62\x02\x00\x00"} {
		t.Run(name, func(t *testing.T) {
			near, far := net.Pipe()
			defer far.Close()
			c := New(near, wire.V311, NewSession(), nil)
			a := &adapter{near, c}
			a.Lock()
			_, _ = a.Write([]byte(packet))
			a.Unlock()
			<-c.writerDone
			if cause := c.Status().Cause; cause == nil || !strings.Contains(cause.Error(), "does not decode") {
				t.Errorf("the cause is %v, want a packet that does not decode", cause)
			}
			if n, err := far.Read(make([]byte, 1)); n != 0 {
				t.Errorf("the broker got %d bytes and %v, want none", n, err)
			}
		})
	}
}
