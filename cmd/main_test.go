package cmd_test

import (
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"example.com/mq/cmd"
	"example.com/mq/internal/testpeer"
)

// links is a folder where mq has the names of mosquitto's clients.
var links string

func TestMain(m *testing.M) {
	if strings.HasPrefix(filepath.Base(os.Args[0]), "mosquitto_") {
		os.Exit(cmd.Main())
	}
	testscript.Main(suite{m}, map[string]func(){"mq": func() { os.Exit(cmd.Main()) }})
}

// A suite sets up what all tests need, once testscript has put mq on the PATH.
type suite struct{ *testing.M }

func (s suite) Run() int {
	mq, err := exec.LookPath("mq")
	links = filepath.Join(filepath.Dir(mq), "links")
	err = errors.Join(err, os.Mkdir(links, 0o700))
	for _, role := range []string{"sub", "pub", "rr"} {
		err = errors.Join(err, os.Link(mq, filepath.Join(links, "mosquitto_"+role+filepath.Ext(mq))))
	}
	if err != nil {
		log.Print(err)
		return 1
	}
	// A binary with the race detector would otherwise sleep a second on each exit.
	os.Setenv("GORACE", "atexit_sleep_ms=0")
	// The developer's own settings must not lead a test to another broker.
	os.Setenv("XDG_CONFIG_HOME", filepath.Join(links, "nowhere"))
	for _, name := range []string{"MQ_URL", "MQ_CONTEXT", "MQ_INHERITED", "MQ_USERNAME", "MQ_PASSWORD", "MQ_KEY_PASSWORD", "MQ_ADMIN"} {
		os.Unsetenv(name)
	}
	// Most tests wait for processes, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", strconv.Itoa(max(runtime.GOMAXPROCS(0), 6))); err != nil {
		log.Print(err)
		return 1
	}
	return s.M.Run()
}

// TestScripts runs testdata/script. Beyond testscript's own commands there are:
//
//	exits N COMMAND...     exec, with this exit status
//	serve [FLAG...]        start mq serve, and set $PORT
//	mosquitto [LINE...]    start mosquitto with this configuration, and set $PORT
//	subscribed N           wait until the broker has seen N subscriptions in all
//	logged PATTERN [N]     wait until the broker has logged this N times
//	needs PROGRAM PACKAGE  skip unless a peer is installed
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", os.Getenv("GORACE"))
			env.Setenv("UNUSED_PORT", strconv.Itoa(testpeer.FreePort(t)))
			env.Values[scriptKey{}] = &script{t: env.T().(testing.TB)}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":      exits,
			"serve":      withScript(func(s *script, args []string) { s.use(startServe(s.t, args...)) }),
			"mosquitto":  withScript(func(s *script, args []string) { s.use(startMosquitto(s.t, args...)) }),
			"needs":      withScript(func(s *script, args []string) { testpeer.Program(s.t, args[0], args[1]) }),
			"subscribed": withScript(func(s *script, args []string) { s.await(s.broker.subscribed, args[0]) }),
			"logged":     withScript(func(s *script, args []string) { s.await(args[0], append(args, "1")[1]) }),
		},
	})
}

type scriptKey struct{}

// A script is the state of one file of testdata/script.
type script struct {
	*testscript.TestScript
	t      testing.TB
	broker *broker
}

func withScript(f func(*script, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript = ts
		f(s, args)
	}
}

func (s *script) use(b *broker) {
	s.broker = b
	s.Setenv("PORT", b.port)
}

func (s *script) await(pattern, times string) {
	n, err := strconv.Atoi(times)
	s.Check(err)
	_, err = s.broker.log.Await(pattern, n)
	s.Check(err)
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
