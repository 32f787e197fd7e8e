//go:build unix

package cmd_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

const edgeState = "$SYS/broker/connection/edge/state"

// watchAll subscribes to everything and to the bridge's state, and returns the log of "TOPIC QOS RETAIN PAYLOAD".
func watchAll(t *testing.T, b *broker, flags ...string) *testpeer.Log {
	t.Helper()
	flags = append(flags, "-F", "%t %q %r %p", "--on-ready", "echo ready >&2")
	p := startAt(t, b.port, "sub -V 5 -q 2 --retain-as-published -t # -t "+edgeState, flags...)
	await(t, &p.Stderr, "^ready", 1)
	return &p.Stdout
}

func send(t *testing.T, b *broker, lines ...string) {
	t.Helper()
	for _, line := range lines {
		wantExit(t, startAt(t, b.port, "pub "+line), 0)
	}
}

// messagesIn leaves out the bridge's state, and the marks that show when all has crossed.
func messagesIn(log *testpeer.Log) []string {
	lines := strings.Split(strings.TrimSpace(log.String()), "\n")
	return slices.Sorted(slices.Values(slices.DeleteFunc(lines, func(line string) bool {
		return strings.HasPrefix(line, "$SYS") || strings.HasSuffix(line, "mark")
	})))
}

// TestConfigBridgeForwardsAsMosquittoDoes runs one edge under both brokers, with a real mosquitto for its hub.
func TestConfigBridgeForwardsAsMosquittoDoes(t *testing.T) {
	t.Parallel()
	mosquitto := testpeer.Program(t, "mosquitto", "mosquitto")
	scenario := func(t *testing.T, settings string, program ...string) (atHub, atEdge []string) {
		hub := startMosquitto(t)
		send(t, hub, "-q 1 -r down/old x")
		hubSaw := watchAll(t, hub)
		d := newDeployment(t).start(openListener+"connection up\naddress 127.0.0.1:"+hub.port+"\nremote_clientid edge\n"+settings+`
topic sensors/# out 1 "" site/
topic # in 2 from-hub/ down/
topic shared/# both 1
topic "" out 0 here there`, program...)
		edge := d.broker(0)
		edgeSaw := watchAll(t, edge)
		await(t, edgeSaw, "/edge/state . 1 1$", 1)
		await(t, hubSaw, "/edge/state . 1 1$", 1)
		await(t, edgeSaw, "^from-hub/old", 1)
		await(t, hub.log, `edge 1 shared/#`, 1)

		send(t, edge, "-q 2 sensors/a 1", "-q 0 sensors/b 2", "-q 1 -r sensors/c 3", "-q 1 shared/e 4", "-q 1 here 5", "-q 1 private 6")
		send(t, hub, "-q 2 down/a 7", "-q 1 -r down/b 8", "-q 1 shared/h 9", "-q 1 site/sensors/z 10")
		await(t, edgeSaw, "^from-hub/a", 1)
		for round := 1; round <= 2; round++ { // the second is behind any echo of the first
			send(t, edge, "-q 1 shared/out mark")
			await(t, hubSaw, "^shared/out", round)
			send(t, hub, "-q 1 shared/in mark")
			await(t, edgeSaw, "^shared/in", round)
		}
		await(t, edgeSaw, "^sensors/a", 1)
		await(t, hubSaw, "^down/a", 1)
		d.stop()
		await(t, hubSaw, "/edge/state . 1 1$(?s:.*)/edge/state . 1 0$", 1)
		return messagesIn(hubSaw), messagesIn(edgeSaw)
	}
	for _, settings := range []string{
		"", "bridge_protocol_version mqttv31", "bridge_protocol_version mqttv50", "cleansession true\nlocal_clientid edge",
	} {
		inParallel(t, settings, func(t *testing.T) {
			wantHub, wantEdge := scenario(t, settings, mosquitto)
			hub, edge := scenario(t, settings)
			if !slices.Equal(hub, wantHub) || !slices.Equal(edge, wantEdge) || !slices.Contains(hub, "site/sensors/c 1 1 3") {
				t.Errorf("the hub saw\n%q, want\n%q\nthe edge saw\n%q, want\n%q", hub, wantHub, edge, wantEdge)
			}
		})
	}
}

// The hub is down at first, and the edge restarts. The edge's ACL and passwords do not apply to its bridge.
func TestConfigBridgeQueuesForAHubThatIsDown(t *testing.T) {
	t.Parallel()
	ca := testpeer.NewAuthority(t, "ca")
	own, device := ca.Issue(t, "hub", "127.0.0.1"), ca.Issue(t, "edge")
	remote := newDeployment(t).start(openListener+"log_type all\npassword_file "+passwordsOf(t, "edge")+fmt.Sprintf(`
listener $PORT1 127.0.0.1
certfile %s
keyfile %s
cafile %s
require_certificate true`, own.File, own.KeyFile, ca.File), testpeer.Program(t, "mosquitto", "mosquitto"))
	hub := remote.broker(0)
	hubSaw := watchAll(t, hub)
	remote.process.Signal(syscall.SIGSTOP)
	config := onLoopback + fmt.Sprintf(`persistence true
password_file %s
acl_file %s
connection up
addresses 127.0.0.1:$PORT1 127.0.0.1:%s
remote_clientid edge
remote_username edge
remote_password s3cret
bridge_cafile %s
bridge_certfile %s
bridge_keyfile %s
try_private false
topic t/# both 1`, passwordsOf(t, "ann"), fileWith(t, "user ann\ntopic t/#\ntopic read $SYS/#"),
		remote.ports[1], ca.File, device.File, device.KeyFile)

	d := newDeployment(t).start(config)
	await(t, watchAll(t, d.broker(0), as("ann")...), "/edge/state . 1 0$", 1)
	run(t, numbers(1, 200), slices.Concat([]string{"mq", "pub", "-q", "1", "-l", "t/n"}, d.broker(0).at(as("ann")...))...)
	d.process.Kill()

	d.start(config)
	edgeSaw := watchAll(t, d.broker(0), as("ann")...)
	remote.process.Signal(syscall.SIGCONT)
	await(t, hubSaw, "^t/n 1 0 200$", 1)
	if got := strings.Join(slices.DeleteFunc(strings.SplitAfter(hubSaw.String(), "\n"), func(line string) bool {
		return !strings.HasPrefix(line, "t/n")
	}), ""); strings.ReplaceAll(got, "t/n 1 0 ", "") != numbers(1, 200) {
		t.Errorf("the hub saw:\n%s", got)
	}
	await(t, hub.log, `as edge \(p2, c0, k60, u'edge'\)`, 1)
	send(t, hub, "-q 1 t/back x")
	await(t, edgeSaw, "^t/back", 1)
	if strings.Contains(edgeSaw.String(), "t/n") {
		t.Errorf("the edge's own messages came back:\n%s", edgeSaw)
	}

	hub.stop()
	await(t, edgeSaw, "/edge/state . 1 1$(?s:.*)/edge/state . 1 0$", 1)
	wantNoSecret(t, "the log", &d.process.Stderr)
}

func TestConfigBridgeStartsAgainAfterARefusal(t *testing.T) {
	t.Parallel()
	passwords := passwordsOf(t, "other")
	hub := newDeployment(t).start(onLoopback + "password_file " + passwords)
	d := newDeployment(t).start(openListener + "connection up\naddress 127.0.0.1:" + hub.ports[0] +
		"\nusername edge\npassword s3cret\ntopic t out 1")
	d.await("bridge up: .*not authorized.*trying again")
	send(t, d.broker(0), "-q 1 t meanwhile")
	hubSaw := watchAll(t, hub.broker(0), as("other")...)
	run(t, "", "mq", "passwd", "-b", passwords, "edge", "s3cret")
	hub.reload(onLoopback+"password_file "+passwords, "reloaded")
	await(t, hubSaw, "^t 1 0 meanwhile$", 1)
}

func TestConfigBridgeGoesOnPastWhatTheHubDenies(t *testing.T) {
	t.Parallel()
	hub := startServe(t, "--acl-file", fileWith(t, "topic up/open\ntopic read $SYS/#"))
	hubSaw := watchAll(t, hub)
	d := newDeployment(t).start(openListener + "connection up\naddress 127.0.0.1:" + hub.port +
		"\nbridge_protocol_version mqttv50\nnotifications false\ntopic up/# out 1\ntopic down/# in 1")
	d.await(`bridge up: .*down/#.*goes on without it`)
	send(t, d.broker(0), "-q 1 up/denied 1", "-q 1 up/open 2")
	await(t, hubSaw, "^up/open 1 0 2$", 1)
	d.await(`bridge up: .*"up/denied".*it is dropped`)
}

func TestConfigBridgeToItsOwnListener(t *testing.T) {
	t.Parallel()
	for _, address := range []string{"localhost", "127.0.0.1:1883", "127.0.0.2"} {
		config := fileWith(t, "listener 1883\nconnection loop\naddress "+address+"\ntopic # out")
		wantFailure(t, start(t, "mq", "serve", "--check", "-c", config), ":3: address: .* would feed itself")
	}
	// Only the resolver knows where this spelling leads.
	d := newDeployment(t).start(openListener + "connection loop\naddress LocalHost:$PORT0\ntopic # out")
	d.await("bridge loop: .* would feed itself")
}

// A bridge that skips the check of the host name still checks the authority, whatever else it sets.
func TestConfigBridgeInsecure(t *testing.T) {
	t.Parallel()
	ca := testpeer.NewAuthority(t, "ca")
	hub := serveOn(t, "mqtts://127.0.0.1:0", ca.Issue(t, "another name").Flags()...)
	config := openListener + "connection up\naddress 127.0.0.1:" + hub.port + "\ntopic t\nbridge_insecure true\nbridge_tls_version tlsv1.3\n"
	newDeployment(t).start(config + "bridge_cafile " + ca.File).await("bridge up is connected")
	newDeployment(t).start(config + "bridge_cafile " + testpeer.NewAuthority(t, "other").File).await("bridge up: .*unknown authority")
}
