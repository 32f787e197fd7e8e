package cmd_test

import (
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

// Everything goes to a proxy, which shows what was dialled and leads to one listener.
func TestSignsInURL(t *testing.T) {
	t.Parallel()
	const encode, useFlags = "write # as %23, / as %2F", "give those with -u and -P"
	for _, tc := range []struct{ flag, url, connects, failure string }{
		{flag: "MQ_URL", url: `mqtt://u@x:s3cret @:[]"é,+@host.test`, connects: `host.test:1883 u@x:s3cret @:[]"é,+`},
		{flag: "--brokers", url: "mqtt://u:s3cret%23%2F%3F%25@[::1]:2", connects: "[::1]:2 u:s3cret#/?%"},
		{flag: "-L", url: "mqtt://u:s3cret #?%@[]@host.test/t", connects: "host.test:1883 u:s3cret #?%@[]"},
		{flag: "-L", url: "mqtt://u:s3cret@host.test/users/a@b.test/in", connects: "host.test:1883 u:s3cret"},
		{flag: "-L", url: "mqtt://broker:1883/users/a@b.test/in", connects: "broker:1883 :"},
		{flag: "-L", url: "mqtt://u:s3cret@broker/users/a@b.test", connects: "broker:1883 u:s3cret"},
		{flag: "MQ_URL", url: "ws://host.test/a@b", connects: "host.test:1883 WebSocket /a@b"},
		{flag: "MQ_URL", url: "ws://broker:9001/a@b", connects: "broker:9001 WebSocket /a@b"},
		{flag: "-L", url: "mqtt://u:s3cret@broker/users/a@b.test/in", connects: "broker:1883 u:s3cret"},

		{flag: "MQ_URL", url: "mqtt://u:s3cret#1@host.test", failure: encode},
		{flag: "MQ_URL", url: "mqtt://u:12#s3cret@host.test", failure: encode},
		{flag: "MQ_URL", url: "mqtt://u:12?s3cret@host.test", failure: encode},
		{flag: "MQ_URL", url: "mqtt://u:s3cret%@host.test", failure: encode},
		{flag: "MQ_URL", url: "mqtt://u:x://s3cret@host.test", failure: "write / as %2F"},
		{flag: "MQ_URL", url: "ws://u:x/s3cret@host.test", failure: encode},
		{flag: "MQ_URL", url: "ws://u:?s3cret=1@host.test", failure: encode},
		{flag: "MQ_URL", url: "ws://host.test/?token=s3cret#1", failure: "write # as %23"},
		{flag: "MQ_URL", url: "ws://host.test/?token=s3cret 1", failure: "as %20"},
		{flag: "MQ_URL", url: "unix://u:a/s3cret@/nowhere", failure: "no user name or password"},
		{flag: "--brokers", url: "mqtt://a.test,ws://u:s3cret/x@host.test", failure: "entry 2 of 2: .*" + encode},
		{flag: "-L", url: "mqtt://u:s3cret/x@host.test/t", failure: useFlags},
		{flag: "-L", url: "wss://host.test:443/mqtt?X-Amz-Signature=s3cret", failure: "give such a URL with --brokers or MQ_URL"},
		{flag: "-L", url: "mqtt://host.test?token=s3cret/t", failure: "not of the form"},
		{flag: "-h", url: "u:s3cret", failure: "-h takes only a host"},
		{flag: "-h", url: "host.test:1883", failure: "give a port with -p"},
		{flag: "-h", url: "host.test?token=s3cret", failure: "-h takes only a host"},
		{flag: "-h", url: "host.test\r\nX: s3cret", failure: "-h takes only a host"},
		{flag: "-A", url: "mqtt://u:a s3cret@host.test", failure: "-A takes only"},
		{flag: "--unix", url: "ws://host.test/?token=s3cret", failure: "--unix takes only a path"},
	} {
		inParallel(t, tc.flag+" "+tc.url, func(t *testing.T) {
			l := listenOrSkip(t, "127.0.0.1")
			proxy := testpeer.StartProxy(t, l.Addr().String(), "")
			argv, env := []string{"mq", "pub", "-t", "t", "-n", "--proxy", "socks5h://" + proxy.Address}, []string{"MQ_URL=" + tc.url}
			if tc.flag != "MQ_URL" {
				argv = append(argv, tc.flag, tc.url)
				env = nil
			}
			pub := startWithEnv(t, env, argv...)
			if tc.failure != "" {
				wantFailure(t, pub, tc.failure)
				if proxy.Log.String() != "" {
					t.Errorf("it dialled: %s", &proxy.Log)
				}
				return
			}
			if got := firstConnection(t, proxy, l); got != tc.connects {
				t.Errorf("got %q, want %q", got, tc.connects)
			}
		})
	}
}

// These are valid URLs too, so they are dialled: here through a proxy that is down.
func TestHostThatMayBeAPieceOfThePasswordIsNotShown(t *testing.T) {
	t.Parallel()
	proxy := "socks5h://127.0.0.1:" + strconv.Itoa(testpeer.FreePort(t))
	for _, line := range []string{
		"pub -n -L mqtt://u:p@s3cret/x@host.test/t", "sub -L mqtt://s3cret:12/x@host.test/t",
		"tree --brokers ws://u:p@s3cret/x@host.test", "probe --brokers ws://u:p@s3cret?x@host.test",
		"bench pipe --brokers ws://s3cret:12/x@host.test",
	} {
		wantFailure(t, start(t, append(strings.Fields("mq "+line), "--proxy", proxy)...),
			"through the proxy .* may be a piece of a password; .* / as %2F")
	}
}

func TestSignedURLInTheWrongPlaceIsNotShown(t *testing.T) {
	t.Parallel()
	wantFailure(t, start(t, "mq", "wss://host.test/mqtt?token=s3cret"), "there is no command")
}

func TestSignsInProxyAndListenURL(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	proxy := testpeer.StartProxy(t, "127.0.0.1:"+b.port, "ann:s3cret [@]")
	wantExit(t, startPub(t, b.at("--proxy", "socks5h://ann:s3cret [@]@"+proxy.Address)...), 0)
	for _, sign := range []string{"/", "?", "#"} {
		// What comes before the sign is an address, so that a mistake stays on loopback.
		rest := "://" + proxy.Address + sign + "s3cret@127.0.0.1:0"
		wantFailure(t, startPub(t, b.at("--proxy", "socks5h"+rest)...), "--proxy: .* write # as %23")
		wantFailure(t, startPub(t, b.at("--proxy", "http"+rest)...), "--proxy: .* write # as %23")
		wantFailure(t, start(t, "mq", "serve", "--listen", "mqtt"+rest), "--listen: the URL is not of the form")
	}
}

func TestEmptyTopicInURL(t *testing.T) {
	t.Parallel()
	url := "mqtt://127.0.0.1:" + startServe(t).port + "/"
	for _, line := range []string{"sub -t /x/y", "sub", "tree", "work t -- true", "pub -m x", "pub t x", "rr -e r -m x"} {
		words := strings.Fields(line)
		wantFailure(t, start(t, append([]string{"mq", words[0], "-L", url}, words[1:]...)...), "-L: the URL's topic, .* is empty")
	}
	for _, line := range []string{"pub -t t -m x", "pub --json", "rr -e t -t t -m x", "bench pipe -C 10"} {
		run(t, `{"topic":"t","payload":"x"}`, append(strings.Fields("mq "+line), "-L", url)...)
	}
}
