//go:build unix

package cmd_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

func TestWorkAcknowledgesOnlyWhatTheBrokerConfirmed(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags   string
		verdict wire.Code
		status  int
	}{
		{"--dead-letter dead -- false", wire.Success, 0},
		{"--dead-letter dead -- false", wire.NotAuthorized, 135},
		{"-- true", wire.Success, 0},
		{"-- true", wire.NotAuthorized, 135},
	} {
		events := make(chan string, 10)
		var published uint16
		port := startScripted(t, func(packet wire.Packet) wire.Packet {
			switch p := packet.(type) {
			case *wire.Subscribe:
				return burst{
					&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}},
					&wire.Publish{
						Topic: "jobs", QoS: 1, PacketID: 1, Properties: wire.Properties(nil).WithText(wire.ResponseTopic, "reply"),
					},
				}
			case *wire.Publish:
				published = p.PacketID
			case *wire.Ping: // The broker holds its verdict until the client pings.
				if id := published; id != 0 {
					published = 0
					events <- "verdict"
					return &wire.Ack{Type: wire.TypePuback, PacketID: id, Code: c.verdict}
				}
				return &wire.Ping{Type: wire.TypePingresp}
			case *wire.Ack:
				events <- "acknowledged"
			}
			return nil
		})
		t.Run(c.flags, func(t *testing.T) {
			t.Parallel()
			wantExit(t, start(t, strings.Fields("mq work jobs -C 1 -k 2 -p "+port+" "+c.flags)...), c.status)
			var got []string
			for len(events) > 0 {
				got = append(got, <-events)
			}
			want := []string{"verdict", "acknowledged"}
			if c.status != 0 {
				want = want[:1]
			}
			if !slices.Equal(got, want) {
				t.Errorf("the broker saw %q, want %q", got, want)
			}
		})
	}
}

// The broker sends everything at once, whatever Receive Maximum says.
func TestWorkWithABrokerThatOverruns(t *testing.T) {
	t.Parallel()
	for filter, window := range map[string]uint32{jobGroup: 1, "jobs": 8} {
		asked, acknowledged := make(chan uint32, 1), make(chan string, 20)
		port := startScripted(t, func(packet wire.Packet) wire.Packet {
			switch p := packet.(type) {
			case *wire.Connect:
				maximum, _ := p.Properties.Get(wire.ReceiveMaximum)
				asked <- maximum.Int
			case *wire.Subscribe:
				all := burst{&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}}}
				for i, job := range numbered(1, 20) {
					all = append(all, &wire.Publish{Topic: "jobs", QoS: 1, PacketID: uint16(i + 1), Payload: []byte(job + "\n")})
				}
				return all
			case *wire.Ack:
				acknowledged <- strconv.Itoa(int(p.PacketID))
			}
			return nil
		})
		// The folder is a lock, which fails a job that overlaps another.
		output := run(t, "", "mq", "work", "-p", port, "-c", "-i", "w", "-C", "12", filter, "--", "sh", "-c",
			`mkdir "$0/lock" && cat && rmdir "$0/lock"`, t.TempDir())
		if got := <-asked; got != window {
			t.Errorf("%s: Receive Maximum is %d, want %d", filter, got, window)
		}
		var got []string
		for len(acknowledged) > 0 {
			got = append(got, <-acknowledged)
		}
		if want := numbered(1, 12); !slices.Equal(strings.Fields(output), want) || !slices.Equal(got, want) {
			t.Errorf("%s: it ran %q, and acknowledged %q", filter, output, got)
		}
	}
}

func TestWorkAcknowledgesItsJobThoughAFloodHidesTheUnsuback(t *testing.T) {
	t.Parallel()
	l := testpeer.Listen(t)
	p := start(t, "mq", "work", "-V", "311", "-p", testpeer.Port(l), "-C", "1", jobGroup, "--", "true")
	conn, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	var acknowledged []uint16
	answerPackets(conn, func(packet wire.Packet) wire.Packet {
		switch p := packet.(type) {
		case *wire.Subscribe:
			return burst{
				&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}},
				&wire.Publish{Topic: "jobs", QoS: 1, PacketID: 1},
			}
		case *wire.Unsubscribe:
			large := (&wire.Publish{Topic: "jobs", Payload: make([]byte, 1<<20)}).Append(nil, wire.V311)
			for range 520 { // more MiB than mq holds while it looks for a verdict
				began := time.Now()
				_, _ = conn.Write(large)
				if time.Since(began) > time.Second { // mq had stopped reading, and is now disconnecting
					break
				}
			}
		case *wire.Ack:
			acknowledged = append(acknowledged, p.PacketID)
		}
		return nil
	})
	wantExit(t, p, 0)
	if !slices.Equal(acknowledged, []uint16{1}) {
		t.Errorf("it acknowledged %v, want [1]", acknowledged)
	}
}

// No variable can hold a NUL, and a job must not get a value that is cut short at one.
func TestWorkRunsNoMessageWithANUL(t *testing.T) {
	t.Parallel()
	good := &wire.Publish{
		Topic: "a", Payload: []byte("x\x00y"), Properties: wire.Properties(nil).WithText(wire.CorrelationData, "\x00"),
	}
	for name, c := range map[string]struct {
		bad         *wire.Publish
		count, says string
	}{
		"topic": {&wire.Publish{Topic: "a\x00b"}, "2", `has a NUL.*went to "\$dead"`},
		"content type": {
			&wire.Publish{Topic: "a", Properties: wire.Properties(nil).WithText(wire.ContentType, "a\x00b")}, "1", "protocol",
		},
		"response topic": {
			&wire.Publish{Topic: "a", Properties: wire.Properties(nil).WithText(wire.ResponseTopic, "a\x00b")}, "1", "protocol",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			messages := burst{c.bad, good}
			port := startScripted(t, func(packet wire.Packet) wire.Packet {
				switch p := packet.(type) {
				case *wire.Subscribe:
					answer := append(burst{
						&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{1}},
					}, messages...)
					messages = burst{good} // for the next connection
					return answer
				case *wire.Publish:
					return &wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID}
				}
				return nil
			})
			p := start(t, "mq", "work", "-p", port, "-C", c.count, "--dead-letter", "$dead", "#", "--", "sh", "-c",
				`cat; echo " $MQ_CORRELATION_DATA"`)
			wantExit(t, p, 0)
			wantStdout(t, p, "x\x00y AA==\n")
			await(t, &p.Stderr, c.says, 1)
		})
	}
}
