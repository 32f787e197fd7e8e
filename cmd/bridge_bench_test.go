//go:build unix

package cmd_test

import (
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

const streamLength = 50_000

// timeStream sends messages of 64 bytes at QoS 1 to one broker, and waits until a subscriber of another has them all.
// A bridge that is given as paused is stopped while they are published, and only its catching up is timed.
func timeStream(b *testing.B, from, to *broker, topic string, paused *testpeer.Process) time.Duration {
	lines := strings.Repeat(strings.Repeat("x", 64)+"\n", streamLength)
	sub := start(b, slices.Concat([]string{"mq", "sub", "-q", "1", "-C", strconv.Itoa(streamLength), topic}, to.at("--on-ready", "echo ready"))...)
	await(b, &sub.Stderr, "^ready", 1)
	if paused != nil {
		paused.Signal(syscall.SIGSTOP)
	}
	began := time.Now()
	run(b, lines, slices.Concat([]string{"mq", "pub", "-q", "1", "-l", topic}, from.at())...)
	if paused != nil {
		began = time.Now()
		paused.Signal(syscall.SIGCONT)
	}
	wantExit(b, sub, 0)
	return time.Since(began)
}

// BenchmarkBridge sends a stream through mosquitto's own bridge and through mq bridge in turn, so that
// other load on the machine hits both alike. A third stream crosses no bridge, and shows what the source can do.
func BenchmarkBridge(b *testing.B) {
	compare := func(b *testing.B, from, to *broker, pausedMosquitto *testpeer.Process) {
		bridge := startBridge(b, from.url(), to.url(), "-i b ours")
		var pausedMQ *testpeer.Process
		if pausedMosquitto != nil {
			pausedMQ = bridge
		}
		var theirs, ours, direct time.Duration
		for b.Loop() {
			theirs += timeStream(b, from, to, "theirs", pausedMosquitto)
			ours += timeStream(b, from, to, "ours", pausedMQ)
			direct += timeStream(b, from, from, "direct", nil)
		}
		rate := func(d time.Duration) float64 { return float64(b.N*streamLength) / d.Seconds() }
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(rate(ours), "msgs/s")
		b.ReportMetric(rate(theirs), "mosquitto-msgs/s")
		b.ReportMetric(rate(direct), "unbridged-msgs/s")
		b.ReportMetric(rate(ours)/rate(theirs), "times-mosquitto")
	}
	b.Run("between-mosquittos", func(b *testing.B) {
		to := startMosquitto(b)
		from := startMosquitto(b, bridgeTo(to, "out")...)
		awaitMosquittoBridge(b, to)
		compare(b, from, to, nil)
	})
	// Here mosquitto is a third process, as mq bridge is.
	startThree := func(b *testing.B) (from, to *broker, mosquitto *testpeer.Process) {
		from, to = startQuietServe(b), startQuietServe(b)
		m := testpeer.StartMosquitto(b, slices.Concat(bridgeTo(from, "in"), bridgeTo(to, "out"))...)
		awaitMosquittoBridge(b, from)
		awaitMosquittoBridge(b, to)
		return from, to, m.Process
	}
	b.Run("between-mq-serves", func(b *testing.B) {
		from, to, _ := startThree(b)
		compare(b, from, to, nil)
	})
	b.Run("backlog-between-mq-serves", func(b *testing.B) {
		from, to, mosquitto := startThree(b)
		compare(b, from, to, mosquitto)
	})
}

func bridgeTo(remote *broker, direction string) []string {
	return []string{"connection " + direction, "address 127.0.0.1:" + remote.port, "notification_topic up", "topic theirs " + direction + " 1"}
}

func awaitMosquittoBridge(b *testing.B, remote *broker) {
	await(b, &start(b, append([]string{"mq", "sub", "up"}, remote.at()...)...).Stdout, "^1", 1)
}

// startQuietServe is startServe without a line of log for each message.
func startQuietServe(t testing.TB) *broker {
	port := strconv.Itoa(testpeer.FreePort(t))
	await(t, &start(t, "mq", "serve", "-p", port).Stderr, "listening", 1)
	return &broker{port: port}
}
