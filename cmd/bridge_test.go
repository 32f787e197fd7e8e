//go:build unix

package cmd_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestBridgeCarriesMessagesWhole(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		for _, version := range []string{"5", "311", "31"} {
			inParallel(t, name+"/"+version, func(t *testing.T) {
				from, to := startBroker(t), startBroker(t)
				from.send(t, "-r a/old kept")
				seen := to.tap(t, "-F", "%r %q %t %x")
				bridge := startBridge(t, from.url(), to.url(), "-q 2 -C 7 --strip-prefix a/ --add-prefix b/ a/# a/q/+ -V "+version)
				from.send(t, "other x", "-r a/lamp on", "-r -n a/lamp", "a parent", "-q 2 a/q/2 x")
				seen.until(t, "0 2 b/q/2 78")
				run(t, "\x00\xff", append([]string{"mq", "pub", "-q", "1", "-s", "a/bytes"}, from.at()...)...)
				from.send(t, "-q 0 a/q/0 x")
				wantExit(t, bridge, 0)
				seen.until(t, "0 0 b/q/0 78")
				wantStdout(t, seen.Process, "1 1 b/old 6b657074\n1 1 b/lamp 6f6e\n1 1 b/lamp \n0 1 b 706172656e74\n"+
					"0 2 b/q/2 78\n0 1 b/bytes 00ff\n0 0 b/q/0 78\n")
				wantText(t, "retained", strings.Join(to.retains(t), ""), "b/old kept\n")
			})
		}
	}
}

func TestBridgeKeepsPropertiesAndLowersQoS(t *testing.T) {
	t.Parallel()
	const message = "-q 2 -D publish content-type text/x -D publish response-topic re -D publish correlation-data 7 " +
		"-D publish user-property k v -D publish user-property k w -D publish payload-format-indicator 1 t x"
	from, to := startServe(t), startServe(t)
	seen := to.tap(t, "-F", "%q %C %R %D %P %F %p")
	bridge := startBridge(t, from.url(), to.url(), "-C 1 t")
	from.send(t, message)
	wantExit(t, bridge, 0)
	seen.until(t, "1 text/x re 7 k:v k:w 1 x")

	bridge = startBridge(t, from.url(), startFront(t, to, bridgeModes["MQTT 3"]).url(), "-C 1 t")
	from.send(t, message)
	wantExit(t, bridge, 0)
	await(t, &bridge.Stderr, "speaks MQTT 3.1.1, so messages go there without their properties", 1)
	seen.until(t, "1      x")

	bridge = startBridge(t, from.url(), startServe(t, "--max-qos", "1").url(), "-q 2 -C 1 t")
	from.send(t, message)
	wantExit(t, bridge, 0)
	await(t, &bridge.Stderr, "has no QoS 2, so messages go there at QoS 1", 1)

	wantFailure(t, launchBridge(t, from.url(), startServe(t, "--max-qos", "0").url(), "t"), "takes only QoS 0, and so confirms nothing")
}

// takeQueued returns the payloads that the session b at the source still holds.
func takeQueued(t *testing.T, b *broker) string {
	t.Helper()
	sub := start(t, append([]string{"mq", "sub", "-c", "-i", "b", "-q", "1", "x/#"}, b.at("--on-ready", "mq pub -q 1 x/end end")...)...)
	await(t, &sub.Stdout, "^end\n", 1)
	sub.Signal(syscall.SIGTERM)
	sub.Wait()
	return strings.TrimSuffix(sub.Stdout.String(), "end\n")
}

func TestBridgeAcknowledgesOnlyWhatIsConfirmed(t *testing.T) {
	t.Parallel()
	from := startServe(t)
	third := make(chan struct{})
	confirmsOnlyTheFirst := startScripted(t, func(p wire.Packet) wire.Packet {
		switch p := p.(type) {
		case *wire.Connect:
			return &wire.Connack{}
		case *wire.Publish:
			if string(p.Payload) == "3" {
				close(third)
			}
			if string(p.Payload) != "2" {
				return &wire.Ack{Type: wire.TypePuback, PacketID: p.PacketID}
			}
		}
		return nil
	})
	bridge := startBridge(t, from.url(), urls(confirmsOnlyTheFirst), "-i b x/#")
	from.send(t, "x/a 1", "x/a 2", "x/a 3")
	<-third
	bridge.Signal(syscall.SIGTERM)
	wantExit(t, bridge, 143)
	await(t, &bridge.Stderr, "left 2 messages unacknowledged", 1)
	wantText(t, "still queued", takeQueued(t, from), "2\n3\n")
}

func TestBridgeCountLeavesTheRestQueued(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startServe(t)
	run(t, "", append([]string{"mq", "sub", "-E", "-c", "-i", "b", "-q", "1", "x/#"}, from.at()...)...)
	run(t, numbers(1, 50), append([]string{"mq", "pub", "-q", "1", "-l", "x/n"}, from.at()...)...)
	seen := to.tap(t, "-F", "%p")
	wantExit(t, launchBridge(t, from.url(), to.url(), "-i b -C 20 x/#"), 0)
	to.send(t, "x/n end")
	wantText(t, "forwarded", seen.until(t, "end"), numbers(1, 20))
	wantText(t, "still queued", takeQueued(t, from), numbers(21, 50))
}

func TestBridgeWithoutASessionFinishesItsQueueOnASignal(t *testing.T) {
	t.Parallel()
	from, to := startServe(t), startServe(t)
	seen := to.tap(t, "-F", "%p")
	bridge := startBridge(t, from.url(), to.url(), "x/#")
	bridge.Signal(syscall.SIGSTOP)
	run(t, numbers(1, 2500), append([]string{"mq", "pub", "-q", "1", "-l", "x/n"}, from.at()...)...)
	bridge.Signal(syscall.SIGTERM)
	bridge.Signal(syscall.SIGCONT)
	wantExit(t, bridge, 0)
	wantText(t, "forwarded", seen.until(t, "2500"), numbers(1, 2499))
}

func TestBridgeRefusesToFeedItself(t *testing.T) {
	t.Parallel()
	for name, startBroker := range bothBrokers {
		inParallel(t, name, func(t *testing.T) {
			b := startBroker(t)
			for _, mode := range []string{"MQTT 5", "MQTT 3"} {
				alias := startFront(t, b, bridgeModes[mode])
				wantFailure(t, launchBridge(t, alias.url(), b.url(), "x/#"), `would feed itself: \S+ and \S+ are one broker`)
			}
			for _, flags := range []string{"x/#", "--add-prefix y/ #", "--add-prefix y/ x/# +/x/z", "--strip-prefix x/ x/#", "--add-prefix y $share/g/#"} {
				wantFailure(t, launchBridge(t, b.url(), "mqtt://localhost:"+b.port, flags), "would feed itself")
			}

			wantFailure(t, launchBridge(t, b.url(), deadURL(t)+","+b.url(), "x/#"), "both ends have 127.0.0.1:"+b.port)

			// The session has an older subscription to where the copies go.
			run(t, "", append([]string{"mq", "sub", "-E", "-c", "-i", "old", "-q", "1", "y/#"}, b.at()...)...)
			stale := startBridge(t, b.url(), b.url(), "-i old --add-prefix y/ x/#")
			b.send(t, "x/a 1")
			await(t, &stale.Stderr, `"y/x/a" is outside the bridge's filters, and such messages are dropped`, 1)
			stale.Kill()

			seen := b.tap(t)
			alias := startFront(t, b, bridgeModes["MQTT 5"])
			for _, to := range []*broker{b, alias} {
				bridge := startBridge(t, b.url(), to.url(), "-i copy -C 1 --add-prefix y/ x/#")
				b.send(t, "x/a "+to.port)
				wantExit(t, bridge, 0)
				wantText(t, "before the copy", seen.until(t, "0 y/x/a "+to.port), "0 x/a "+to.port+"\n")
			}
		})
	}
}

// refusingTargets deny x/secret, or take no message as large as the one sent to it.
var refusingTargets = map[string]struct {
	flags  func(*testing.T) []string
	mode   string
	status int
}{
	"denied":           {denySecret, "MQTT 5", 135},
	"denied on MQTT 3": {denySecret, "MQTT 3", 1},
	"too large":        {func(*testing.T) []string { return []string{"--max-packet-size", "200"} }, "MQTT 5", 149},
}

func denySecret(t *testing.T) []string {
	return []string{"--acl-file", fileWith(t, "topic deny x/secret\ntopic readwrite #\n")}
}

func TestBridgeNamesARefusedMessage(t *testing.T) {
	t.Parallel()
	secret := strings.Repeat("s", 300)
	for name, c := range refusingTargets {
		for _, flags := range []string{"", "--keep-going", "--dead-letter dead"} {
			inParallel(t, name+"/"+flags, func(t *testing.T) {
				from, to := startServe(t), startServe(t, c.flags(t)...)
				seen, letters := to.tap(t, "-F", "%p"), from.tap(t, "-T", "x/#", "-F", "%t %p %P")
				bridge := startBridge(t, from.url(), startFront(t, to, bridgeModes[c.mode]).url(), "-i b -C 4 x/# "+flags)
				run(t, "1\n2\n", append([]string{"mq", "pub", "-q", "1", "-l", "x/a"}, from.at()...)...)
				from.send(t, "x/secret "+secret, "x/a 3")
				await(t, &bridge.Stderr, `did not take the message from "x/secret"`, 1)
				if flags == "" {
					wantExit(t, bridge, c.status)
					wantText(t, "still queued", takeQueued(t, from), secret+"\n3\n")
					return
				}
				wantExit(t, bridge, 0)
				// After a hang-up, what came before may be sent again.
				wantText(t, "forwarded", firstOfEach(seen.until(t, "3")), "1\n2\n")
				wantText(t, "still queued", takeQueued(t, from), "")
				if flags != "--keep-going" {
					await(t, &letters.Stdout, "^dead "+secret+" mq-topic:x/secret mq-error:.+ mq-attempts:1\n", 1)
				}
			})
		}
	}
}

// firstOfEach drops the lines that repeat an earlier one.
func firstOfEach(text string) string {
	seen := map[string]bool{}
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool {
		repeat := seen[line]
		seen[line] = true
		return repeat
	}), "")
}

func TestBridgeKeepsAMessageWhoseDeadLetterIsRefused(t *testing.T) {
	t.Parallel()
	from := startServe(t, "--acl-file", fileWith(t, "topic readwrite x/#\n"))
	bridge := startBridge(t, from.url(), startServe(t, denySecret(t)...).url(), "-i b --dead-letter dead x/#")
	from.send(t, "x/secret 1")
	wantExit(t, bridge, 135)
	await(t, &bridge.Stderr, `did not take the message from "x/secret".*did not take the dead letter`, 1)
	wantText(t, "still queued", takeQueued(t, from), "1\n")
}

// The verdict on the dead letter is behind far more than the client reads ahead.
func TestBridgeDeadLetterBehindLargeMessages(t *testing.T) {
	t.Parallel()
	from, to := startMosquitto(t), startServe(t, denySecret(t)...)
	run(t, "", append([]string{"mq", "sub", "-E", "-c", "-i", "b", "-q", "1", "x/#"}, from.at()...)...)
	from.send(t, "x/secret 1", "--repeat 60 -f "+fileWith(t, strings.Repeat("x", 1<<20))+" x/large")
	wantExit(t, launchBridge(t, from.url(), to.url(), "-i b -C 61 --dead-letter dead x/#"), 0)
}
