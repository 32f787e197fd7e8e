//go:build unix

package cmd_test

import (
	"fmt"
	"io"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

func TestEveryClientSkipsBrokersThatAreDown(t *testing.T) {
	t.Parallel()
	list := deadURL(t) + " , " + urls(startRefusing(t, wire.ServerBusy), startServe(t).port)
	for _, command := range []string{"pub -r t m", "sub -C 1 t", "rr -e self self m"} {
		for _, p := range []*testpeer.Process{
			start(t, append(strings.Fields("mq "+command), "--brokers", list)...),
			startWithEnv(t, []string{"MQ_URL=" + list}, strings.Fields("mq "+command)...),
		} {
			wantExit(t, p, 0)
			await(t, &p.Stderr, `\Amq: warning: cannot connect to .*dead: .*\nmq: warning: .*server busy.*\nmq: failed over to 127.0.0.1:\d+\n\z`, 1)
		}
	}
}

func TestNoBrokerTakesTheClient(t *testing.T) {
	t.Parallel()
	dead := deadURL(t)
	busy := startRefusing(t, wire.ServerBusy)
	good := startServe(t)
	p := startPub(t, "--brokers", "mqtt://u:s3cret@127.0.0.1:"+serveOn(t, "ws://127.0.0.1:0").port+","+dead)
	wantFailure(t, p, `error: cannot connect to 127.0.0.1:\d+: .*\n.*error: cannot connect to .*dead: .*\n.*127.0.0.1:\d+: that port speaks WebSocket; use ws://`)
	wantExit(t, startPub(t, "--brokers", urls(busy)+","+dead), 137)

	p = startPub(t, "--brokers", urls(busy, startRefusing(t, wire.BadUsernameOrPassword), good.port))
	wantExit(t, p, 134)
	await(t, &p.Stderr, `server busy.*\n.*bad user name or password`, 1)
}

func TestBadList(t *testing.T) {
	t.Parallel()
	// Nothing listens at these, so a command that wrongly accepts a list reaches no broker.
	a := deadURL(t)
	two := a + "," + a
	for _, tc := range []struct{ url, flags, want string }{
		{"", "--brokers " + two + " -h 127.0.0.1", "--brokers and -h cannot"},
		{"", "--brokers " + two + " -p 0", "--brokers and -p cannot"},
		{"", "--brokers " + two + " -L mqtt://127.0.0.1:0/t", "--brokers and -L cannot"},
		{"", "--brokers " + two + " --unix nowhere", "--brokers and --unix cannot"},
		{"", "--brokers " + a + " --serve", "--brokers .* cannot be used with --serve"},
		{two, "--serve", "MQ_URL lists 2 brokers"},
		{a, "--brokers=", "--brokers is empty"},
		{"", "--brokers " + a + ",", "--brokers: entry 2 of 2: the URL is empty"},
		{"", "--brokers ," + a, "entry 1 of 2: the URL is empty"},
		{a + ",," + a, "", "MQ_URL: entry 2 of 3: the URL is empty"},
		{a + " mqtt://u:s3cret@127.0.0.1:0", "", "put commas between"},
		{"", "--brokers " + a + ",127.0.0.1:0", "entry 2 of 2: the URL must start with"},
		{"", "--brokers " + a + ",u:s3cret@127.0.0.1:0", "entry 2 of 2: the URL must start with"},
		{"", "--brokers " + a + ",mqtt://u:s3cret,s3cret@127.0.0.1:0", "entry 2 of 3: .* as %2C"},
		{"", "--brokers " + a + ",mqtt://u:s3cret@127.0.0.1:0/t", "entry 2 of 2: .* no path"},
		{"", "--brokers " + a + ",mqtt://127.0.0.1:0", "port 0 is only for --serve"},
	} {
		inParallel(t, strings.ReplaceAll(tc.url+" "+tc.flags, a, "A"), func(t *testing.T) {
			wantFailure(t, startWithEnv(t, []string{"MQ_URL=" + tc.url}, strings.Fields("mq pub t m "+tc.flags)...), tc.want)
		})
	}
}

func TestEachBrokerGetsItsOwnCredentials(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ env, flags, want string }{
		{"", "--brokers LIST", "ann:s3cret,1 : bob:s3cret2"},
		{"MQ_USERNAME=env MQ_PASSWORD=pw", "--brokers LIST", "ann:s3cret,1 env:pw bob:s3cret2"},
		{"MQ_URL=LIST MQ_PASSWORD=pw", "-u flag", "flag:pw flag:pw flag:pw"},
		{"MQ_URL=LIST", "-p THIRD", "bob:s3cret2"},
		{"MQ_URL=LIST", "-h 127.0.0.1", "ann:s3cret,1"},
		{"MQ_URL=mqtt://ann:s3cret,1@127.0.0.1:THIRD", "", "ann:s3cret,1"},
	} {
		inParallel(t, tc.env+" "+tc.flags, func(t *testing.T) {
			var seen testpeer.Log
			var ports []any
			for range 3 {
				ports = append(ports, startScripted(t, func(packet wire.Packet) wire.Packet {
					connect, user := packet.(*wire.Connect), ""
					if connect.Username != nil {
						user = *connect.Username
					}
					fmt.Fprintf(&seen, "%s:%s ", user, connect.Password)
					return &wire.Connack{Code: wire.ServerUnavailable}
				}))
			}
			list := fmt.Sprintf("mqtt://ann:s3cret%%2C1@127.0.0.1:%s,mqtt://127.0.0.1:%s,mqtt://bob:s3cret2@127.0.0.1:%s", ports...)
			fill := strings.NewReplacer("LIST", list, "THIRD", ports[2].(string)).Replace
			p := startWithEnv(t, strings.Fields(fill(tc.env)), strings.Fields(fill("mq pub -d t m "+tc.flags))...)
			wantExit(t, p, 136)
			if got := strings.TrimSpace(seen.String()); got != tc.want ||
				strings.Contains(p.Stderr.String()+p.Stdout.String(), "s3cret") {
				t.Errorf("the brokers got %q, want %q; it said:\n%s%s", got, tc.want, &p.Stdout, &p.Stderr)
			}
		})
	}
}

func TestSubFailsOverBetweenSchemes(t *testing.T) {
	t.Parallel()
	ca := testpeer.NewAuthority(t, "Test CA")
	socket := "unix://" + filepath.Join(t.TempDir(), "s")
	brokers := []*broker{
		listener{certificate: ca.Issue(t, "a", "127.0.0.1")}.onServe(t),
		listener{certificate: ca.Issue(t, "b", "localhost"), webSocket: true}.onServe(t),
		startMosquitto(t),
		serveOn(t, socket),
	}
	list := []string{
		"mqtts://127.0.0.1:" + brokers[0].port, "wss://localhost:" + brokers[1].port + "/x", urls(brokers[2].port), socket,
	}
	trust := []string{"SSL_CERT_FILE=" + ca.File}
	sub := startWithEnv(t, trust, "mq", "sub", "--brokers", strings.Join(list, ","), "-C", "4", "t")
	for i, b := range brokers {
		await(t, b.log, b.subscribed, 1)
		wantExit(t, startWithEnv(t, trust, "mq", "pub", "--brokers", list[i], "t", fmt.Sprint(i)), 0)
		await(t, &sub.Stdout, fmt.Sprintf("^%d$", i), 1)
		if i < 3 {
			b.stop()
		}
	}
	wantExit(t, sub, 0)
	const move = `mq: warning: lost the connection to \S+: .*; trying another broker\nmq: failed over to \S+\n.*were missed.*\n.*may come again\n`
	await(t, &sub.Stderr, `\A(`+move+`){3}\z`, 1)
}

func TestTLSFlagsHoldForEveryBroker(t *testing.T) {
	t.Parallel()
	ca := testpeer.NewAuthority(t, "Test CA")
	plain := startServe(t)
	misnamed := listener{certificate: ca.Issue(t, "b", "localhost")}.onServe(t)
	p := startPub(t, "--cafile", ca.File, "--brokers", "mqtts://u:s3cret@127.0.0.1:"+misnamed.port+","+urls(plain.port))
	wantFailure(t, p, misnamed.port+": .*certificate.*\n.*"+plain.port+": it does not answer with TLS")
	if strings.Contains(plain.log.String(), "msg=connected") {
		t.Errorf("it connected in plain text:\n%s", plain.log)
	}
}

func TestPubSendsAgainToABrokerWithoutItsSession(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"-q 1", "-q 2", "-q 1 -V 311", "-q 2 -c -i me", "-q 2 -c -i me -V 31"} {
		inParallel(t, flags, func(t *testing.T) {
			// The first broker confirms nothing, and disconnects the client once its window is full.
			published := 0
			first := startScripted(t, func(packet wire.Packet) wire.Packet {
				if _, ok := packet.(*wire.Publish); ok {
					published++
					if published == 10 {
						return &wire.Disconnect{Code: wire.ServerShuttingDown}
					}
				}
				return nil
			})
			second := startMosquitto(t)
			sub := start(t, "mq", "sub", "-p", second.port, "-q", "1", "-C", "500", "t")
			await(t, second.log, second.subscribed, 1)
			pub, stdin := startPiped(t, strings.Fields("mq pub -l t -M 10 --brokers "+urls(first, second.port)+" "+flags)...)
			_, _ = io.WriteString(stdin, numbers(1, 500))
			stdin.Close()
			wantExit(t, pub, 0)
			await(t, &pub.Stderr, `\A.*trying another broker\nmq: failed over to 127.0.0.1:`+second.port+
				`\n.* 10 unconfirmed .* may arrive twice\n\z`, 1)
			wantExit(t, sub, 0)
			wantStdout(t, sub, numbers(1, 500))
		})
	}
}

func TestPubAtQoS0GoesOnButFails(t *testing.T) {
	t.Parallel()
	first := startServe(t)
	second := startServe(t)
	pub, stdin := startPiped(t, "mq", "pub", "-l", "t", "--brokers", urls(first.port, second.port))
	fmt.Fprintln(stdin, "one")
	await(t, first.log, "msg=published", 1)
	first.stop()
	await(t, &pub.Stderr, "failed over.*\n.*QoS 0 may be lost", 1)
	fmt.Fprintln(stdin, "two")
	await(t, second.log, "msg=published", 1)
	stdin.Close()
	wantFailure(t, pub, "may not have arrived")
}

func TestServerReference(t *testing.T) {
	t.Parallel()
	for _, in := range []string{"CONNACK", "DISCONNECT"} {
		inParallel(t, in, func(t *testing.T) {
			var dialled atomic.Bool
			bystander := func() string {
				return startScripted(t, func(wire.Packet) wire.Packet {
					dialled.Store(true)
					return &wire.Connack{Code: wire.NotAuthorized}
				})
			}
			unlisted := bystander()
			passedOver := bystander()
			good := startServe(t)
			to := wire.Properties{}.WithText(wire.ServerReference, "127.0.0.1:"+unlisted+" 127.0.0.1:"+good.port)
			first := startScripted(t, func(packet wire.Packet) wire.Packet {
				if in == "CONNACK" {
					return &wire.Connack{Code: wire.UseAnotherServer, Properties: to}
				}
				if _, ok := packet.(*wire.Publish); ok {
					return &wire.Disconnect{Code: wire.UseAnotherServer, Properties: to}
				}
				return nil
			})
			p := startPub(t, "-q", "1", "--brokers", urls(first, passedOver, good.port))
			wantExit(t, p, 0)
			await(t, good.log, "msg=published", 1)
			await(t, &p.Stderr, `refers to "127.0.0.1:`+unlisted+
				`", which is not a listed broker.*\nmq: failed over to 127.0.0.1:`+good.port, 1)
			wantExit(t, startPub(t, "-q", "1", "--brokers", urls(first)), 156)
			if dialled.Load() {
				t.Error("it went to a broker that was not listed, or not referred to")
			}
		})
	}
}

func TestOnReadyGetsTheListFromTheBrokerInUse(t *testing.T) {
	t.Parallel()
	dead := deadURL(t)
	b := startServe(t)
	live := "mqtt://ann:a%2Cb%40c@" + net.JoinHostPort("127.0.0.1", b.port)
	got := run(t, "", "mq", "sub", "-C", "1", "t", "--brokers", dead+","+live, "--on-ready", `mq pub t "$MQ_URL $MQ_HOST $MQ_PORT"`)
	if want := []string{live + "," + dead, "127.0.0.1", b.port}; !slices.Equal(strings.Fields(got), want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheCommandLineOverrulesAListInAFile(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	file := filepath.Join(t.TempDir(), "options")
	mustWrite(t, file, "--brokers "+deadURL(t)+"\n")
	wantExit(t, startPub(t, b.at("-o", file)...), 0)
	mustWrite(t, file, "--unix nowhere\n")
	wantExit(t, startPub(t, "-o", file, "--brokers", urls(b.port)), 0)
}
