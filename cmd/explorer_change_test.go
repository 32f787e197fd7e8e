//go:build unix

package cmd_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func pasted(text string) string { return "\x1b[200~" + text + "\x1b[201~" }

func wantRetained(t *testing.T, b *broker, want string) {
	t.Helper()
	if got := run(t, "", "mq", "tree", "-p", b.port); got != want {
		t.Errorf("the broker retains:\n%swant:\n%s", got, want)
	}
}

func TestExplorerClearsWhatItAskedAbout(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		for _, version := range []string{"5", "311"} {
			t.Run(name+" "+version, func(t *testing.T) {
				t.Parallel()
				b := startBroker(t)
				retain(t, b, "a/gone", "old", "a/other", "x", "a/rejected", "old!", "a/renewed", "old", "a/stale", "old", "ab", "old")
				e := startExplorer(t, "-p", b.port, "-V", version, "--where", `. != "old!"`)
				e.press("", "5 topics")
				retain(t, b, "a/since", "old")
				run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "-r", "-n", "a/gone")
				e.press("/old\r", "old  4 matches")
				e.press("gx", `Clear 3 retained messages in the branch "a", among the matches\? \[y/N\]`,
					`^  a/renewed *\n  a/since *\n  a/stale`)
				retain(t, b, "a/late", "old", "a/renewed", "old")
				e.press("", `Clear 2 retained`, `1 topic with a newer message`)
				e.press("y", `^cleared 2 retained messages at "a", and left 1 topic with a newer message`)
				e.press(keyEsc, `├ since +2 +(\S+/s)?   \(empty\)`, `└ stale +2 +(\S+/s)?   \(empty\)`)
				e.press("q", `^cleared 2 retained`)
				e.wantRestored(0)
				wantRetained(t, b, "a/late\t1\tretained\told\na/other\t1\tretained\tx\na/rejected\t1\tretained\told!\n"+
					"a/renewed\t1\tretained\told\nab\t1\tretained\told\n")
			})
		}
	}
}

func TestExplorerDoesNotClearByALivePayload(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5", "311"} {
		inParallel(t, version, func(t *testing.T) {
			b := startServe(t)
			retain(t, b, "d/a", "Online", "d/b", "Offline")
			e := startExplorer(t, "-p", b.port, "-V", version)
			e.press("", "2 topics")
			run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "d/a", "Offline")
			e.press("/Offline\r", "Offline  2 matches")
			e.press("gj", "live, on a retained topic")
			e.press("gX", `Clear 1 retained message`)
			e.press("y", `^cleared 1 retained message at "d", and left 1 topic`)
			wantRetained(t, b, "d/a\t1\tretained\tOnline\n")
		})
	}
}

func TestExplorerClearsOnlyOnYes(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retain(t, b, "a", "1", "a/b", "2")
	e := startExplorer(t, "-p", b.port)
	e.press("", "2 topics")
	for _, answer := range []string{"\r", pasted("y"), "yo"} {
		e.press("X", `Clear 2 retained messages in the branch "a"\?`)
		e.press(answer, "^nothing was cleared")
	}
	e.press("Xy", "^nothing was cleared *$")
	e.press("x", `Clear 1 retained message at "a"\?`)
	e.press("y", "^cleared 1")
	e.press("x", `^nothing is retained at "a"; X clears`)
	wantRetained(t, b, "a/b\t1\tretained\t2\n")
}

func TestExplorerPublishes(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"5", "311"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			b := startMosquitto(t)
			retain(t, b, "lamp", `{"on":0}`)
			e := startExplorer(t, "-p", b.port, "-V", version)
			e.press("", "1 topic")
			e.press("p\r", `^> payload  {"on":0}█`, `^  retain   \[no\]`, `Enter publish`)
			e.press(keyLeft+"\x7f"+pasted("\r\"ü\"")+keyUp+"/+\r", `^> topic +lamp/\+█`, `invalid topic`)
			e.press("\x7fset\t\t \t2\r", `^published to "lamp/set" at QoS 2, retained`, `└ set +1 .* R {"on":\\n"ü"}`)
			wantRetained(t, b, "lamp\t1\tretained\t{\"on\":0}\nlamp/set\t1\tretained\t{\"on\":\n\"ü\"}\n")

			e.press("p", `Enter publish`)
			e.press("\x15\t \r", `would clear the topic`)
			e.press(" \t0\r", `^published to "lamp" at QoS 0 *$`, `▾ lamp +2 .* R \(empty\)`)
		})
	}
}

func TestExplorerShowsWhatABrokerDenies(t *testing.T) {
	t.Parallel()
	for version, want := range map[string][2]string{
		"5":   {`not\s+authorized`, `not\s+authorized`},
		"311": {`"a/locked" is still retained`, `not confirmed: it has not come back`},
	} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			acl := filepath.Join(t.TempDir(), "acl")
			if err := os.WriteFile(acl, []byte("topic read a/#\ntopic write a/open\nuser admin\ntopic #\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			b := startMosquitto(t, "acl_file "+acl, "max_queued_messages 1000") // with no limit, it hangs up after a denial
			for _, topic := range []string{"a/locked", "a/open"} {
				run(t, "", "mq", "pub", "-p", b.port, "-u", "admin", "-r", "-q", "1", topic, "1")
			}
			e := startExplorer(t, "-p", b.port, "-V", version, "a/+")
			e.press("", "2 topics")
			e.press("x", `Clear 2 retained`)
			e.press("y", `^cleared 1 of 2 retained messages at "a": `, want[0], `locked +1 +R 1`, `open +2 +(\S+/s)?   \(empty\)`)
			e.press(keyDown+"p", "Enter publish")
			e.press("23\r", `publish to "a/locked"|sent to "a/locked"`, want[1], `locked +1 +R 1`)
			e.press("p", `payload  123█`)
			e.press("\x03", `^warning: cleared 1 of 2`)
			e.wantRestored(0)
		})
	}
}

func TestExplorerWaitsForAChangeBeforeItQuits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		verdict wire.Code
		end     func(*explorer)
		status  int
		want    string
	}{
		"confirmed": {want: `^published to "t"`},
		"refused":   {verdict: wire.NotAuthorized, status: 135, want: `^error: the broker refused`},
		"q again":   {end: func(e *explorer) { e.press("q") }, status: 1, want: `^error: sent to "t", but not confirmed`},
		"SIGTERM":   {end: func(e *explorer) { e.Signal(syscall.SIGTERM) }, status: 1, want: `^error: sent to "t", but not confirmed`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			arrived, answer := make(chan struct{}), make(chan struct{})
			port := startScripted(t, func(packet wire.Packet) wire.Packet {
				switch p := packet.(type) {
				case *wire.Subscribe:
					return burst{&wire.Results{Type: wire.TypeSuback, PacketID: p.PacketID, Codes: []wire.Code{0}}, &wire.Publish{Topic: "t"}}
				case *wire.Unsubscribe:
					return &wire.Results{Type: wire.TypeUnsuback, PacketID: p.PacketID, Codes: []wire.Code{0}}
				case *wire.Publish:
					close(arrived)
					if c.end == nil {
						<-answer
						return &wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID, Code: c.verdict}
					}
				case *wire.Disconnect:
					return &wire.Disconnect{}
				}
				return nil
			})
			e := startExplorer(t, "-p", port)
			e.press("", "1 topic")
			e.press("p", "Enter publish")
			e.press("\rq", `^waiting for the broker: publishing to "t"`)
			<-arrived
			close(answer)
			if c.end != nil {
				c.end(e)
			}
			e.wantRestored(c.status)
			e.press("", c.want)
		})
	}
}
