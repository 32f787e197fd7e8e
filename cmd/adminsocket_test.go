//go:build unix

package cmd_test

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

// socketFolder is short, which the folder of a test with a long name is not.
func socketFolder(t *testing.T) string {
	t.Helper()
	folder, err := os.MkdirTemp("/tmp", "mq") //nolint:usetesting // see above
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(folder) })
	return folder
}

func launchWithAdmin(t *testing.T, socket string, flags ...string) *testpeer.Process {
	t.Helper()
	return start(t, append([]string{"mq", "serve", "-p", "0", "--admin", socket}, flags...)...)
}

func serveWithAdminAt(t *testing.T, socket string) *testpeer.Process {
	t.Helper()
	p := launchWithAdmin(t, socket)
	await(t, &p.Stderr, "admin socket at "+regexp.QuoteMeta(socket)+"\nmq: listening on", 1)
	return p
}

func curlAdmin(t *testing.T, socket, method, target string) {
	t.Helper()
	curl := testpeer.Program(t, "curl", "curl")
	run(t, "", curl, "-sS", "--fail-with-body", "--unix-socket", socket, "-X", method, "http://mq/v1/"+target)
}

func wantEmptyFolder(t *testing.T, folder string) {
	t.Helper()
	if left, err := os.ReadDir(folder); err != nil || len(left) > 0 {
		t.Errorf("%s holds %v, %v", folder, left, err)
	}
}

func TestAdminSocketHasItsModeUnderAnyUmask(t *testing.T) {
	t.Parallel()
	for _, umask := range []string{"0000", "0277"} {
		folder := socketFolder(t)
		script := `cd "$1"; umask $2; exec mq serve --admin a -- sh -c 'umask; ls -l "$MQ_ADMIN" | cut -c1-10; cd /; test -S "$MQ_ADMIN"'`
		if got := run(t, "", "sh", "-c", script, "sh", folder, umask); got != umask+"\nsrw-------\n" {
			t.Errorf("under the umask %s: %q", umask, got)
		}
		wantEmptyFolder(t, folder)
	}
}

func TestAdminSocketIsReplacedOnlyIfStale(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(socketFolder(t), "a")
	inUse := regexp.QuoteMeta(socket) + ": the socket is in use"
	serveWithAdminAt(t, socket).Kill()
	live := serveWithAdminAt(t, socket)
	wantFailure(t, launchWithAdmin(t, socket), inUse)
	wantFailure(t, launchWithAdmin(t, socket, "--password-file", socket+".missing"), "missing")
	if report := run(t, "", "mq", "serve", "--check", "--admin", socket); !strings.Contains(report, socket+" is in use") {
		t.Errorf("--check says:\n%s", report)
	}
	live.Signal(syscall.SIGSTOP)
	wantFailure(t, launchWithAdmin(t, socket), inUse)
	live.Signal(syscall.SIGCONT)
	curlAdmin(t, socket, "GET", "clients")
}

func TestAdminSocketOfAnotherBrokerOutlastsTheExit(t *testing.T) {
	t.Parallel()
	folder := socketFolder(t)
	socket := filepath.Join(folder, "a")
	first := serveWithAdminAt(t, socket)
	if err := os.Remove(socket); err != nil {
		t.Fatal(err)
	}
	second := serveWithAdminAt(t, socket)
	first.Signal(syscall.SIGTERM)
	wantExit(t, first, 0)
	curlAdmin(t, socket, "GET", "clients")

	silent, err := net.Dial("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	second.Signal(syscall.SIGTERM)
	wantExit(t, second, 0)
	wantEmptyFolder(t, folder)
}

func TestAdminSocketPathsThatAreRefused(t *testing.T) {
	t.Parallel()
	folder, file := socketFolder(t), filepath.Join(socketFolder(t), "file")
	mustWrite(t, file, "kept")
	link := file + ".link"
	if err := os.Symlink(folder, link); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ want, socket string }{
		{"abstract socket has no mode", "@mq"},
		{`the path is over \d+ bytes`, filepath.Join(folder, strings.Repeat("x", 108))},
		{"not a socket is in the way", file},
		{"not a socket is in the way", link},
		{"cannot write to .*missing: no such file", filepath.Join(folder, "missing", "a")},
		{"an MQTT listener has that socket", filepath.Join(link, "mqtt")},
		{"the name is empty", ""},
	} {
		listen := "--listen=unix://" + filepath.Join(folder, "mqtt")
		wantFailure(t, launchWithAdmin(t, c.socket, listen), c.want)
		wantFailure(t, launchWithAdmin(t, c.socket, listen, "--check"), c.want)
	}
	if mustRead(t, file) != "kept" {
		t.Error("the file was changed")
	}
	data := filepath.Join(folder, "data")
	report := run(t, "", "mq", "serve", "--check", "--data-dir", data, "--admin", data+"/a")
	if !strings.Contains(report, "\nadmin    "+data+"/a\n") {
		t.Errorf("--check says:\n%s", report)
	}
	wantEmptyFolder(t, folder)
}

func TestCommandOfServeAlwaysHasAnAdminSocket(t *testing.T) {
	t.Parallel()
	usable := socketFolder(t)
	long := filepath.Join(socketFolder(t), strings.Repeat("x", 120))
	if err := os.Mkdir(long, 0o700); err != nil {
		t.Fatal(err)
	}
	const script = `test -S "$MQ_ADMIN" && ls -ld "${MQ_ADMIN%/*}" | cut -c1-10 && echo "$MQ_ADMIN"`
	for tmpdir, parent := range map[string]string{usable: usable, long: "/tmp", usable + "/missing": "/tmp", "/dev/null": "/tmp"} {
		p := startWithEnv(t, []string{"TMPDIR=" + tmpdir, "MQ_ADMIN=inherited"},
			"mq", "serve", "--on-ready", `test -S "$MQ_ADMIN"`, "--", "sh", "-c", script)
		wantExit(t, p, 0)
		folder := await(t, &p.Stdout, `\Adrwx------\n(`+parent+`/mq-\d+)/admin.sock\n\z`, 1)[1]
		await(t, &p.Stderr, `\Amq: listening on \S+\n\z`, 1)
		if _, err := os.Stat(folder); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is left: %v", folder, err)
		}
	}
	wantEmptyFolder(t, usable)
	wantEmptyFolder(t, long)
}

func TestInheritedAdminSocketReachesNoChildOfAnotherBroker(t *testing.T) {
	t.Parallel()
	const show = `echo "admin=[$MQ_ADMIN]" >&2`
	for _, argv := range [][]string{
		{"mq", "serve", "-p", "0", "--on-ready", show},
		{"mq", "sub", "--serve", "-p", "0", "t", "--on-ready", show},
	} {
		p := startWithEnv(t, []string{"MQ_ADMIN=inherited"}, argv...)
		if got := await(t, &p.Stderr, `admin=\[(.*)\]`, 1)[1]; got != "" {
			t.Errorf("a child of mq %s has MQ_ADMIN=%s", argv[1], got)
		}
	}
	// A client that hosts no broker passes on that of the mq serve around it.
	run(t, "", "mq", "serve", "--", "mq", "sub", "-C", "1", "t", "--on-ready", `test -S "$MQ_ADMIN" && mq pub t x`)
}

func TestAdminSocketBelongsToTheUserOfAConfig(t *testing.T) {
	t.Parallel()
	nobody, err := user.Lookup("nobody")
	if err != nil || os.Geteuid() != 0 {
		t.Skip("it takes root, and a user nobody")
	}
	config, onlyRoots := fileWith(t, "user nobody\n"), socketFolder(t)
	const owner = `ls -ln "$MQ_ADMIN" | awk '{print $3}'`
	p := startWithEnv(t, []string{"TMPDIR=" + onlyRoots}, "mq", "serve", "-c", config, "--", "/bin/sh", "-c", owner)
	wantExit(t, p, 0)
	wantStdout(t, p, nobody.Uid+"\n")
	wantFailure(t, launchWithAdmin(t, onlyRoots+"/a", "-c", config), "--admin .*cannot write to .* permission denied")
	wantFailure(t, launchWithAdmin(t, onlyRoots+"/a", "-c", config, "--check"), "--admin .*cannot write to .* permission denied")
}

func TestMetricsCountAdminActions(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(socketFolder(t), "a")
	b := startServe(t, "--metrics", "0", "--admin", socket, "--data-dir", t.TempDir())
	wantActions := func(backups, forgets, kicks, purges, purged string) {
		t.Helper()
		const name = "mq_admin_actions_total"
		wantMetrics(t, b, "# TYPE "+name+" counter", name+`{action="backup"} `+backups, name+`{action="forget"} `+forgets,
			name+`{action="kick"} `+kicks, name+`{action="purge"} `+purges, `mq_messages_dropped_total{reason="purged"} `+purged)
	}
	wantExit(t, startAt(t, b.port, "sub -c -i away -q 1 -E jobs"), 0)
	await(t, b.log, "msg=disconnected", 1)
	run(t, "1\n2\n3\n4\n", append([]string{"mq", "pub", "-q", "1", "-l", "jobs"}, b.at()...)...)
	curlAdmin(t, socket, "POST", "purge?client=away&dry_run=true")
	wantActions("0", "0", "0", "0", "0")
	for range 3 {
		curlAdmin(t, socket, "POST", "purge?client=away")
	}
	curlAdmin(t, socket, "GET", "backup")
	curlAdmin(t, socket, "GET", "backup")
	curlAdmin(t, socket, "POST", "forget?client=away")
	wantActions("2", "1", "0", "3", "4")
}

// The unit's command is run with its folders under a temporary one, which stands in for what systemd makes.
func TestServiceHasAnAdminSocket(t *testing.T) {
	t.Parallel()
	unit := mustRead(t, "../packaging/systemd/mq.service")
	setting := func(name string) string {
		return regexp.MustCompile(`(?m)^` + name + `=(.*)$`).FindStringSubmatch(unit)[1]
	}
	root := socketFolder(t)
	if err := os.MkdirAll(filepath.Join(root, "run", setting("RuntimeDirectory")), 0o755); err != nil {
		t.Fatal(err)
	}
	line := strings.NewReplacer("/usr/bin/mq", "exec mq", " /", " "+root+"/").Replace(setting("ExecStart"))
	for flags, socket := range map[string]string{"": root + "/run/mq/admin.sock", "--admin " + root + "/other": root + "/other"} {
		command := exec.Command("sh", "-c", line)
		command.Env = append(os.Environ(), "MQ_SERVE_FLAGS=-p 0 "+flags)
		p := testpeer.Start(t, command)
		await(t, &p.Stderr, "listening on", 1)
		curlAdmin(t, socket, "GET", "clients")
		p.Signal(syscall.SIGTERM)
		wantExit(t, p, 0)
	}
}
