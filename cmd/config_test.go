//go:build unix

package cmd_test

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

const (
	onLoopback   = "listener $PORT0 127.0.0.1\n"
	openListener = onLoopback + "allow_anonymous true\n"
	notAllowed   = 135
)

func TestConfigAsDebianShipsIt(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	d.start(openListener + "pid_file pid\npersistence true\npersistence_location lib/\nlog_dest file log\n")
	wantPublish(t, d.broker(0), 0, "kept", []string{"-r", "-i", "first"})
	d.await("client=first")
	if _, err := strconv.Atoi(mustRead(t, d.path("pid"))); err != nil {
		t.Error(err)
	}

	if err := os.Rename(d.path("log"), d.path("log.1")); err != nil { // as logrotate does
		t.Fatal(err)
	}
	d.reload(openListener+"pid_file pid\nlog_dest file log\n", "reloaded")
	d.await("until a restart: limits or persistence$")
	wantPublish(t, d.broker(0), 0, "t", []string{"-i", "second"})
	d.stop()
	if old, next := mustRead(t, d.path("log.1")), mustRead(t, d.path("log")); !strings.Contains(old, "client=first") ||
		strings.Contains(old, "client=second") || !strings.Contains(next, "client=second") {
		t.Errorf("the old log:\n%s\nthe new one:\n%s", old, next)
	}
	if _, err := os.Stat(d.path("pid")); err == nil {
		t.Error("the pid file is still there")
	}

	d.start(openListener + "persistence true\npersistence_location lib/\n")
	if got := run(t, "", append([]string{"mq", "sub", "-C", "1", "kept"}, d.broker(0).at()...)...); got != "x\n" {
		t.Errorf("got %q after a restart", got)
	}
}

func TestConfigDropsWhatIsDenied(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	mustWrite(t, d.path("rules"), "topic public/#\n")
	d.start(openListener + "acl_file rules\n")
	wantPublish(t, d.broker(0), 0, "private", []string{"-V", "311"})
	d.await(`may not publish to .*private`)
	d.process.Kill()
	d.start(openListener+"acl_file rules\n", "mq", "serve", "--when-denied", "close")
	wantPublish(t, d.broker(0), 1, "private", []string{"-V", "311"})
}

func TestConfigReload(t *testing.T) {
	t.Parallel()
	d := newDeployment(t)
	logins := onLoopback + "password_file " + passwordsOf(t, "ann") + "\n"
	d.start(logins + "allow_anonymous true")
	b := d.broker(0)
	anonymous := startAt(t, b.port, "sub -V 5 t")
	d.await(b.subscribed)

	d.reload(logins+"plugin auth.so", "reload failed.*plugin")
	d.reload(logins+"listener $PORT1 127.0.0.1", "reload failed.*needs a restart")
	wantPublish(t, b, 0, "t")

	d.reload(logins, "reloaded mosquitto.conf")
	wantExit(t, anonymous, notAllowed)
	wantPublish(t, b, notAllowed, "t")
	wantPublish(t, b, 0, "t", as("ann"))

	mustWrite(t, d.path("rules"), "user ann\ntopic own\n")
	d.reload(logins+"acl_file rules", "reloaded .*rules")
	wantPublish(t, b, notAllowed, "t", as("ann"))
	wantPublish(t, b, 0, "own", as("ann"))

	mustWrite(t, d.path("mosquitto.conf"), "")
	d.process.Signal(syscall.SIGHUP)
	d.await("reload failed.*has no settings now")
}

func TestConfigWithTwoCertificates(t *testing.T) {
	t.Parallel()
	authorities := []*testpeer.Certificate{testpeer.NewAuthority(t, "inside"), testpeer.NewAuthority(t, "outside")}
	d := newDeployment(t)
	config := "allow_anonymous true\n"
	for i, ca := range authorities {
		own := ca.Issue(t, "server", "127.0.0.1")
		config += fmt.Sprintf("listener $PORT%d 127.0.0.1\ncertfile %s\nkeyfile %s\n", i, own.File, own.KeyFile)
	}
	outside := authorities[1]
	config += "require_certificate true\ncrlfile revoked\ncafile " + outside.File
	mustWrite(t, d.path("revoked"), outside.Revoke(t))
	d.start(config)
	device := outside.Issue(t, "device")
	asDevice := append(device.Flags(), "--cafile", outside.File)
	wantPublish(t, d.broker(0), 0, "t", []string{"--cafile", authorities[0].File})
	wantPublish(t, d.broker(0), 1, "t", asDevice)
	wantPublish(t, d.broker(1), 0, "t", asDevice)

	startAt(t, d.ports[1], "sub t", asDevice...)
	d.await("msg=subscribed")
	mustWrite(t, d.path("revoked"), outside.Revoke(t, device))
	d.reload(config, "reloaded")
	d.await("closed the connections whose certificates .*: 1$")
	wantPublish(t, d.broker(1), 1, "t", asDevice)

	// A plain listener in place of these would have to go without the certificates.
	d.write(regexp.MustCompile(`listener \$PORT0.*\n.*\n.*\n`).ReplaceAllString(config, ""))
	command := exec.Command("mq", "serve", "-c", "mosquitto.conf", "-p", "0")
	command.Dir = d.dir
	wantFailure(t, testpeer.Start(t, command), "only clients with certificates")
}

func TestConfigRefusesAnAuthorityWithoutItsRoot(t *testing.T) {
	t.Parallel()
	middle := testpeer.NewAuthority(t, "root").IssueAuthority(t, "middle")
	own := middle.Issue(t, "server")
	config := fmt.Sprintf("listener 8883\ncertfile %s\nkeyfile %s\ncafile %s\nrequire_certificate true\n", own.File, own.KeyFile, middle.File)
	wantFailure(t, start(t, "mq", "serve", "--check", "-c", fileWith(t, config)), `"CN=middle" comes without its root`)
}

func TestConfigLimitsEachListener(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).start("max_keepalive 100\n" + openListener + "max_connections 1\n" +
		"listener $PORT1 127.0.0.1\naccept_protocol_versions 5\nlistener $PORT2 127.0.0.1")
	first := startAt(t, d.ports[0], "sub -i first t")
	d.await("msg=subscribed")
	wantPublish(t, d.broker(0), 1, "t")
	d.await("the limit of 1 connections on .* is reached")
	wantPublish(t, d.broker(1), 0, "t", []string{"-V", "5", "-k", "101"})
	wantPublish(t, d.broker(1), 5, "t", []string{"-V", "311"})
	wantPublish(t, d.broker(2), 0, "t", []string{"-V", "311", "-k", "100"})
	wantPublish(t, d.broker(2), 5, "t", []string{"-V", "311", "-k", "101"})

	first.Kill()
	for tries := 1; startAt(t, d.ports[0], "pub -q 1 t x").Wait() != 0; tries++ { // nothing shows when the broker has closed its end
		if tries == 200 {
			t.Fatal("the place of a closed connection is not given to another")
		}
	}
}

func TestConfigBindsOnlyWhatItNames(t *testing.T) {
	t.Parallel()
	cards, err := net.Interfaces()
	if err != nil || cards[0].Flags&net.FlagLoopback == 0 {
		t.Skip("the first network interface is not loopback")
	}
	d := newDeployment(t).start("allow_anonymous true\nlistener $PORT0\nsocket_domain ipv4\nbind_interface " + cards[0].Name +
		"\nlistener $PORT1 localhost\nsocket_domain ipv4\nlistener 0 socket")
	d.await("listening on unix://socket")
	got := regexp.MustCompile(`listening on (.*)`).FindAllString(d.process.Stderr.String(), -1)
	want := d.expand("[listening on mqtt://127.0.0.1:$PORT0 listening on mqtt://127.0.0.1:$PORT1 listening on unix://socket]")
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
	run(t, "", "mq", "pub", "--unix", d.path("socket"), "-q", "1", "t", "x")
	if info, err := os.Stat(d.path("socket")); err != nil || info.Mode().Perm() != 0o770 {
		t.Errorf("the socket is %v, %v; want the mode 0770", info, err)
	}
}

func TestConfigAndWebPages(t *testing.T) {
	t.Parallel()
	d := newDeployment(t).start(openListener + "protocol websockets\n" +
		"listener $PORT1 127.0.0.1\nprotocol websockets\nwebsockets_origin https://app.example")
	for _, tc := range []struct {
		listener int
		origin   string
		want     int
	}{
		{0, "https://any.example", http.StatusSwitchingProtocols},
		{1, "https://app.example", http.StatusSwitchingProtocols},
		{1, "https://any.example", http.StatusForbidden},
		{1, "http://localhost", http.StatusForbidden},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://127.0.0.1:"+d.ports[tc.listener], nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Header = http.Header{
			"Origin": {tc.origin}, "Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Protocol": {"mqtt"},
			"Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		_ = response.Body.Close()
		if response.StatusCode != tc.want {
			t.Errorf("%+v: got %s", tc, response.Status)
		}
	}
}

func TestConfigGivesUpRoot(t *testing.T) {
	t.Parallel()
	nobody, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("it takes root, and a user nobody")
	}
	command := exec.Command("mq", "serve", "-c", fileWith(t, "user nobody\n"), "--", "/bin/sh", "-c", "id -u; id -G")
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Groups: []uint32{0}}}
	p := testpeer.Start(t, command)
	wantExit(t, p, 0)
	wantStdout(t, p, nobody.Uid+"\n"+nobody.Gid+"\n")
	onlyRoots := fileWith(t, "user nobody\npassword_file "+passwordsOf(t, "ann"))
	wantFailure(t, start(t, "mq", "serve", "--check", "-c", onlyRoots), "password_file: cannot read .* permission denied")
	wantFailure(t, start(t, "mq", "serve", "-c", fileWith(t, "user no-such-user\n")), `there is no user "no-such-user"`)
}

func TestConfigAsWindowsSavesIt(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	mustWrite(t, filepath.Join(folder, "open.conf"), "\ufeffallow_anonymous true\r\n")
	report := run(t, "", "mq", "serve", "--check", "-c", fileWith(t, "\ufefflistener 1883 127.0.0.1 \r\n\r\ninclude_dir "+folder+"\r\n"))
	if !strings.Contains(report, "mqtt://127.0.0.1:1883 for anonymous clients\n") {
		t.Errorf("got:\n%s", report)
	}
}

func TestConfigPastItsLimits(t *testing.T) {
	t.Parallel()
	many, pipes := t.TempDir(), t.TempDir()
	for i := range 600 {
		mustWrite(t, filepath.Join(many, strconv.Itoa(i)+".conf"), "")
	}
	if err := syscall.Mkfifo(filepath.Join(pipes, "a.conf"), 0o600); err != nil {
		t.Fatal(err)
	}
	for config, want := range map[string]string{
		strings.Repeat("include_dir "+many+"\n", 2): "line 2: include_dir: .* limit of 1000 files",
		"include_dir " + pipes:                      "a.conf is not a plain file",
		strings.Repeat("listener 1883\n", 5000):     "limit of 1000 listeners",
	} {
		wantFailure(t, start(t, "mq", "serve", "--check", "-c", fileWith(t, config)), want)
	}
}

// TestCopyingRetainedMessagesFromMosquitto runs the two commands that mq prints.
func TestCopyingRetainedMessagesFromMosquitto(t *testing.T) {
	t.Parallel()
	mosquitto := testpeer.Program(t, "mosquitto", "mosquitto")
	d := newDeployment(t).start(openListener+"persistence true\n", mosquitto)
	wantExit(t, startAt(t, d.ports[0], "pub -q 2 -r a/text -m hello"), 0)
	wantExit(t, startAt(t, d.ports[0], "pub -q 1 -r b -m", "\xff\x01"), 0)
	d.process.Signal(syscall.SIGUSR1)
	d.await("Saving in-memory database")
	wantPublish(t, d.broker(0), 0, "saved") // it answers again once it has saved
	shell := func(script string) string { return run(t, "", "sh", "-c", "cd '"+d.dir+"' && "+script) }
	report := shell("mq serve -c mosquitto.conf --check")
	commands := regexp.MustCompile(`runs: (.*)`).FindAllStringSubmatch(report, -1)
	if len(commands) != 2 {
		t.Fatalf("want two commands in:\n%s", report)
	}

	shell(commands[0][1])
	d.stop()
	before := mustRead(t, d.path("mosquitto.db"))
	if err := d.launch("mq", "serve"); err != nil {
		t.Fatal(err)
	}
	d.await("mosquitto.db is mosquitto's, and mq does not read it")
	shell(commands[1][1])
	got := shell("mq sub -h 127.0.0.1 -p " + d.ports[0] + " -q 2 -C 2 -F '%t %q %r %x' '#' | sort")
	if want := "a/text 2 1 68656c6c6f\nb 1 1 ff01\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	d.stop()
	if mustRead(t, d.path("mosquitto.db")) != before {
		t.Error("mosquitto.db has changed")
	}
}
