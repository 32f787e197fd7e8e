package cmd_test

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestPubNoticesAHangUpAtQoS0(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T) (port, refusedTopic string){
		"mq serve": func(t *testing.T) (string, string) { return startServe(t, "--max-levels", "2").port, "a/b/c" },
		"mosquitto": func(t *testing.T) (string, string) {
			return startMosquitto(t).port, strings.Repeat("a/", 300)
		},
		"NATS": func(t *testing.T) (string, string) { return startLoneNATS(t).port, "a b" },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			port, topic := prepare(t)
			p := start(t, "mq", "pub", "-h", "127.0.0.1", "-p", port, "-V", "311", topic, "x")
			wantExit(t, p, 1)
			await(t, &p.Stderr, `it hung up\nmq: hint: a broker may refuse a publish by hanging up`, 1)

			p = start(t, filepath.Join(links, "mosquitto_pub"), "-h", "127.0.0.1", "-p", port, "-d", "-i", "c", "-t", "a", "-m", "x")
			wantExit(t, p, 0)
			want := `Client c sending CONNECT
Client c received CONNACK (0)
Client c sending PUBLISH (d0, q0, r0, m1, 'a', ... (1 bytes))
Client c sending DISCONNECT
`
			if p.Stdout.String() != want || p.Stderr.String() != "" {
				t.Errorf("stdout:\n%s\nstderr:\n%s", &p.Stdout, &p.Stderr)
			}
		})
	}
}

func TestPubAtQoS2ToABrokerThatAnswersWithAPuback(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{nil, {"-c", "-i", "keeper", "--repeat", "2", "--repeat-delay", "1ms"}} {
		var published atomic.Int32
		port := startScripted(t, func(packet wire.Packet) wire.Packet {
			switch p := packet.(type) {
			case *wire.Connect:
				return &wire.Connack{SessionPresent: published.Load() > 0}
			case *wire.Publish:
				published.Add(1)
				return &wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID}
			}
			return nil
		})
		p := start(t, append([]string{"mq", "pub", "-h", "127.0.0.1", "-p", port, "-V", "311", "-q", "2", "t", "x"}, flags...)...)
		wantExit(t, p, 1)
		await(t, &p.Stderr, `the broker has no QoS 2: .* at QoS 1\nmq: hint: use -q 1`, 1)
		if published.Load() != 1 {
			t.Errorf("with %q the message was published %d times", flags, published.Load())
		}
	}
}
