//go:build unix

package cmd_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

func TestWhyNamesEachCause(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ filter, topic, cause, fix string }{
		{"home/+/temp", "Home/hall/temp", "letter case", `'Home/+/temp'`},
		{"home/+/temp", "home/hall/s1/temp", "a level too many", `'home/+/+/temp'`},
		{"home", "home/hall/temp", "too many levels", `'home/#'`},
		{"home/+/temp", "home/temp", "a level too few", `'home/temp'`},
		{"home/#", "/home/hall", "a leading slash", `'/home/#'`},
		{"home/+/", "home/hall", "a trailing slash", `'home/+'`},
		{"home/temp", "home//temp", "a double slash", `'home//temp'`},
		{"home/temp", "home/temp ", "spaces or invisible characters", `'home/temp '`},
		{"home/temp", "home/\u202etemp", "spaces or invisible characters", `$'home/\u202etemp'`},
		{"home/temprature", "home/temperature", "a likely typo", `'home/temperature'`},
		{"home/*/temp", "home/hall/temp", "a wildcard that MQTT does not have", `'home/+/temp'`},
		{"home.temp", "home/temp", "dots in place of slashes", `'home/temp'`},
		{"/g/jobs", "jobs", "a lost or misspelled $share", `'$share/g/jobs'`},
		{"$share/g/ada's/`x`", "Ada's/`x`", "letter case", "'$share/g/Ada'\\''s/`x`'"},
		{"+/broker/version", "$SYS/broker/version", "a $ topic", `'$SYS/broker/version'`},
		{"SYS/broker/version", "$SYS/broker/version", "a $ topic", `'$SYS/broker/version'`},
		{"$sys/broker/version", "$SYS/broker/version", "letter case", `'$SYS/broker/version'`},
	} {
		t.Run(c.cause, func(t *testing.T) {
			t.Parallel()
			b := startMosquitto(t)
			publish := "mq pub -q 1 '" + strings.ReplaceAll(c.topic, "'", `'\''`) + "' x"
			topic := strconv.Quote(c.topic)
			if c.topic[0] == '$' {
				publish, topic = "true", topic+" (retained)"
			}
			wantSaid(t, whyAfter(t, b.port, publish, c.filter), "near miss on "+topic+": "+c.cause+"\n",
				"hint: try "+c.fix+"\n", "!\u202e")
			if c.fix[0] == '\'' { // the fix works as it is pasted
				command := exec.Command("sh", "-c", `mq sub -C 1 -F %t -p "$0" --on-ready "$1" `+c.fix, b.port, publish)
				p := testpeer.Start(t, command)
				wantExit(t, p, 0)
				wantStdout(t, p, c.topic+"\n")
			}
		})
	}
}

func TestWhyDoesNotFlood(t *testing.T) {
	t.Parallel()
	var traffic strings.Builder
	for i := range 200 {
		for _, topic := range []string{"Home/%d/temp", "office/%d/door", "home/%d/door"} {
			fmt.Fprintf(&traffic, `{"topic":"`+topic+`","payload":"x","qos":1}`+"\n", i)
		}
		fmt.Fprintf(&traffic, `{"topic":"home/a/temp%s","payload":"x","qos":1}`+"\n", strings.Repeat(" ", i+1))
	}
	stderr := whyAfter(t, startMosquitto(t).port, "mq pub --json <"+fileWith(t, traffic.String()), "home/+/temp")
	wantSaid(t, stderr, "400 messages nearly matched, 197 with a fix that was not shown", "!office", "!door")
	if strings.Count(stderr, ": letter case\n") != 1 || strings.Count(stderr, "near miss on") != 4 {
		t.Errorf("want one near miss for the case and three for the spaces:\n%s", stderr)
	}
}

func TestWhyWithSeveralFilters(t *testing.T) {
	t.Parallel()
	stderr := whyAfter(t, startMosquitto(t).port, "for t in A/x b/X c/x; do mq pub -q 1 $t x; done", "a/x", "A/x", "b/x",
		"C/x", "-T", "c/#")
	wantSaid(t, stderr, `near miss on "b/X" for 'b/x'`, `!near miss on "A/x"`, `!near miss on "c/x"`)

	many := strings.Fields(numbers(1, 40))
	wantSaid(t, whyAfter(t, startMosquitto(t).port, "true", many...), "only the first 32 filters", "'32' got nothing", "!'33'")
}

func TestWhyReportsTheSuback(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, "max_qos 1")
	wantSaid(t, whyAfter(t, b.port, "true", "-q", "2", "a"), "granted 'a', but lowered it from QoS 2 to QoS 1")
	wantSaid(t, whyAfter(t, b.port, "true", "-q", "1", "-V", "311", "--quiet", "a"), "granted 'a' at QoS 1", "MQTT 3.1.1")
}

func TestWhyOnSilence(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, "acl_file "+fileWith(t, "user bob\ntopic open/#\ntopic write secret/#\n"))
	for command, want := range map[string]string{
		"true":                            "'secret/#' was silent, and so was '#'",
		"mq pub -u bob -q 1 secret/key x": "'secret/#' was silent, and so was '#'",
		"mq pub -u bob -q 1 open/door x":  "'secret/#' was silent, while other branches had 1 message",
	} {
		wantSaid(t, whyAfter(t, b.port, command, "-u", "bob", "-P", "hunter2", "secret/key"),
			fmt.Sprintf(`at localhost:%s, as user "bob": %s`, b.port, want),
			"either nothing was published there, or access rules hide it", "!hunter2", "!refused")
	}
	wantSaid(t, whyAfter(t, b.port, "mq pub -u bob -q 1 open/door x", "-u", "bob", "open/window"),
		"'open/#' had 1 message, on no topic like it", "mq tree 'open/#'")
}

func TestWhyNarrowsWhenRefused(t *testing.T) {
	t.Parallel()
	b := startRefusingMosquitto(t)
	wantSaid(t, whyAfter(t, b.port, "mq pub -q 1 home/hall/temp x", "home/hall/Temp"),
		"request for '#' was refused: not authorized (code 135)", "watching 'home/#' on", "try 'home/hall/temp'")
	wantSaid(t, whyAfter(t, b.port, "true", "home/hall/temp"), "'home/hall/#' was silent\n")

	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "home/state", "x")
	for filter, want := range map[string][]string{
		"$share/g/home/a": {"the plain filter 'home/a' is allowed"},
		"$share/g/work/a": {"the plain filter 'work/a' is also refused", "allows no filter that would show the traffic"},
		"Home/state":      {"try 'home/state'"},
	} {
		p := startWhy(t, b.port, filter, "home/other")
		wantExit(t, p, 135)
		wantSaid(t, p.Stderr.String(), want[0], "the broker refused '"+filter+"': not authorized (code 135)",
			"was not granted at localhost:"+b.port+", as an anonymous user",
			"'home/other' got nothing, since a refused filter ends the run")
		p = startWhy(t, b.port, filter)
		wantExit(t, p, 135)
		wantSaid(t, p.Stderr.String(), want...)
	}
}

func TestWhyNarrowsWhenTheBrokerHangsUp(t *testing.T) {
	t.Parallel()
	port := startFilteringProxy(t, startMosquitto(t), func(_ int, sent []byte) bool {
		return !subscribesTo(sent, "#") && !subscribesTo(sent, "home/#") && !subscribesTo(sent, "$share/g/home/hall")
	})
	wantSaid(t, whyAfter(t, port, "mq pub -q 1 home/hall/temp x", "home/hall/Temp"),
		"'#' and 'home/#' was answered by closing the connection", "watching 'home/hall/#' on", "try 'home/hall/temp'")

	p := startWhy(t, port, "$share/g/home/hall")
	wantExit(t, p, 1)
	wantSaid(t, p.Stderr.String(), "no SUBACK came", "the plain filter 'home/hall' is allowed")
}

func TestWhyGivesUpOnABrokerThatAlwaysHangsUp(t *testing.T) {
	t.Parallel()
	var connections atomic.Int64
	port := startFilteringProxy(t, startMosquitto(t), func(n int, sent []byte) bool {
		connections.Store(max(connections.Load(), int64(n)))
		return n == 1 || wire.TypeOf(sent[0]) != wire.TypeSubscribe
	})
	wantSaid(t, whyAfter(t, port, "true", "a/b/c/d/e/f/g", "h/i/j"), "cannot watch", "the cause is unknown", "!silent")
	if n := connections.Load(); n != 1+8 {
		t.Errorf("%d connections, want 9", n)
	}
}

func TestWhyInAGroup(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	other := start(t, "mq", "sub", "-p", b.port, "-C", "3", "$share/g/jobs")
	await(t, b.log, b.subscribed, 1)
	p := startWhy(t, b.port, "$share/g/jobs", "--on-ready", "seq 6 | mq pub -l jobs")
	await(t, &p.Stderr, `did not come here: other members of the group "g"`, 1)
	await(t, &p.Stdout, `\d\n`, 3)
	wantExit(t, other, 0)
	wantSaid(t, interrupt(t, p), "got 3 messages", "3 of 6 messages that matched '$share/g/jobs'")
	if got := strings.Fields(p.Stdout.String() + other.Stdout.String()); len(got) != 6 {
		t.Errorf("the members got %q", got)
	}

	p = startWhy(t, b.port, "$queue/jobs", "--on-ready", "mq pub jobs x")
	await(t, &p.Stderr, `this broker does not know \$queue/\n.*try '\$share/queue/jobs'`, 1)
	wantSaid(t, whyAfter(t, b.port, "mq pub -q 1 brief x", "$queue/brief"), "this broker does not know $queue/")
}

func TestWhyOnRetainedMessages(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		start      func(testing.TB, ...string) *broker
		args, want string
	}{
		// Mosquitto 2.0.11 sends retained messages to groups.
		{
			startServe, "$share/g/state",
			"a shared subscription gets no retained messages\nmq: hint: read it with the plain filter 'state'",
		},
		{startMosquitto, "-R state", `a retained message on "state" matches 'state', but did not come here: -R leaves`},
		{startMosquitto, "--retain-handling never state", "--retain-handling never leaves"},
		{startMosquitto, "-D connect maximum-packet-size 90 state", "over the maximum-packet-size of 90"},
	} {
		t.Run(c.args, func(t *testing.T) {
			t.Parallel()
			b := c.start(t)
			run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "state", strings.Repeat("x", 100))
			p := startWhy(t, b.port, strings.Fields(c.args)...)
			await(t, &p.Stderr, regexp.QuoteMeta(c.want), 1)
		})
	}
}

func TestWhyOnAKeptSubscription(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	args := strings.Fields("-c -i keeper --retain-handling new state")
	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "state", "x")
	run(t, "", append([]string{"mq", "sub", "-C", "1", "-p", b.port}, args...)...)
	await(t, &startWhy(t, b.port, args...).Stderr, "--retain-handling new leaves those out", 1)
}

func TestWhyOnWhatCameButDidNotShow(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "a/kept", "x")
	p := startWhy(t, b.port, "-V", "311", "-R", "-T", "a/noise", "-C", "1", "a/+", "--on-ready",
		"mq pub -q 1 a/noise x; mq pub -n -t a/empty")
	wantExit(t, p, 0)
	wantSaid(t, p.Stderr.String(), "got 3 messages; -T left out 1; -R left out 1 that the broker had retained; 1 had an empty payload", "!warning")
}

func TestWhyOnRulesForAClientID(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, "acl_file "+fileWith(t, "topic write #\npattern read to/%c\n"))
	p := startWhy(t, b.port, "-i", "me", "to/+", "--on-ready", "mq pub to/me-why x")
	await(t, &p.Stderr, "did not come here: the broker may have rules for this client id", 1)
}

func TestWhyWatcherHasNoSessionWillOrGroup(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, "log_type debug")
	whyAfter(t, b.port, "true", strings.Fields("-i me -c -q 2 --will-topic gone $share/g/jobs $share/g/$queue/x $share/g/$share/h/x queue/x")...)
	await(t, b.log, `as me-why \(p5, c1, .*\n.*No will message`, 1)
	await(t, b.log, `DISCONNECT from me-why`, 1)
	var subscriptions []string
	for _, line := range regexp.MustCompile(`(?m)^\d+: me-why (\d .*)`).FindAllStringSubmatch(b.log.String(), -1) {
		subscriptions = append(subscriptions, line[1])
	}
	if !slices.Equal(subscriptions, []string{"0 #"}) {
		t.Errorf("the watcher subscribed to %q", subscriptions)
	}
}

func TestWhyChangesNeitherStdoutNorStatus(t *testing.T) {
	t.Parallel()
	const publish = "mq pub -q 1 A x; mq pub -q 1 b 1; mq pub -q 1 a 2"
	for _, c := range []struct {
		args, onReady, stdout string
		status                int
	}{
		{"-C 2 -v a b", publish, "b 1\na 2\n", 0},
		{"-C 1 -T b a b", publish, "2\n", 0},
		{"-C 1 kept", "mq pub -q 1 A x", "old\n", 0},
		{"-C 1 kept", "false", "", 1},
		{"-W 0.3 c", "true", "", 27},
		{"-E c", "true", "", 0},
		{"--idle 50ms c", publish, "", 0},
		{"--expect-none -W 0.1 c", publish, "", 0},
		{"--expect-none -W 1m a", publish, "2\n", 1},
		{"--retained-only kept a", publish, "old\n", 0},
		{"-C 1 a --serve -p 0", publish, "2\n", 0},
		{"-d -i me -E c", "true", "Client me sending CONNECT\nClient me received CONNACK (0)\n" +
			"Client me sending SUBSCRIBE (Mid: 1, Topic: c, QoS: 0, Options: 0x00)\nClient me received SUBACK\nSubscribed (mid: 1): 0\nClient me sending DISCONNECT\n", 0},
	} {
		t.Run(c.args, func(t *testing.T) {
			t.Parallel()
			b := startMosquitto(t)
			run(t, "", "mq", "pub", "-p", b.port, "-r", "-q", "1", "kept", "old")
			noWatcher := startFilteringProxy(t, b, func(_ int, sent []byte) bool { return !bytes.Contains(sent, []byte("me-why")) })
			for _, flags := range []string{"-p " + b.port, "--why -p " + b.port, "--why -i me -p " + noWatcher} {
				p := start(t, append(strings.Fields("mq sub "+flags+" "+c.args), "--on-ready", c.onReady)...)
				wantExit(t, p, c.status)
				if p.Stdout.String() != c.stdout && c.onReady != "false" { // A failing --on-ready races with the message.
					t.Errorf("with %s, stdout is %q, want %q", flags, &p.Stdout, c.stdout)
				}
				if strings.HasPrefix(flags, "--why") {
					wantSaid(t, p.Stderr.String(), "' got ")
				}
			}
		})
	}
}

func TestWhyWithAWatcherThatHangs(t *testing.T) {
	t.Parallel()
	port := startFilteringProxy(t, startMosquitto(t), func(_ int, sent []byte) bool {
		if bytes.Contains(sent, []byte("me-why")) {
			<-t.Context().Done()
		}
		return true
	})
	p := startWhy(t, port, "-i", "me", "-C", "1", "-W", "2.9", "a", "--on-ready", "mq pub a x") // less than the wait for the watcher
	wantExit(t, p, 0)
	wantSaid(t, p.Stderr.String(), "the watcher is not ready after 3s", "did not answer in time", "'a' got 1 message")
}

func TestWhyTellsAStallFromSilence(t *testing.T) {
	t.Parallel()
	port := startFilteringProxy(t, startMosquitto(t), func(_ int, sent []byte) bool {
		if wire.TypeOf(sent[0]) == wire.TypeUnsubscribe {
			<-t.Context().Done()
		}
		return true
	})
	wantSaid(t, whyAfter(t, port, "true", "a"), "may have stalled")
}

// On a broker that has stalled, two waits in a row would add up.
func TestWhyEndsItsWatchWhileSubLeaves(t *testing.T) {
	t.Parallel()
	watchEnds := make(chan struct{})
	endWatch := sync.OnceFunc(func() { close(watchEnds) })
	port := startFilteringProxy(t, startMosquitto(t), func(n int, sent []byte) bool {
		if wire.TypeOf(sent[0]) == wire.TypeUnsubscribe {
			endWatch()
		} else if n == 1 && wire.TypeOf(sent[0]) == wire.TypeDisconnect {
			select {
			case <-watchEnds:
			case <-t.Context().Done():
			}
		}
		return true
	})
	// With this property, sub fails unless its DISCONNECT gets through.
	wantSaid(t, whyAfter(t, port, "true", "a", "-x", "1", "-D", "disconnect", "session-expiry-interval", "1"), "'a' got nothing")
}

func TestWhyOutlivesTheReaderOfItsReport(t *testing.T) {
	t.Parallel()
	gone, stderr, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	gone.Close()
	defer stderr.Close()
	sub := exec.CommandContext(t.Context(), "mq", "sub", "--why", "a", "--serve", "-p", "0", "-C", "1", "--quiet", "--on-ready",
		"mq pub a 1")
	sub.Stderr = stderr
	if err := sub.Run(); err != nil {
		t.Errorf("--why changed the outcome: %v", err)
	}
}

func TestWhyDoesNotDisplaceSub(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t, "use_username_as_clientid true")
	wantSaid(t, whyAfter(t, b.port, "true", "-u", "bob", "a"), "a second connection would replace the first")
	b = startServe(t, "--max-connections", "1")
	wantSaid(t, whyAfter(t, b.port, "true", "a"), "cannot watch for near misses", "refused the connection")
}

func TestWhyFollowsSubToItsBroker(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	p := start(t, "mq", "sub", "--why", "--brokers", deadURL(t)+","+urls(b.port), "a", "--on-ready", "mq pub A x")
	await(t, &p.Stderr, "try 'A'", 1)
	b.stop()
	await(t, &p.Stderr, "stopped watching early: lost the connection", 1)

	p = start(t, "mq", "sub", "--why", "--brokers", deadURL(t), "-u", "bob", "a")
	wantExit(t, p, 1)
	await(t, &p.Stderr, `without a connection; tried .*dead as user "bob"`, 1)
}

func TestWhySummarizesOnASignal(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	for flags, status := range map[string]int{"a": 0, "-C 1 a": 143} {
		p := startWhy(t, b.port, strings.Fields(flags)...)
		await(t, &p.Stderr, "watching '#'", 1)
		p.Signal(syscall.SIGTERM)
		wantExit(t, p, status)
		wantSaid(t, p.Stderr.String(), "'a/#' was silent")
	}
}

func TestWhyStopsWatchingAndSubGoesOn(t *testing.T) {
	t.Parallel()
	for limit, args := range map[string][]string{
		"after 100ms":                     {"--why-for", "100ms"},
		"at the limit of 100000 messages": {"--on-ready", "mq pub --repeat 100000 other x"},
		"at the limit of 64 MiB":          {"--on-ready", "head -c 1048576 /dev/zero | mq pub -s --repeat 64 -t other"},
	} {
		t.Run(limit, func(t *testing.T) {
			t.Parallel()
			b := startServe(t, "-v=false")
			p := startWhy(t, b.port, append(args, "-C", "1", "a")...)
			await(t, &p.Stderr, "stopped watching "+limit+".*\n.*'a' got nothing", 1)
			run(t, "", "mq", "pub", "-p", b.port, "a", "late")
			wantExit(t, p, 0)
			wantStdout(t, p, "late\n")
		})
	}
}

func TestWhyUsage(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{"--why-for 1 a": "--why-for needs --why", "--why -U a": "--why needs a filter"} {
		p := start(t, strings.Fields("mq sub "+args)...)
		wantExit(t, p, 1)
		wantSaid(t, p.Stderr.String(), want)
	}
}
