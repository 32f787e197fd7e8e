//go:build unix

package cmd_test

import (
	"encoding/json"
	"io"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/mqtt/wire"
)

type probeReport struct {
	Broker, Protocol, Prefix string
	Checks                   map[string]struct{ Result, Detail string }
	Spread                   struct{ Strategy string }
	Limits                   map[string]struct {
		Value     *int
		Announced bool
	}
}

func probeJSON(t *testing.T, flags ...string) (report probeReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(run(t, "", append([]string{"mq", "probe", "--json"}, flags...)...)), &report); err != nil {
		t.Fatal(err)
	}
	return report
}

// wantDocumented compares a report with one broker's column of the table in docs/probe.md.
func wantDocumented(t *testing.T, report probeReport, column int) {
	t.Helper()
	want, got := map[string]string{}, map[string]string{"spread": report.Spread.Strategy}
	rows := regexp.MustCompile("(?m)^\\| `(\\S+)` \\| (\\S+) \\| (\\S+) \\| (\\S+) \\| (\\S+) \\|$")
	for _, row := range rows.FindAllStringSubmatch(mustRead(t, "../docs/probe.md"), -1) {
		want[row[1]] = row[2+column]
	}
	for name, check := range report.Checks {
		got[name] = check.Result
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-docs +probe:\n%s%v", diff, report.Checks)
	}
}

// The columns of the table.
const (
	columnMosquitto = iota
	columnNATS
	columnServe
	columnAWS
)

// runTogether runs subtests that mostly wait, beyond the limit on parallel tests.
func runTogether(t *testing.T, tests map[string]func(*testing.T)) {
	t.Parallel()
	var running sync.WaitGroup
	for name, test := range tests {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
}

// wantNoTrace looks for retained messages, and for a session of each client in the output of -d.
func wantNoTrace(t *testing.T, b *broker, packetLog string) {
	t.Helper()
	wantExit(t, start(t, append([]string{"mq", "sub", "--expect-none", "-W", "0.2", "mq-probe/#"}, b.at()...)...), 0)
	ids := map[string]bool{}
	for _, connect := range regexp.MustCompile(`Client (\S+) sending CONNECT`).FindAllStringSubmatch(packetLog, -1) {
		ids[connect[1]] = true
	}
	if len(ids) == 0 {
		t.Fatal("no connection was logged")
	}
	for id := range ids {
		conn, err := net.Dial("tcp", "127.0.0.1:"+b.port)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = conn.Write((&wire.Connect{ClientID: id}).Append(nil, wire.V311))
		connack := make([]byte, 4)
		if _, err := io.ReadFull(conn, connack); err != nil || connack[2] != 0 || connack[3] != 0 {
			t.Errorf("resuming %s: CONNACK %x, %v", id, connack, err)
		}
		conn.Close()
	}
}

func TestProbeAnswers(t *testing.T) {
	on := func(column int, startBroker func(*testing.T) *broker, limits map[string]int) func(*testing.T) {
		return func(t *testing.T) {
			b := startBroker(t)
			packetLog, object, _ := strings.Cut(run(t, "", append([]string{"mq", "probe", "--json", "-d"}, b.at()...)...), "\n{")
			var report probeReport
			if err := json.Unmarshal([]byte("{"+object), &report); err != nil {
				t.Fatal(err)
			}
			wantDocumented(t, report, column)
			for name, want := range limits {
				if got := report.Limits[name]; !got.Announced || *got.Value != want {
					t.Errorf("%s: %+v, want %d", name, got, want)
				}
			}
			if limits == nil && len(report.Limits) > 0 {
				t.Errorf("limits without MQTT 5: %v", report.Limits)
			}
			wantNoTrace(t, b, packetLog)
		}
	}
	tests := map[string]func(*testing.T){
		"mosquitto": on(columnMosquitto, func(t *testing.T) *broker { return startMosquitto(t, "max_packet_size 5000") },
			map[string]int{"maximum-packet-size": 5000, "topic-alias-maximum": 10}),
		"NATS": on(columnNATS, startLoneNATS, nil),
		"serve": on(columnServe, func(t *testing.T) *broker {
			return startServe(t, "--receive-maximum", "7")
		}, map[string]int{"receive-maximum": 7}),
		"like aws": on(columnAWS, func(t *testing.T) *broker { return startServe(t, "--like", "aws") },
			map[string]int{"maximum-qos": 1, "server-keep-alive": 1200, "session-expiry-interval": 3600}),
		"mosquitto on 3.1.1": func(t *testing.T) {
			report := probeJSON(t, startMosquitto(t).at("-V", "311")...)
			if report.Protocol != "3.1.1" || report.Checks["overlap-single-copy"].Result != "yes" ||
				report.Checks["mqtt5"].Result != "yes" {
				t.Error(report)
			}
		},
	}
	for _, strategy := range []string{"random", "sticky", "hash-topic", "hash-client"} {
		tests[strategy] = func(t *testing.T) {
			report := probeJSON(t, startServe(t, "--strategy", strategy).at()...)
			if report.Spread.Strategy != strategy {
				t.Errorf("the spread is %s, want %s", report.Spread.Strategy, strategy)
			}
			report.Spread.Strategy = "round-robin"
			wantDocumented(t, report, columnServe)
		}
	}
	runTogether(t, tests)
}

func TestProbeConnections(t *testing.T) {
	runTogether(t, map[string]func(*testing.T){
		"WebSocket with client certificates": func(t *testing.T) {
			p := newPKI(t)
			b := listener{certificate: p.server, clientCA: p.ca, webSocket: true}.onServe(t)
			wantDocumented(t, probeJSON(t, b.at(p.trust(append(p.client.Flags(), "--ws")...)...)...), columnServe)
		},
		"the first of a list that answers": func(t *testing.T) {
			socket := filepath.Join(t.TempDir(), "s")
			serveOn(t, "unix://"+socket)
			report := probeJSON(t, "--brokers", deadURL(t)+",unix://"+socket)
			wantDocumented(t, report, columnServe)
			if report.Broker != socket {
				t.Errorf("it names %q, want %q", report.Broker, socket)
			}
		},
		"a login and a prefix": func(t *testing.T) {
			b := startServe(t, "--password-file", passwordsOf(t, "ann"), "--acl-file", fileWith(t, "pattern users/%u/#\n"))
			wantDocumented(t, probeJSON(t, "-L", "mqtt://ann:s3cret@127.0.0.1:"+b.port+"/users/ann"), columnServe)
			p := start(t, append([]string{"mq", "probe"}, b.at("-u", "ann", "-P", "wrong")...)...)
			wantExit(t, p, 135)
			wantStdout(t, p, "")
		},
		"an ACL that drops in silence": func(t *testing.T) {
			b := startMosquitto(t, "acl_file "+fileWith(t, "topic elsewhere/#\n"))
			p := start(t, append([]string{"mq", "probe", "--require", "share"}, b.at("-V", "311")...)...)
			wantExit(t, p, 1)
			await(t, &p.Stderr, `no message got through under "mq-probe/\w+".*\n.*--prefix.*\n.*share is required, but the answer is "unknown"`, 1)
			if out := p.Stdout.String(); strings.Contains(out, "\tno\t") || strings.Count(out, "\tyes\t") != 3 {
				t.Error(out)
			}
		},
		"a signal": func(t *testing.T) {
			b := startServe(t)
			for attempt := 1; attempt <= 5; attempt++ { // the run may end before the signal comes
				p := start(t, append([]string{"mq", "probe", "-d"}, b.at()...)...)
				await(t, &p.Stdout, `sending SUBSCRIBE .*share-skips-offline/beside`, 1)
				p.Signal(syscall.SIGTERM)
				if status := p.Wait(); status != 0 {
					wantExit(t, p, 143)
					wantNoTrace(t, b, p.Stdout.String())
					return
				}
			}
			t.Error("no signal stopped it")
		},
	})
}

func TestProbeOutput(t *testing.T) {
	runTogether(t, map[string]func(*testing.T){
		"piped and required": func(t *testing.T) {
			probe := append([]string{"mq", "probe", "--require", "share"}, startServe(t, "--like", "aws").at()...)
			met := start(t, probe...)
			unmet := start(t, slices.Concat(probe, []string{"--require", "qos2", "--require", "retain"})...)
			wantExit(t, met, 0)
			wantExit(t, unmet, 1)
			await(t, &unmet.Stderr, `\Amq: error: qos2 is required, but the answer is "no": the CONNACK allows QoS 1 at most\n\z`, 1)
			await(t, &met.Stdout, `\A([a-z0-9-]+\t\S+\t[^\t\n]+\n){28}\z`, 1)
			if diff := cmp.Diff(met.Stdout.String(), unmet.Stdout.String()); diff != "" {
				t.Errorf("two runs differ:\n%s", diff)
			}
			help := run(t, "", "mq", "probe", "--help")
			checks, _, _ := strings.Cut(met.Stdout.String(), "spread\t")
			for line := range strings.Lines(checks) {
				if name, _, _ := strings.Cut(line, "\t"); !regexp.MustCompile(`\s` + name + `[,.\s]`).MatchString(help) {
					t.Errorf("the help lacks %s", name)
				}
			}
		},
		"on a terminal": func(t *testing.T) {
			screen := ansi.Strip(onTerminal(t, "", append([]string{"probe"}, startServe(t, "--like", "aws").at()...)...))
			const want = `
  hash-matches-parent    ✗ no       a/# matches a itself
      a/# got a message on a/child, but not the one on a.
      Subscribe to a as well as a/#, or you miss what is published to a.
  overlap-single-copy    ✓ yes      Overlapping filters bring one copy
`
			tooWide := func(line string) bool { return ansi.StringWidth(line) > 80 }
			if !strings.Contains(screen, want) || !strings.Contains(screen, " 1200 seconds\n") ||
				slices.ContainsFunc(strings.Split(screen, "\n"), tooWide) {
				t.Error(screen)
			}
		},
		"the broker's words stay text": func(t *testing.T) {
			port := startScripted(t, func(packet wire.Packet) wire.Packet {
				if s, ok := packet.(*wire.Subscribe); ok {
					reason := wire.Properties(nil).WithText(wire.ReasonString, "\x1b[2J\n\tx")
					return &wire.Results{
						Type: wire.TypeSuback, PacketID: s.PacketID, Codes: []wire.Code{wire.NotAuthorized}, Properties: reason,
					}
				}
				return nil
			})
			for _, out := range []string{onTerminal(t, "NO_COLOR=1", "probe", "-p", port), run(t, "", "mq", "probe", "-p", port)} {
				if strings.Contains(out, "\x1b") || !strings.Contains(out, `\x1b[2J\n\tx`) {
					t.Errorf("%q", out)
				}
			}
		},
	})
}

func TestProbeErrors(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"":                                      `cannot connect to`,
		"--require shared":                      `did you mean "share"\?`,
		"--prefix a/#":                          `--prefix: invalid topic`,
		"--prefix $share/g":                     `--prefix: invalid topic`,
		"--prefix=":                             `--prefix: invalid topic`,
		"--prefix " + strings.Repeat("a", 1025): `the limit is 1024`,
		"-L mqtt://127.0.0.1:1/a --prefix b":    `--prefix and the topic of -L both give the prefix`,
		"-t a/+":                                `-t: invalid topic`,
		"-c -i mine":                            `-c has no effect`,
		"--will-topic w":                        `--will-topic has no effect`,
		"-D publish content-type x":             `-D publish has no effect`,
		"-D connect receive-maximum 1":          `-D connect takes only`,
		"share":                                 `takes no arguments`,
	} {
		p := startWithEnv(t, []string{"MQ_URL=" + deadURL(t)}, append([]string{"mq", "probe"}, strings.Fields(flags)...)...)
		wantExit(t, p, 1)
		await(t, &p.Stderr, want, 1)
		if p.Stdout.String() != "" {
			t.Errorf("%s printed %s", flags, &p.Stdout)
		}
	}
}
