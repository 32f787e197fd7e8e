//go:build unix

package cmd_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

// BenchmarkBridge sends a stream at QoS 1 from one broker to a subscriber of another, through
// mosquitto's own bridge and through mq bridge in turn, so that other load on the machine hits both alike.
func BenchmarkBridge(b *testing.B) {
	const count = 20_000
	lines := strings.Repeat(strings.Repeat("x", 64)+"\n", count)
	for _, c := range []struct {
		name     string
		config   []string // of each mosquitto
		from, to func(testing.TB, ...string) *broker
	}{
		{"mosquitto-defaults", []string{"set_tcp_nodelay false"}, startMosquitto, startMosquitto},
		{"mosquitto-nodelay", nil, startMosquitto, startMosquitto},
		{"mosquitto-window-1000", []string{"max_inflight_messages 1000"}, startMosquitto, startMosquitto},
		{"to-mq-serve", nil, startMosquitto, startQuietServe},
		{"both-mq-serve", nil, startQuietServe, startQuietServe},
	} {
		b.Run(c.name, func(b *testing.B) {
			timed := func(from, to *broker, topic string) time.Duration {
				sub := start(b, slices.Concat([]string{"mq", "sub", "-q", "1", "-C", strconv.Itoa(count), "--on-ready", "echo ready", topic}, to.at())...)
				await(b, &sub.Stderr, "^ready", 1)
				began := time.Now()
				run(b, lines, slices.Concat([]string{"mq", "pub", "-q", "1", "-l", topic}, from.at())...)
				wantExit(b, sub, 0)
				return time.Since(began)
			}
			to := c.to(b, c.config...)
			edge := startMosquitto(b, append(slices.Clip(c.config), "connection up", "address 127.0.0.1:"+to.port, "topic theirs out 1")...)
			run(b, "", slices.Concat([]string{"mq", "sub", "-C", "1", "$SYS/broker/connection/+/state"}, to.at())...)
			from := c.from(b, c.config...)
			startBridge(b, from.url(), to.url(), "-i b ours")
			var theirs, ours time.Duration
			for b.Loop() {
				theirs += timed(edge, to, "theirs")
				ours += timed(from, to, "ours")
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.N*count)/ours.Seconds(), "msgs/s")
			b.ReportMetric(float64(b.N*count)/theirs.Seconds(), "mosquitto-msgs/s")
			b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-mosquitto")
		})
	}
}

// startQuietServe is startServe without a line of log for each message.
func startQuietServe(t testing.TB, _ ...string) *broker {
	port := strconv.Itoa(testpeer.FreePort(t))
	await(t, &start(t, "mq", "serve", "-p", port).Stderr, "listening", 1)
	return &broker{port: port}
}
