package cmd_test

import (
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

// A pairing is one broker with one kind of client, on one protocol version.
type pairing struct {
	*testing.T
	broker        *broker
	sub, pub      []string // the start of each command line
	subscriptions int
}

// withEveryPairing runs a test with others' clients on mq serve, and with mq's
// clients on mosquitto and on mq serve.
func withEveryPairing(t *testing.T, test func(*pairing)) {
	for name, setup := range map[string]struct {
		broker func(testing.TB, ...string) *broker
		client clientOf
	}{
		"mosquitto clients on mq serve": {startServe, mosquittoClient},
		"python on mq serve": {startServe, func(t *testing.T, role string) []string {
			return []string{testpeer.Python(t), "testdata/paho_client.py", role}
		}},
		"mq on mosquitto": {startMosquitto, mqClient},
		"mq on mq serve":  {startServe, mqClient},
	} {
		for _, version := range []string{"31", "311", "5"} {
			t.Run(name+"/"+version, func(t *testing.T) {
				t.Parallel()
				b := setup.broker(t)
				common := []string{"-p", b.port, "-V", version, "-q", "1"}
				test(&pairing{
					T: t, broker: b, sub: append(setup.client(t, "sub"), common...), pub: append(setup.client(t, "pub"), common...),
				})
			})
		}
	}
}

func (p *pairing) publish(stdin string, flags ...string) {
	run(p, stdin, slices.Concat(p.pub, flags)...)
}

// deliveries subscribes one client to each filter, runs act, and returns the lines
// that each got. A last message on another topic shows that nothing more is coming.
func (p *pairing) deliveries(filters []string, act func()) (lines [][]string) {
	var subscribers []*testpeer.Process
	for _, filter := range filters {
		subscribers = append(subscribers, start(p, slices.Concat(p.sub, []string{"-v", "-t", filter, "-t", "end"})...))
	}
	p.subscriptions += 2 * len(filters)
	await(p, p.broker.log, p.broker.subscribed, p.subscriptions)
	act()
	p.publish("", "-t", "end", "-m", "now")
	for _, s := range subscribers {
		before := await(p, &s.Stdout, `(?s)\A(.*)^end now\n`, 1)[1]
		lines = append(lines, slices.Collect(strings.Lines(before)))
		s.Kill()
	}
	return lines
}

func (p *pairing) wantCounts(lines [][]string, want ...int) {
	p.Helper()
	if !slices.EqualFunc(lines, want, func(got []string, n int) bool { return len(got) == n }) {
		p.Errorf("got %q, want %v messages", lines, want)
	}
}

func TestRetainedTree(t *testing.T) {
	t.Parallel()
	topics := []string{
		"home/kitchen/temperature", "home/kitchen/humidity", "home/garage/temperature",
		"home/garage/door", "home", "office/desk/temperature",
	}
	filters := []string{"home/+/temperature", "home/kitchen/#", "home/#", "home/+/#", "+/+/temperature"}
	withEveryPairing(t, func(p *pairing) {
		for _, topic := range topics {
			p.publish("", "-r", "-t", topic, "-m", "value")
		}
		p.wantCounts(p.deliveries(filters, func() {}), 2, 2, 5, 4, 3)
		for _, topic := range topics {
			p.publish("", "-r", "-t", topic, "-n")
		}
		p.wantCounts(p.deliveries([]string{"home/#", "office/#"}, func() {}), 0, 0)
	})
}

func TestTwoWorkers(t *testing.T) {
	t.Parallel()
	const jobs = "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n"
	var want []string
	for job := range strings.Lines(jobs) {
		want = append(want, "jobs "+job)
	}
	withEveryPairing(t, func(p *pairing) {
		filters := []string{"$share/workers/jobs", "$share/workers/jobs", "$share/alerts/jobs", "jobs"}
		got := p.deliveries(filters, func() { p.publish(jobs, "-t", "jobs", "-l") })
		p.wantCounts(got, 5, 5, 10, 10)
		workers := slices.Sorted(slices.Values(slices.Concat(got[0], got[1])))
		if !slices.Equal(workers, want) || !slices.Equal(got[2], want) || !slices.Equal(got[3], want) {
			p.Errorf("got %q, want %q for each group and subscriber", got, want)
		}
	})
}

func TestPahoReconnectsUnderOneID(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	sub := start(t, append([]string{"mq", "sub", "-C", "501", "t/#"}, b.at()...)...)
	await(t, b.log, b.subscribed, 1)
	run(t, "", testpeer.Python(t), "testdata/paho_single.py", b.port, "311", "500")
	run(t, "", append([]string{"mq", "pub", "-i", "device", "t/data", "501"}, b.at()...)...)
	wantExit(t, sub, 0)
	wantStdout(t, sub, numbers(1, 501))
}
