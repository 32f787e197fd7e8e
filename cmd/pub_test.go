//go:build unix

package cmd_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

func TestPubWarnsWhenItsSubscriberHasFailedOver(t *testing.T) {
	t.Parallel()
	first := startServe(t)
	second := startServe(t)
	list := urls(first.port, second.port)
	sub := start(t, "mq", "sub", "--brokers", list, "t")
	await(t, first.log, first.subscribed, 1)
	heard := start(t, "mq", "pub", "--brokers", list, "-q", "1", "t", "m")
	wantExit(t, heard, 0)
	await(t, &heard.Stderr, `\A\z`, 1)

	first.stop()
	await(t, &sub.Stderr, "failed over", 1)
	startServe(t, "-p", first.port)
	warning := `\Amq: warning: nobody subscribes to "t" at 127.0.0.1:` + first.port + `; .* on another\n`
	for line, want := range map[string]string{
		"pub -q 1 t m":            warning + `\z`,
		"pub -q 2 t m --repeat 3": warning + `mq: warning: 3 messages had no subscriber\n\z`,
		"rr -q 1 -e reply t m":    warning,
	} {
		p := start(t, strings.Fields("mq "+line+" --brokers "+list)...)
		await(t, &p.Stderr, want, 1)
		if strings.HasPrefix(line, "pub") {
			wantExit(t, p, 0)
		}
	}
	alone := startAt(t, first.port, "pub -q 1 t m")
	wantExit(t, alone, 0)
	await(t, &alone.Stderr, `\A\z`, 1)
}

func TestPubRefusesEndlessInput(t *testing.T) {
	t.Parallel()
	b := startServe(t, "--max-packet-size", "100000")
	for _, test := range []struct {
		flags, says string
		status      int
	}{
		{"--json", "line 1: it is too long for the broker, .* 100000 bytes", 149},
		{"-l t", "line 1: it is too long for the broker, .* 100000 bytes", 149},
		{"-s t", "standard input: .* limit of 256 MiB", 1},
	} {
		zeros, err := os.Open("/dev/zero")
		if err != nil {
			t.Fatal(err)
		}
		command := exec.Command("mq", strings.Fields("pub -h 127.0.0.1 -p "+b.port+" "+test.flags)...)
		command.Stdin = zeros
		p := testpeer.Start(t, command)
		wantExit(t, p, test.status)
		await(t, &p.Stderr, test.says, 1)
		zeros.Close()
	}
}

// Each copies retained messages from one broker to another.
func TestPubReplaysOtherCommandsJSON(t *testing.T) {
	t.Parallel()
	from := startServe(t)
	const properties = "-D publish correlation-data 1234 -D publish user-property b 1 -D publish user-property a 2 -D publish content-type x/y"
	wantExit(t, startAt(t, from.port, `pub -r -q 1 a {"on":[1,"é"]} `+properties), 0)
	wantExit(t, startAt(t, from.port, "pub -r -q 1 b 21.5"), 0)
	contents := func(t *testing.T, b *broker, format string) string {
		p := startAt(t, b.port, "sub -q 1 -C 2 -t a -t b -F "+format)
		wantExit(t, p, 0)
		return p.Stdout.String()
	}
	theirs := testpeer.Program(t, "mosquitto_sub", "mosquitto-clients")
	for _, program := range []string{"mq tree --json", "mq sub -F %j", "mq sub -F %J", theirs + " -F %j", theirs + " -F %J"} {
		inParallel(t, program, func(t *testing.T) {
			line := fmt.Sprint(program, " -h 127.0.0.1 -p ", from.port)
			replay := "--json"
			format := "%t,%r,%p"
			if !strings.Contains(program, "tree") {
				line, replay, format = line+" -V 5 -q 1 -C 2 -t a -t b", "--json --speed 1", format+",%q,%D,%P,%C"
			}
			to := startServe(t)
			run(t, run(t, "", strings.Fields(line)...), strings.Fields("mq pub -h 127.0.0.1 -p "+to.port+" "+replay)...)
			if got, want := contents(t, to, format), contents(t, from, format); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}
