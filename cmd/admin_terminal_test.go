//go:build unix

package cmd_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/testpeer"
	"example.com/mq/pkg/client"
)

// An adminPrompt is a verb that has a terminal for all three streams.
type adminPrompt struct {
	*testpeer.Process
	t        *testing.T
	keyboard *os.File
	screen   testpeer.Log
}

func (b adminBroker) onTerminal(args ...string) *adminPrompt {
	b.t.Helper()
	keyboard, terminal := openTerminal(b.t)
	p := &adminPrompt{t: b.t, keyboard: keyboard}
	go func() { _, _ = io.Copy(&p.screen, keyboard) }()
	command := exec.Command("mq", append([]string{"admin", "--color=never", "--socket", b.socket}, args...)...)
	command.Stdin, command.Stdout, command.Stderr = terminal, terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.Process = testpeer.Start(b.t, command)
	return p
}

func (p *adminPrompt) shows(patterns ...string) {
	p.t.Helper()
	for _, pattern := range patterns {
		await(p.t, &p.screen, pattern, 1)
	}
}

func (p *adminPrompt) answer(keys string, status int) {
	p.t.Helper()
	p.shows(`\? \[y/N\] `)
	fmt.Fprint(p.keyboard, keys)
	wantExit(p.t, p.Process, status)
}

func TestAdminChangesNothingUnlessTheAnswerIsYes(t *testing.T) {
	t.Parallel()
	b := startAdminBroker(t)
	b.hang(client.Config{ClientID: "hung", Will: &client.Message{Topic: "gone"}}, jobsGroup, 1)
	b.publishJobs(5, "1")
	const ctrlC, ctrlD = "\x03", "\x04"
	for _, c := range []struct {
		verb, name, loss, keys string
		status                 int
	}{
		{"forget", "hung", `and drop its 5 messages`, "\n", 1},
		{"forget", "hung", `publish its will`, ctrlC, 130},
		{"kick", "hung", `and drop its 5 messages`, "n\n", 1},
		{"purge", jobsGroup, `drop 3 waiting messages`, "yesterday\n", 1},
		{"purge", jobsGroup, `leave 2 messages in flight`, "y" + ctrlD + ctrlD, 1},
	} {
		p := b.onTerminal(c.verb, c.name)
		p.shows(c.loss)
		p.answer(c.keys, c.status)
		p.shows("nothing was changed")
	}
	wantPattern(t, b.admin(0, "forget", "--dry-run", "hung").Stderr.String(), `end its connection;.* drop its 5 messages`)
}

func TestAdminReportsTheRealLoss(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ verb, name, shown, report, warning string }{
		{"purge", jobsGroup, "drop 3 waiting", `dropped 4 waiting messages`, `the loss is 4 messages, not 3`},
		{"forget", "hung", "drop its 5", `dropped its 6 messages`, `the loss is 6 messages, not 5`},
		{"kick", "hung", "drop its 5", `dropped its 6 messages`, `the loss is 6 messages, not 5`},
	} {
		inParallel(t, c.verb, func(t *testing.T) {
			b := startAdminBroker(t)
			b.hang(client.Config{ClientID: "hung"}, jobsGroup, 1)
			b.publishJobs(5, "1")
			p := b.onTerminal(c.verb, c.name)
			p.shows(c.shown)
			b.publishJobs(1, "1")
			p.answer("Y\n", 0)
			p.shows(c.report, c.warning)
		})
	}
}

func TestAdminKickThatLosesNothingDoesNotAsk(t *testing.T) {
	t.Parallel()
	b := startAdminBroker(t)
	b.hang(client.Config{ClientID: "hung", Persistent: true}, jobsGroup, 1)
	b.publishJobs(5, "1")
	p := b.onTerminal("kick", "hung")
	wantExit(t, p.Process, 0)
	p.shows("gave 2 unacknowledged messages back")
}

func TestAdminClientTables(t *testing.T) {
	t.Parallel()
	member := []adminapi.Match{{Filter: jobsGroup, QoS: 1}}
	clients := []adminapi.Client{
		{ID: "dashboard", User: "ops", Authenticated: true, Since: 7500, Queued: 12000, Subscriptions: []string{"#"}, Matches: []adminapi.Match{{Filter: "#", QoS: 2}}},
		{ID: "logger-日本", Connected: true, Address: "10.0.0.7:40000", Since: 5, Queued: 900, InFlight: 32,
			Subscriptions: []string{"jobs", "alerts/#", "home/+/temperature"}, Matches: []adminapi.Match{{Filter: "jobs"}},
			Pressure: adminapi.Pressure{Full: true, HeldPublishers: []string{"feeder", "other"}}},
		{ID: "worker-1", User: "jobs", Authenticated: true, Connected: true, Address: "10.0.0.8:40001", Since: 600, InFlight: 1, Oldest: 2, Subscriptions: []string{jobsGroup}, Matches: member},
		{ID: "worker-with-a-very-long-name-2", User: "jobs", Authenticated: true, Connected: true, Address: "10.0.0.9:40002", Since: 600, InFlight: 32, Oldest: 245, Subscriptions: []string{jobsGroup}, Matches: member},
	}
	socket := mockAdmin(t, map[string]http.HandlerFunc{adminapi.RouteClients: func(w http.ResponseWriter, _ *http.Request) {
		for _, c := range clients {
			_ = json.NewEncoder(w).Encode(c)
		}
	}})
	const advice = `warning: the queue of "logger-日本" is full, and slows "feeder" and 1 other publisher
hint: to see what waits: mq admin peek --client 'logger-日本'
warning: "worker-with-a-very-long-name-2" has left a message unacknowledged for 4m05s
hint: if it is stuck: mq admin kick worker-with-a-very-long-name-2
`
	for flags, want := range map[string]string{
		"": `
CLIENT               USER  STATE          QUEUED  IN FLIGHT  SUBSCRIPTIONS
dashboard            ops   offline 2h05m  12,000          0  #
logger-日本                FULL              900         32  jobs, alerts/# +1
worker-1             jobs  online 10m00s       0          1  $share/workers/jobs
worker-wit…g-name-2  jobs  HOLDING 4m05s       0         32  $share/workers/jobs
4 clients: 3 online, 1 offline, 1 FULL, 1 HOLDING for over 30s
`,
		"--topic jobs": `
CLIENT                  USER  STATE          SUBSCRIPTION         QOS  GETS IT
dashboard               ops   offline 2h05m  #                      2  later
logger-日本                   FULL           jobs                   0  queued
worker-1                jobs  online 10m00s  $share/workers/jobs    1  if chosen
worker-with…ong-name-2  jobs  HOLDING 4m05s  $share/workers/jobs    1  if chosen
it goes to 1 client now, 1 offline later, only one member of the group
`,
	} {
		got := onTerminal(t, "MQ_ADMIN="+socket, strings.Fields("admin clients --color=never "+flags)...)
		if diff := cmp.Diff(want[1:]+advice, got); diff != "" {
			t.Errorf("clients %s:\n%s", flags, diff)
		}
	}
}
