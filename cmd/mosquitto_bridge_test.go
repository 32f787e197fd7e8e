//go:build unix

package cmd_test

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"example.com/mq/internal/testpeer"
)

const bridgeState = "$SYS/broker/connection/edge/state"

// A site is one end of a bridge: a broker that keeps its state, and a subscriber to all of it.
type site struct {
	*testing.T
	launch  func(t *testing.T, dir string) (*testpeer.Process, *broker)
	dir     string
	process *testpeer.Process
	broker  *broker
	watcher *testpeer.Process
	marks   int
}

func mqHub(flags ...string) func(*testing.T, string) (*testpeer.Process, *broker) {
	return func(t *testing.T, dir string) (*testpeer.Process, *broker) {
		p := start(t, append([]string{"mq", "serve", "-v", "-p", "0", "--data-dir", dir}, flags...)...)
		port := await(t, &p.Stderr, `listening on mqtt://127\.0\.0\.1:(\d+)\n`, 1)[1]
		return p, &broker{port: port, log: &p.Stderr}
	}
}

func storingMosquitto(config ...string) func(*testing.T, string) (*testpeer.Process, *broker) {
	return func(t *testing.T, dir string) (*testpeer.Process, *broker) {
		m := testpeer.StartMosquitto(t, append([]string{"persistence true", "persistence_location " + dir + "/"}, config...)...)
		return m.Process, &broker{port: strconv.Itoa(m.Port), log: m.Log}
	}
}

func (s *site) start() {
	s.dir = cmp.Or(s.dir, s.TempDir())
	s.process, s.broker = s.launch(s.T, s.dir)
}

// stopAndAwaitOffline returns when a new watcher at the other end has seen the bridge go down.
func (s *site) stopAndAwaitOffline(other *site) {
	other.watch()
	s.process.Signal(syscall.SIGTERM)
	wantExit(s, s.process, 0)
	await(s, &other.watcher.Stdout, `/state\|0\|`, 1)
}

func (s *site) client(role string, flags ...string) []string {
	return slices.Concat(mosquittoClient(s.T, role), s.broker.at("-V", "5"), flags)
}

// publish takes "QOS TOPIC PAYLOAD", and further flags.
func (s *site) publish(messages ...string) {
	for _, m := range messages {
		f := strings.Split(m, " ")
		run(s, "", s.client("pub", append([]string{"-q", f[0], "-t", f[1], "-m", f[2]}, f[3:]...)...)...)
	}
}

func (s *site) watch() {
	s.marks++
	id := fmt.Sprint("watcher", s.marks)
	s.watcher = start(s, s.client("sub", "-i", id, "-q", "2", "--retain-as-published", "-F", "%t|%p|q%q|r%r|%P",
		"-D", "connect", "receive-maximum", "65535", // mosquitto 2.0.11 overruns a smaller one
		"-t", bridgeState, "-t", "#")...)
	await(s, s.broker.log, `client=`+id+` filter=#|`+id+` 2 #`, 1)
}

// sendMark returns when a mark that s publishes has reached a site, behind all that came before.
func (s *site) sendMark(topic string, to *site) {
	to.marks++
	mark := strconv.Itoa(to.marks)
	s.publish("2 " + topic + " " + mark)
	await(s, &to.watcher.Stdout, "^"+topic+`\|`+mark+`\|`, 1)
}

// takeSeen ends the watcher. It gives each topic's messages in the order that they came.
func (s *site) takeSeen() []string {
	s.sendMark("mark/own", s)
	s.watcher.Kill()
	lines := strings.FieldsFunc(s.watcher.Stdout.String(), func(r rune) bool { return r == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "mark/") })
	topic := func(line string) string { return line[:strings.IndexByte(line, '|')] }
	slices.SortStableFunc(lines, func(a, b string) int { return cmp.Compare(topic(a), topic(b)) })
	return lines
}

// A bridgePair is a real mosquitto, the edge, and a hub that it has a bridge to.
type bridgePair struct {
	hub, edge *site
	relay     *testpeer.Relay
	saw       map[string][]string
}

func startBridgePair(t *testing.T, hub func(*testing.T, string) (*testpeer.Process, *broker), config ...string) *bridgePair {
	b := &bridgePair{hub: &site{T: t, launch: hub}, relay: testpeer.StartRelay(t), saw: map[string][]string{}}
	b.edge = &site{T: t, launch: storingMosquitto(slices.Concat(
		[]string{"connection up", "address " + b.relay.Address, "remote_clientid edge", "restart_timeout 1"},
		config, []string{"topic mark/up out 2", "topic mark/down in 2"})...)}
	b.hub.start()
	b.edge.start()
	return b
}

func (b *bridgePair) watch() {
	b.hub.watch()
	b.edge.watch()
}

func (b *bridgePair) connect() {
	const subscribed = `client=edge filter=mark/down|edge 2 mark/down`
	before := strings.Count(b.hub.broker.log.String(), "filter=mark/down") +
		strings.Count(b.hub.broker.log.String(), "edge 2 mark/down")
	b.relay.Admit("127.0.0.1:" + b.hub.broker.port)
	await(b.hub, b.hub.broker.log, subscribed, before+1)
	b.settle()
}

// settle sends a mark up, down and up again, so that any echo of earlier messages has arrived too.
func (b *bridgePair) settle() {
	b.edge.sendMark("mark/up", b.hub)
	b.hub.sendMark("mark/down", b.edge)
	b.edge.sendMark("mark/up", b.hub)
}

func (b *bridgePair) record(phase string) {
	b.saw[phase+": hub"] = b.hub.takeSeen()
	b.saw[phase+": edge"] = b.edge.takeSeen()
}

// runScenario takes a bridge through an ordinary life, and returns what each end saw.
func (b *bridgePair) runScenario() map[string][]string {
	b.edge.publish("1 home/e/old kept -r", "1 private/e no -r")
	b.hub.publish("1 site1/h/old kept -r", "1 site2/h no -r")
	b.watch()
	b.connect()
	b.edge.publish("0 home/e/0 a", "1 home/e/1 b -D publish user-property k v", "2 home/e/2 c", "1 home/e/new kept -r",
		"1 home/e/old  -r")
	b.hub.publish("0 site1/h/0 a", "1 site1/h/1 b -D publish user-property k v", "2 site1/h/2 c", "1 site1/h/new kept -r",
		"1 site1/h/old  -r")
	b.settle()
	b.record("1 live")

	b.hub.stopAndAwaitOffline(b.edge)
	b.edge.watcher.Kill()
	b.edge.publish("1 home/e/1 queued", "2 home/e/2 queued")
	b.hub.start()
	b.hub.publish("1 site1/h/1 queued", "2 site1/h/2 queued")
	b.watch()
	b.connect()
	b.record("2 the hub restarts")

	b.edge.stopAndAwaitOffline(b.hub)
	b.hub.publish("1 site1/h/1 missed", "2 site1/h/2 missed", "1 site1/h/new changed -r")
	b.edge.start()
	b.edge.watch()
	b.connect()
	b.record("3 the edge restarts")

	b.watch()
	b.record("4 retained")
	return b.saw
}

// allowForKnownDifferences changes what came through a mosquitto hub in the two ways that
// docs/bridges.md lists.
func allowForKnownDifferences(t *testing.T, saw map[string][]string, direction string) {
	saw["2 the hub restarts: hub"] = slices.Insert(saw["2 the hub restarts: hub"], 0, bridgeState+"|0|q1|r1|")
	if direction != "both" {
		return
	}
	for _, phase := range []string{"2 the hub restarts: edge", "3 the edge restarts: edge"} {
		echo := slices.Index(saw[phase], "home/e/new|kept|q1|r1|") + 1
		if echo == 0 {
			t.Fatalf("%s lacks the edge's retained message: %q", phase, saw[phase])
		}
		saw[phase] = slices.Delete(saw[phase], echo, echo+1)
	}
}

func TestBridgeSeesNoDifferenceFromAMosquittoHub(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"mqttv31", "mqttv311", "mqttv50"} {
		for _, direction := range []string{"in", "out", "both"} {
			t.Run(version+"/"+direction, func(t *testing.T) {
				t.Parallel()
				config := []string{"bridge_protocol_version " + version, "topic # " + direction + " 2 home/ site1/"}
				want := startBridgePair(t, storingMosquitto(), config...).runScenario()
				got := startBridgePair(t, mqHub(), config...).runScenario()
				allowForKnownDifferences(t, want, direction)
				if diff := gocmp.Diff(want, got); diff != "" {
					t.Errorf("(-mosquitto +mq):\n%s", diff)
				}
			})
		}
	}
}

func wantLines(t *testing.T, what string, got []string, want ...string) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestDefaultBridgeCarriesOneCopyEachWay(t *testing.T) {
	t.Parallel()
	b := startBridgePair(t, mqHub(), "topic s/# both 1")
	b.watch()
	b.connect()
	b.edge.publish("1 s/up 1", "1 s/up 2 -r")
	b.hub.publish("1 s/down 1", "1 s/down 2 -r")
	b.settle()
	both := []string{"s/down|1|q1|r0|", "s/down|2|q1|r1|", "s/up|1|q1|r0|", "s/up|2|q1|r1|"}
	wantLines(t, "hub", b.hub.takeSeen(), append([]string{bridgeState + "|1|q1|r1|"}, both...)...)
	wantLines(t, "edge", b.edge.takeSeen()[2:], both...) // The first two are the edge's own reports of its state.
}

func TestBridgeCarriesABurst(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"mqttv311", "mqttv50"} {
		for _, qos := range []string{"1", "2"} {
			t.Run(version+"/"+qos, func(t *testing.T) {
				t.Parallel()
				b := startBridgePair(t, mqHub(), "bridge_protocol_version "+version, "topic s/# both 2", "notifications false")
				b.watch()
				b.connect()
				var want []string
				for _, from := range []struct {
					*site
					topic string
				}{{b.hub, "s/down"}, {b.edge, "s/up"}} {
					run(t, numbers(0, 2000), append([]string{"mq", "pub", "-q", qos, "-l", from.topic}, from.broker.at()...)...)
					for n := range strings.FieldsSeq(numbers(0, 2000)) {
						want = append(want, from.topic+"|"+n+"|q"+qos+"|r0|")
					}
				}
				b.settle()
				wantLines(t, "hub", b.hub.takeSeen()[1:], want...) // The first is the broker's report that the bridge is up.
				wantLines(t, "edge", b.edge.takeSeen(), want...)
			})
		}
	}
}

// mosquitto drops what its ACL denies, so its users' bridges run with no rule for their state.
func TestBridgeWithoutARuleForItsState(t *testing.T) {
	t.Parallel()
	rules := fileWith(t, "topic s/#\ntopic mark/#\ntopic read $SYS/#\n")
	b := startBridgePair(t, mqHub("--acl-file", rules), "topic # out 1")
	b.relay.Admit("127.0.0.1:" + b.hub.broker.port)
	await(t, b.hub.broker.log, `not connected.*will: it may not publish to .*/edge/state.*--when-denied drop`, 1)

	b = startBridgePair(t, mqHub("--acl-file", rules, "--when-denied", "drop"), "topic s/# out 1", "topic denied out 1")
	b.watch()
	b.connect()
	b.edge.publish("1 denied x", "1 s/allowed y")
	b.settle()
	wantLines(t, "hub", b.hub.takeSeen(), bridgeState+"|1|q1|r1|", "s/allowed|y|q1|r0|")
	await(t, b.hub.broker.log, `refused publishes.*client=edge.*publish to \\"denied`, 1)
}
