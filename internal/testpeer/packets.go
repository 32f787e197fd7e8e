package testpeer

import (
	"iter"
	"net"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/net/netio"
)

// Packets yields what arrives on conn until it ends, with the version in force. That is
// the one given, until a CONNECT names another. A packet is valid until the next.
func Packets(conn net.Conn, version wire.Version) iter.Seq2[wire.Packet, wire.Version] {
	return func(yield func(wire.Packet, wire.Version) bool) {
		in := netio.NewReader(conn)
		for {
			frame, size, _ := wire.Split(in.Buffered(), wire.MaxPacketSize)
			if size == 0 {
				if err := in.Fill(); err != nil {
					return
				}
				continue
			}
			in.Discard(size)
			packet, _ := wire.Decode(frame, version)
			if connect, ok := packet.(*wire.Connect); ok {
				version = connect.Version
			}
			if !yield(packet, version) {
				return
			}
		}
	}
}
