package cmd_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func fetch(t *testing.T, b *broker, path string) string {
	t.Helper()
	response, err := http.Get(await(t, b.log, `metrics at (http://127\.0\.0\.1:\d+)/metrics`, 1)[1] + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s, %v", path, response.Status, err)
	}
	return string(body)
}

func wantMetrics(t *testing.T, b *broker, lines ...string) string {
	t.Helper()
	text := fetch(t, b, "/metrics")
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("%s is not in:\n%.6000s", line, text)
		}
	}
	return text
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	b := startServe(t, "--metrics", "0", "--no-retain")
	mq := func(args ...string) []string { return append(append([]string{"mq"}, args...), b.at()...) }
	run(t, "", mq("sub", "-c", "-i", "away", "-q", "1", "-E", "$share/a\"b\\c/jobs", "news")...)
	await(t, b.log, "msg=disconnected", 1)
	run(t, "1\n2\n", mq("pub", "-q", "1", "-l", "jobs")...)
	run(t, "", mq("pub", "news", "x")...)
	wantExit(t, start(t, mq("pub", "-q", "1", "$SYS/x", "x")...), 135)
	wantMetrics(t, b,
		"# TYPE mq_messages_received_total counter", "mq_messages_received_total 3", "# TYPE mq_shared_subscriptions gauge",
		"mq_shared_subscriptions 1",
		`mq_messages_dropped_total{reason="offline"} 1`, `mq_messages_dropped_total{reason="queue-full"} 0`,
		`mq_refusals_total{request="publish",reason="not-authorized"} 1`, "# TYPE go_goroutines gauge",
		`mq_group_members{filter="$share/a\"b\\c/jobs"} 1`, `mq_group_backlog_messages{filter="$share/a\"b\\c/jobs"} 2`)

	manyGroups := []string{"sub", "-c", "-i", "many", "-E"}
	for i := range 1004 {
		manyGroups = append(manyGroups, fmt.Sprintf("$share/%d/x", i))
	}
	run(t, "", mq(manyGroups...)...)
	wantMetrics(t, b, "mq_groups 1005", "mq_groups_omitted 5", `mq_group_backlog_messages{filter="$share/a\"b\\c/jobs"} 2`)
	if got := fetch(t, b, "/healthz"); got != "ok\n" {
		t.Errorf("/healthz says %q", got)
	}
}

func TestMetricsShowUnacknowledgedMessages(t *testing.T) {
	t.Parallel()
	b := startServe(t, "--metrics", "0")
	wantMetrics(t, b, "# TYPE mq_unacknowledged_messages gauge", "mq_unacknowledged_messages 0", "mq_unacknowledged_oldest_seconds 0")

	// The hung worker's group comes last by its filter, and has no backlog.
	hung := dialBroker(t, b)
	subscribe := &wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "$share/workers/jobs", QoS: 1}}}
	for i := range 1000 {
		subscribe.Subscriptions = append(subscribe.Subscriptions, wire.Subscription{Filter: fmt.Sprintf("$share/%d/x", i)})
	}
	connect := &wire.Connect{Version: wire.V311, ClientID: "hung", CleanStart: true}
	if _, err := hung.Write(subscribe.Append(connect.Append(nil, wire.V311), wire.V311)); err != nil {
		t.Fatal(err)
	}
	const connackAndSuback = 4 + 5 + 1001
	if _, err := io.ReadFull(hung, make([]byte, connackAndSuback)); err != nil {
		t.Fatal(err)
	}
	run(t, "1\n2\n", append([]string{"mq", "pub", "-q", "1", "-l", "jobs"}, b.at()...)...)

	const label = `{filter="$share/workers/jobs"}`
	text := wantMetrics(t, b, "mq_unacknowledged_messages 2", "mq_groups_omitted 1",
		"mq_group_backlog_messages"+label+" 0", "mq_group_unacknowledged_messages"+label+" 2",
		`mq_group_unacknowledged_oldest_seconds{filter="$share/0/x"} 0`)
	for _, name := range []string{"mq_unacknowledged_oldest_seconds", "mq_group_unacknowledged_oldest_seconds" + label} {
		sample := regexp.MustCompile("\n" + regexp.QuoteMeta(name) + " (.*)").FindStringSubmatch(text)
		if sample == nil {
			t.Fatalf("%s has no sample", name)
		}
		if seconds, err := strconv.ParseFloat(sample[1], 64); err != nil || seconds <= 0 || seconds > 600 {
			t.Errorf("%s is %s, want a short age in seconds", name, sample[1])
		}
	}
}

func TestMetricsNameAFullQueueAndWhoWaitsForIt(t *testing.T) {
	t.Parallel()
	b := startServe(t, "--metrics", "0", "--max-queue-bytes", "1KiB")
	wantMetrics(t, b, "mq_held_publishers 0", "mq_full_queues 0", "mq_disk_bytes 0", "mq_store_failing 0")

	// The worker publishes its own jobs, and takes only the first. Its group has five seconds before it stalls.
	worker := dialBroker(t, b)
	connect := &wire.Connect{Version: wire.V5, ClientID: "worker", CleanStart: true, Properties: wire.Properties(nil).WithInt(wire.ReceiveMaximum, 1)}
	subscribe := &wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "$share/workers/jobs", QoS: 2}}}
	packets := subscribe.Append(connect.Append(nil, wire.V5), wire.V5)
	for id := range uint16(20) {
		packets = (&wire.Publish{Topic: "jobs", QoS: 2, PacketID: 2 + id}).Append(packets, wire.V5)
	}
	if _, err := worker.Write(packets); err != nil {
		t.Fatal(err)
	}
	await(t, b.log, `a full queue slows a publisher" group=\$share/workers/jobs publisher=worker`, 1)
	wantMetrics(t, b, "mq_held_publishers 1", "mq_full_queues 1", `mq_full_queue_stalled{filter="$share/workers/jobs"} 0`,
		`mq_full_queue_holds{filter="$share/workers/jobs",publisher="worker"} 1`)
}

func TestUnfinishedWebSocketRequestsAreBounded(t *testing.T) {
	t.Parallel()
	const request = "GET / HTTP/1.1\r\nHost: localhost\r\n"
	b := serveOn(t, "ws://127.0.0.1:0", "--metrics", "0", "--connect-timeout", "5m")
	for _, header := range []string{"Long: " + strings.Repeat("x", 30_000), strings.Repeat("A: b\r\n", 200)} {
		conn := dialBroker(t, b)
		fmt.Fprint(conn, request+header)
		if reply, _ := io.ReadAll(conn); !strings.HasPrefix(string(reply), "HTTP/1.1 4") {
			t.Errorf("the reply is %q", reply)
		}
	}
	var oldest []net.Conn
	for range 1024 + 100 {
		oldest = append(oldest, dialBroker(t, b))
	}
	for _, conn := range oldest[:100] {
		if _, err := conn.Read(make([]byte, 1)); err != io.EOF { //nolint:errorlint // a Read returns it bare
			t.Fatalf("the oldest were not closed: %v", err)
		}
	}
	run(t, "", append([]string{"mq", "pub", "--ws", "-q", "1", "t", "x"}, b.at()...)...)
	wantMetrics(t, b, `mq_refusals_total{request="websocket",reason="crowded-out"} 101`)
	if lines := strings.Count(b.log.String(), "not connected"); lines == 0 || lines > 100 {
		t.Errorf("%d warnings, want from 1 to 100", lines)
	}

	b = serveOn(t, "ws://127.0.0.1:0", "--connect-timeout", "50ms")
	fmt.Fprint(dialBroker(t, b), request)
	await(t, b.log, "did not finish its WebSocket request in time", 1)
}
