//go:build unix

package cmd_test

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
)

const jobsGroup = "$share/workers/jobs"

// An adminBroker is mq serve with an admin socket.
type adminBroker struct {
	*broker
	t      *testing.T
	socket string
}

func startAdminBroker(t *testing.T, flags ...string) adminBroker {
	t.Helper()
	socket := filepath.Join(socketFolder(t), "a")
	return adminBroker{startServe(t, append(flags, "--admin", socket)...), t, socket}
}

// admin runs a verb without a terminal, and checks its exit status.
func (b adminBroker) admin(status int, args ...string) *testpeer.Process {
	b.t.Helper()
	p := start(b.t, append([]string{"mq", "admin", "--socket", b.socket}, args...)...)
	wantExit(b.t, p, status)
	return p
}

// hang connects a client that takes two messages, and acknowledges none.
func (b adminBroker) hang(config client.Config, filter string, qos byte) *client.Client {
	b.t.Helper()
	config.Address, config.Version, config.ReceiveMaximum, config.NoReconnect = "127.0.0.1:"+b.port, client.V5, 2, true
	c, err := client.Dial(b.t.Context(), config)
	if err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(c.Close)
	if _, err := c.Subscribe(b.t.Context(), client.Subscription{Filter: filter, QoS: qos}); err != nil {
		b.t.Fatal(err)
	}
	return c
}

func (b adminBroker) publishJobs(n int, qos string) {
	b.t.Helper()
	run(b.t, numbers(1, n), append([]string{"mq", "pub", "-l", "jobs", "-q", qos}, b.at()...)...)
}

// mockAdmin serves routes on a socket, for the states that a real broker would take long to reach.
func mockAdmin(t *testing.T, routes map[string]http.HandlerFunc) (socket string) {
	t.Helper()
	socket = filepath.Join(socketFolder(t), "a")
	l, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/x-ndjson")
		if answer := routes[r.Method+" "+r.URL.Path]; answer != nil {
			answer(w, r)
		}
	})}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() { server.Close() })
	return socket
}

func wantPattern(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		t.Errorf("want %q in:\n%s", pattern, text)
	}
}

func TestAdminKickFreesAHungWorkersJobs(t *testing.T) {
	t.Parallel()
	b := startAdminBroker(t)
	hung := b.hang(client.Config{ClientID: "hung", Persistent: true}, jobsGroup, 1)
	b.publishJobs(2, "1")
	peek := b.admin(0, "peek", jobsGroup)
	wantStdout(t, peek, "")
	wantPattern(t, peek.Stderr.String(), `nothing waits.*\n.*its members have 2 messages in flight`)
	wantPattern(t, b.admin(0, "peek", "--client", "hung").Stderr.String(), `it has 2 messages in flight`)
	wantPattern(t, b.admin(0, "purge", "-y", jobsGroup).Stderr.String(), `left 2 messages in flight`)

	wantPattern(t, b.admin(0, "kick", "hung").Stderr.String(),
		`^mq: kicked "hung": ended its connection; gave 2 unacknowledged messages back to its groups; dropped no messages\n$`)
	<-hung.Done()
	if got := run(t, "", append([]string{"mq", "sub", "-q1", "-C2", jobsGroup}, b.at()...)...); got != "1\n2\n" {
		t.Errorf("another worker got %q", got)
	}
}

func TestAdminKickSaysWhatStaysAtQoS2(t *testing.T) {
	t.Parallel()
	b := startAdminBroker(t)
	b.hang(client.Config{ClientID: "hung", Persistent: true, Will: &client.Message{Topic: "gone"}}, jobsGroup, 2)
	b.publishJobs(2, "2")
	wantPattern(t, b.admin(0, "kick", "hung").Stderr.String(), `kept 2 messages with the session .* QoS 2; left its will to be published`)
}

func TestAdminWarnsOfAGroupWithNoPersistentMember(t *testing.T) {
	t.Parallel()
	b := startAdminBroker(t, "--data-dir", t.TempDir())
	b.hang(client.Config{ClientID: "hung"}, jobsGroup, 1)
	b.publishJobs(5, "1")
	wantPattern(t, b.admin(0, "backup", t.TempDir()).Stderr.String(), `warning: "\$share/workers/jobs" has 5 messages and no persistent member`)
	kick := b.admin(0, "kick", "--json", "hung")
	wantPattern(t, kick.Stdout.String(), `"ended_groups":\[\{"group":"\$share/workers/jobs","dropped":5\}\]`)
	wantPattern(t, kick.Stderr.String(), `warning: the kick lost 5 messages`)
}

func TestAdminKeepsIDsAsText(t *testing.T) {
	t.Parallel()
	bash := testpeer.Program(t, "bash", "bash")
	b := startAdminBroker(t)
	for _, id := range []string{"-dash", `it's "$(echo x)" !! \t *`, "a\tb\nc\x1b[2J\u202e'"} {
		run(t, "", append([]string{"mq", "sub", "-E", "-c", "--id=" + id, "t"}, b.at()...)...)
		line := b.admin(0, "clients").Stdout.String()
		field, rest, _ := strings.Cut(line, "\t")
		if rest != "-\t-\toffline\t0\t0\tt\n" || run(t, "", "env", "LC_ALL=C.UTF-8", bash, "-c", `printf %b "$1"`, "-", field) != id {
			t.Errorf("%q is listed as %q", id, line)
		}
		shown := onTerminal(t, "MQ_ADMIN="+b.socket, "admin", "clients") + onTerminal(t, "MQ_ADMIN="+b.socket, "admin", "clients", "--json")
		refusal := b.admin(1, "kick", "--", id).Stderr.String()
		if strings.Contains(shown+refusal, "\x1b[2J") || strings.ContainsAny(shown+refusal, "\t\u202e") {
			t.Errorf("%q is shown as %q and %q", id, shown, refusal)
		}
		_, suggested, _ := strings.Cut(refusal, "to end its session: ")
		run(t, "", "env", "LC_ALL=C.UTF-8", bash, "-c", strings.Replace(suggested, " forget ", " forget -y ", 1))
		wantStdout(t, b.admin(0, "clients"), "")
	}
}

func TestAdminCompletesAnIDThatActsInAShellOnlyAlone(t *testing.T) {
	t.Parallel()
	b := startAdminBroker(t)
	for _, id := range []string{"a$(b)1", "a$(b)2", "a\nb", "c", "d"} {
		b.hang(client.Config{ClientID: id}, "t", 0)
	}
	for typed, want := range map[string]string{"": "c\nd\n:4\n", "a": ":4\n", "a$(b)1": "a$(b)1\n:4\n"} {
		if got := run(t, "", "mq", "__complete", "admin", "--socket", b.socket, "kick", typed); got != want {
			t.Errorf("%q completes to %q, want %q", typed, got, want)
		}
	}
}

func TestAdminBackupThatIsInterruptedLeavesNothing(t *testing.T) {
	t.Parallel()
	begun, announce := context.WithCancel(t.Context())
	defer announce()
	socket := mockAdmin(t, map[string]http.HandlerFunc{adminapi.RouteBackup: func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(make([]byte, 4<<20)) // more than a socket holds, so some is in the file
		announce()
		<-r.Context().Done()
	}})
	dir := filepath.Join(t.TempDir(), "copy")
	p := testpeer.Start(t, exec.Command("mq", "admin", "--socket", socket, "backup", dir))
	<-begun.Done()
	p.Signal(os.Interrupt)
	wantExit(t, p, 130)
	wantPattern(t, p.Stderr.String(), "no backup was made")
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the directory is still there: %v", err)
	}
}
