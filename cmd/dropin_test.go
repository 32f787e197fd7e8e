//go:build unix

package cmd_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// A clientSet is mosquitto's three clients, or mq under their names.
type clientSet func(role string) string

// clientSets returns Debian's clients, and links to mq. MQ_TEST_CLIENTS can name a
// folder with another version of mosquitto's.
func clientSets(t *testing.T) (theirs, ours clientSet) {
	t.Helper()
	folder := cmp.Or(os.Getenv("MQ_TEST_CLIENTS"), filepath.Dir(testpeer.Program(t, "mosquitto_sub", "mosquitto-clients")))
	return inFolder(folder), inFolder(links)
}

func inFolder(folder string) clientSet {
	return func(role string) string { return filepath.Join(folder, "mosquitto_"+role) }
}

// words splits a command line at spaces, and then turns each ␣ into one.
func words(line string) []string {
	fields := strings.Fields(line)
	for i := range fields {
		fields[i] = strings.ReplaceAll(fields[i], "␣", " ")
	}
	return fields
}

var (
	// volatile matches what differs from run to run, or between mosquitto 2.0 and 2.1.
	volatile   = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{6}Z?)?[-+]\d{4}|\d{10}\.\d{9}`)
	retainFlag = strings.NewReplacer(`"retain":1`, `"retain":true`, `"retain":0`, `"retain":false`, "\"retain\":\t1",
		"\"retain\":\ttrue")
)

func normalized(output string) string {
	return retainFlag.Replace(volatile.ReplaceAllString(output, "TIME"))
}

// compareWithMosquitto runs a command line with each set of clients, and compares output and status.
func compareWithMosquitto(t *testing.T, port, role, flags string) {
	t.Helper()
	theirs, ours := clientSets(t)
	args := append(words(flags), "-p", port)
	want := start(t, append([]string{theirs(role)}, args...)...)
	wantStatus := want.Wait()
	got := start(t, append([]string{ours(role)}, args...)...)
	if status := got.Wait(); status != wantStatus || normalized(got.Stdout.String()) != normalized(want.Stdout.String()) {
		t.Errorf("mosquitto_%s %s\nmq:        %d %q\nmosquitto: %d %q\n%s", role, flags, status, &got.Stdout, wantStatus,
			&want.Stdout, &got.Stderr)
	}
	if wantStatus == 0 && want.Stdout.String() == "" && !strings.Contains(flags, "-E") {
		t.Errorf("mosquitto_%s %s printed nothing to compare with", role, flags)
	}
}

func TestSubPrintsWhatMosquittoDoes(t *testing.T) {
	t.Parallel()
	theirs, _ := clientSets(t)
	b := startMosquitto(t)
	publish := func(topic, payload string, flags ...string) {
		run(t, payload, slices.Concat([]string{theirs("pub"), "-p", b.port, "-r", "-q", "2", "-s", "-t", topic}, flags)...)
	}
	publish("text/plain", "hello")
	publish("text/é ü", "line one\nline \"two\"\t\\ <\u2028\x7f\x1b€>\n")
	publish("raw", "\x00\xff\x00 \x80")
	publish("json/object", `{"a": [1, 21.50, -0.25, 1e3, 1.5e-7, {"b": null}, []], "é": "\u00e9\/\n", "c": {}, "d": true}`)
	publish("json/number", "42")
	publish("json/string", ` "text" `)
	const properties = "-D publish content-type text/x -D publish payload-format-indicator 1 -D publish response-topic re/ply -D publish correlation-data 1234"
	publish("v5/most", "x", words("-V 5 "+properties)...)
	publish("v5/user", "x", words("-V 5 -D publish user-property a 1 -D publish user-property a two␣words")...)

	formats := []string{
		`%t␣%p`, `%%␣@@␣%l␣%q␣%r␣%m`, `%x`, `%X`, `%I␣%U`, `@Y-@m␣@z␣@Z␣@C␣@y`, `a\\b\0c\ad\ee\nf\rg\th\vi`,
		`[%20t][%-20t][%.3t][%10.3t][%-10.3t][%020t]`, `[%8p][%-8p][%08p][%3p][%-p]`, `[%6l][%-6l][%06l][%4m]`,
		`[%A][%C][%D][%E][%F][%P][%R][%S]`, `[%5A][%10C][%-10.4C][%05E][%3F][%10R][%03S]`,
	}
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			compareWithMosquitto(t, b.port, "sub", "-t text/# -t raw -C 3 -q 1 -F "+format)
			compareWithMosquitto(t, b.port, "sub", "-t v5/# -C 2 -V 5 -D subscribe subscription-identifier 7 -F "+format)
		})
	}
	for _, flags := range []string{
		"-t # -C 8", "-t # -C 8 -v", "-t # -C 8 -N", "-t # -C 8 -v -N -V 31", "-t # -C 8 -F %t -N",
		"--topic raw --verbose --qos 2 --protocol-version mqttv5 --keepalive 30 --nodelay --quiet -M 5 -I prefix -C 1",
		"-t # -T json/+ -T raw -C 4 -v", "-L mqtt://127.0.0.1/text/# -C 2 -v", "-t raw -R -W 1", "-t raw -E",
		"-t raw -C ␣␣1 -V 5 -c -x 1 -I prefix", "-t raw -C 1 -x 10 --retain-as-published -F %r",
		"-t raw -C 1 -A 127.0.0.1 -h 127.0.0.1 -u user -P password",
		"-t text/# -C 2 -F %j", "-t text/# -C 2 -q 1 -F %j --pretty", "-t json/# -C 3 -F %J", "-t json/# -C 3 -F %J --pretty",
		"-t v5/most -C 1 -V 5 -D subscribe subscription-identifier 7 -F %j",
		"-d -i d0 -t raw -C 1", "-d -i d1 -t raw -t other -q 1 -C 1 -v", "-d -i d2 -t raw -q 2 -C 1 -V 5",
		"-d -i d3 -t a -q 1 -E -V 31",
		"-d -i d4 -t a -U b -U c -W 3", "-d -i d5 -t a -R --retain-as-published -V 5 -E", "-d -i d6 --quiet -t a -E",
		"-t a#", "-t a -q 3", "-t a -F %z", "-t a -F %", "-t a -F \\q", "-t a -R --retained-only", "-t a -i x -I y",
		"-t a -c", "-t a -m x",
		"-t a -D publish nonsense 1", "-t a --will-payload x",
	} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			compareWithMosquitto(t, b.port, "sub", flags)
		})
	}
}

func TestPubLogsWhatMosquittoDoes(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	for _, flags := range []string{
		"-d -i p -t a -m x", "-d -i p -t a -n -q 1 -r", "-d -i p -t a -m x -q 2 -V 31", "-d -i p -t a -m x -q 1 -V 5",
		"-d -i p -t a -m x --repeat 3", "-d -i p -t a -m x -q 2 --repeat 2 --repeat-delay 0.01",
		"-d -i p -t wrong -t a -f testdata/paho_client.py",
		"-d -i p -L mqtt://u:p@127.0.0.1/a/b -m -D", "-t a -s", "-t a/+ -m x", "-t a -m x -n", "-t a -m x -m y", "-t a -m x -v",
	} {
		compareWithMosquitto(t, b.port, "pub", flags)
	}
}

// TestSameMessagesArrive has mosquitto_sub describe what each set of clients publishes.
func TestSameMessagesArrive(t *testing.T) {
	t.Parallel()
	theirs, ours := clientSets(t)
	var seen []string
	for _, f := range []clientSet{theirs, ours} {
		b := startMosquitto(t)
		watcher := start(t, theirs("sub"), "-p", b.port, "-V", "5", "-q", "2", "--retain-as-published", "-t", "#", "-C", "9",
			"-F", "%t %q %r %x|%C|%D|%F|%P|%R")
		await(t, b.log, b.subscribed, 1)
		for _, flags := range []string{
			"-t a -m -n -q 2 -r", "-t a -s -q 1", "-t a -n -q 1", "-t a -m x -q 1 --repeat 2",
			"-t a -m x -q 1 -D PUBLISH User-Property -m -t -D publish content-type c --property publish correlation-data d -D publish payload-format-indicator 1 -D publish response-topic r",
			"-t aliased -m x -q 1 --repeat 2 -D publish topic-alias 1 -D connect user-property k v -D disconnect user-property k v",
		} {
			run(t, "\x00\xff\n", append([]string{f("pub"), "-p", b.port}, words(flags)...)...)
		}
		const will = "-t x --will-topic will --will-payload bye --will-qos 1 -D will content-type c -D will user-property k v"
		dying := start(t, append([]string{f("sub"), "-p", b.port}, words(will)...)...)
		await(t, b.log, b.subscribed, 2)
		dying.Kill()
		wantExit(t, watcher, 0)
		seen = append(seen, watcher.Stdout.String())
	}
	if seen[0] != seen[1] {
		t.Errorf("from mosquitto_pub:\n%sfrom mq:\n%s", seen[0], seen[1])
	}
}

func TestRRPrintsWhatMosquittoDoes(t *testing.T) {
	t.Parallel()
	b := startMosquitto(t)
	// A request to the response topic is its own answer.
	for _, flags := range []string{
		"-t echo -e echo -m hello", "-t echo -e echo -m hello -v -N -V 311", "-t echo -e echo -n -q 1 -F %t|%R|%l|%q",
		"-t echo -e echo -m x -D publish correlation-data 42 -F %D", "-t echo -e echo -m x -d -i r", "-t a -e b -m x -W 1",
		"-t a -m x", "-t a -e b",
	} {
		compareWithMosquitto(t, b.port, "rr", flags)
	}
}

func TestOptionsFile(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	run(t, "", "mq", "pub", "-p", b.port, "-q", "1", "-r", "two words", "x")
	clean := "# the test broker\n-p " + b.port + "\n\n-t two words\n-F %t=%p %S\n-D subscribe subscription-identifier 3\n-N\n-C  9 \n"
	sub := func(env, file string, args ...string) *testpeer.Process {
		home := t.TempDir()
		for _, path := range []string{filepath.Join(home, ".config", "mosquitto_sub"), filepath.Join(home, "xdg", "mosquitto_sub")} {
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			mustWrite(t, path, file)
		}
		command := exec.Command(args[0], args[1:]...)
		command.Dir = home
		command.Env = append(os.Environ(), "HOME=/nowhere", "XDG_CONFIG_HOME=", strings.ReplaceAll(env, "~", home))
		return testpeer.Start(t, command)
	}
	link := filepath.Join(links, "mosquitto_sub")
	for name, p := range map[string]*testpeer.Process{
		"in HOME":     sub("HOME=~", clean, link, "-C", "1"),
		"in XDG":      sub("XDG_CONFIG_HOME=~/xdg", clean, link, "-C1"),
		"named by -o": sub("A=b", clean, "mq", "sub", "-C", "1", "-o", "xdg/mosquitto_sub"),
		"under -L":    sub("HOME=~", clean+"-h 127.0.0.1\n-p 1\n", link, "-C1", "-L", "mqtt://localhost:"+b.port+"/a"),
		"without TLS": sub("HOME=~", clean+"--cafile nowhere\n--insecure\n", link, "-C1", "--no-tls"),
		"from Windows": sub("HOME=~", "\ufeff"+strings.ReplaceAll(strings.Replace(clean, "-N", " -N ", 1), "\n", "\r\n"),
			link, "-C", "1"),
	} {
		wantExit(t, p, 0)
		if p.Stdout.String() != "two words=x 3" {
			t.Errorf("%s: printed %q", name, &p.Stdout)
		}
	}
	for want, p := range map[string]*testpeer.Process{
		"mosquitto_sub, line 2: .*from 0 to 2": sub("HOME=~", "-v\n-q abc\n", link),
		"line 1: each line must be a flag":     sub("HOME=~", "secret\n", link),
		"give a filter":                        sub("HOME=~", clean, "mq", "sub"), // only the link reads it
		"-c keeps the session":                 sub("HOME=~", "-q abc\n", link, "-o", os.DevNull, "-c"),
		"only once":                            sub("A=b", "", link, "-o", os.DevNull, "-o", os.DevNull),
		"nowhere: no such file":                sub("A=b", "", link, "-o", "nowhere"),
	} {
		wantExit(t, p, 1)
		await(t, &p.Stderr, want, 1)
	}
}

func TestURLOverrulesTheOptionsFile(t *testing.T) {
	t.Parallel()
	got := make(chan string, 2)
	port := startScripted(t, func(packet wire.Packet) wire.Packet {
		switch p := packet.(type) {
		case *wire.Connect:
			got <- fmt.Sprintf("%s:%s", *p.Username, p.Password)
		case *wire.Publish:
			got <- strings.Clone(p.Topic)
		}
		return nil
	})
	run(t, "-p 1\n-u file\n-P kept\n-t file\n", "mq", "pub", "-o", "/dev/stdin", "-n", "-L", "mqtt://ada@127.0.0.1:"+port+"/typed")
	if who, topic := <-got, <-got; who != "ada:kept" || topic != "typed" {
		t.Errorf("%s published to %s", who, topic)
	}
}

func TestLinksHaveMosquittosDefaultVersion(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	run(t, "", filepath.Join(links, "mosquitto_pub"), "-p", b.port, "-i", "pub", "-t", "t", "-n")
	run(t, "", filepath.Join(links, "mosquitto_sub"), "-p", b.port, "-i", "sub", "-t", "t", "-E")
	run(t, "", filepath.Join(links, "mosquitto_rr"), "-p", b.port, "-i", "rr", "-t", "t", "-e", "t", "-n")
	run(t, "", "mq", "sub", "-p", b.port, "-i", "mq", "-E", "t")
	for id, version := range map[string]string{"pub": "3.1.1", "sub": "3.1.1", "rr": "5", "mq": "5"} {
		await(t, b.log, "msg=connected client="+id+" .* mqtt="+version+" ", 1)
	}
}
