//go:build unix

package cmd_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

func TestTreeDecodes(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	retain(t, b, "a", "\xa1an\x07", "bad", "\xff")
	tree := start(t, "mq", "tree", "-p", b.port, "--decode", "cbor")
	wantExit(t, tree, 0)
	await(t, &tree.Stdout, `\Aa\t1\tretained\t{"n":7}\nbad\t1\tretained\t\n\z`, 1)
	await(t, &tree.Stderr, `\Amq: warning: the message on "bad": cannot decode the payload as cbor: .*\n\z`, 1)
	got := onTerminal(t, "NO_COLOR=1", "tree", "-p", b.port, "--decode", "cbor")
	if !strings.Contains(got, "R {\"n\":7}\nbad  1 R (not decoded) (1 byte) ff\n") {
		t.Errorf("a terminal gets:\n%s", got)
	}

	tree = start(t, "mq", "tree", "-p", b.port, "--decode", "cbor", "--json")
	wantExit(t, tree, 0)
	await(t, &tree.Stdout, `"payload_base64":"oWFuBw==","decoded":{"n":7}}\n.*"payload_base64":"/w==","decode_error":"cannot decode`, 1)
	other := startServe(t)
	run(t, tree.Stdout.String(), "mq", "pub", "-p", other.port, "--json")
	if got := run(t, "", "mq", "tree", "-p", other.port); got != "a\t1\tretained\t\xa1an\x07\nbad\t1\tretained\t\xff\n" {
		t.Errorf("the replay gives %q", got)
	}
}

func TestTreeWhereFollowsATopic(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	low, high := `{"v":1}`, `{"v":9}`
	retain(t, b, "back", low, "cleared", low, "high", high, "live", low, "replaced", low, "text", "on")
	watch := func(flags ...string) *testpeer.Process {
		tree := start(t, append([]string{"mq", "tree", "-p", b.port, "-W", "1h", "--where", ".v < 5"}, flags...)...)
		await(t, &tree.Stderr, `on "text"`, 1)
		return tree
	}
	plain, lines := watch(), watch("--json")
	retain(t, b, "back", high, "back", low, "replaced", high)
	run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "-r", "-n", "cleared")
	run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "live", high)
	retain(t, b, "text", "off", "last", "x")
	for _, tree := range []*testpeer.Process{plain, lines} {
		await(t, &tree.Stderr, `\Amq: warning: the message on "text": .*\nmq: warning: the message on "last": .*\n`, 1)
		tree.Signal(syscall.SIGINT)
		wantExit(t, tree, 130)
		await(t, &tree.Stderr, `1 more message failed on "text"\n`, 1)
	}
	await(t, &plain.Stdout, "^back\t2\tretained\t.*\ncleared\t1\tlive\t.*\nlive\t1\tretained\t.*\nreplaced\t1\tlive\t{\"v\":1}\n\\z", 1)
	await(t, &plain.Stderr, `no longer match --where: 3, such as "cleared"`, 1)
	await(t, &lines.Stdout, `"back".*1}"}\n.*"cleared".*"superseded":true}\n.*"live".*"superseded":true}\n.*"superseded":true}\n\z`, 1)
}

// The only match is among what the broker drops, twice, from the middle of a reading.
func TestTreeRereadsWhatWhereRejects(t *testing.T) {
	t.Parallel()
	port := startLossy(t, 1500, func(connection int32, place int) bool {
		return place < 1100 || place == 1500 || connection > 2 || connection == 2 && place < 1200
	})
	if got := run(t, "", "mq", "tree", "-p", port, "--where", `$topic == "t/1400"`); got != "t/1400\t1\tretained\tx\n" {
		t.Errorf("printed %q", got)
	}
}

func TestTreeChecksExpressionsFirst(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{"--where=.[": "--where", "--schema=a.proto": "--schema needs --decode"} {
		tree := start(t, "mq", "tree", "--brokers", deadURL(t), flags)
		wantExit(t, tree, 1)
		await(t, &tree.Stderr, fmt.Sprint(`\Amq: error: .*`, want), 1)
	}
}
