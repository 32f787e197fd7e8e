//go:build unix

package cmd_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

// newGuardedHome has the files for a broker that wants a certificate and ann's password.
func newGuardedHome(t *testing.T, p pki) home {
	h := newHome(t, "DEAD="+deadURL(t), "FILES=--cafile ca.pem --cert me.pem --key me.key")
	h.write("ca.pem", mustRead(t, p.ca.File))
	h.write("me.pem", mustRead(t, p.client.File))
	h.write("me.key", mustRead(t, p.client.KeyFile))
	h.run("mq passwd -c -b passwords ann s3cret; mq passwd -b passwords bob s3cret-b")
	return h
}

func (h home) passwords() string { return filepath.Join(h.folder, "passwords") }

func (h home) serveGuarded(p pki, scheme string) *broker {
	return serveOn(h.t, scheme+"://127.0.0.1:0",
		append(p.server.Flags(), "--cafile", p.ca.File, "--require-cert", "--password-file", h.passwords())...)
}

// roundTrip has --on-ready publish a job, and the job publish a message and read it back.
const roundTrip = ` -C 1 jobs --on-ready 'cd / && mq pub -q 1 jobs hello' -- sh -c 'cd / && mq pub -q 1 -r -s done && mq sub -C 1 done'`

func TestJobConnectsAsItsWorkerDoes(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	brokers := map[string]func(home) *broker{
		"mq serve": func(h home) *broker { return h.serveGuarded(p, "mqtts") },
		"mosquitto": func(h home) *broker {
			return startMosquitto(h.t, append(certificateConfig(p.server), "cafile "+p.ca.File, "require_certificate true",
				"allow_anonymous false", "password_file "+h.passwords())...)
		},
	}
	const address = " -h 127.0.0.1 -p $PORT $FILES"
	for name, line := range map[string]string{
		"flags":           "mq work -u ann -P s3cret" + address,
		"stale variables": "MQ_USERNAME=old MQ_PASSWORD=old MQ_URL=mqtt://old:old@127.0.0.1:$PORT mq work -u ann -P s3cret $FILES",
		"variables":       "MQ_USERNAME=ann MQ_PASSWORD=s3cret MQ_URL=mqtts://127.0.0.1:$PORT mq work $FILES",
		"-L":              `work() { shift 3; mq work -C 1 -L mqtts://ann:s3cret@127.0.0.1:$PORT/jobs $FILES "$@"; }; work`,
		"list":            "mq work --brokers $DEAD,mqtts://ann:s3cret@127.0.0.1:$PORT $FILES",
		"options file":    `printf '%s %s\n' -u ann -P s3cret` + address + " >options; mq work -o options",
		"one command run": "mq work -u ann --password-command \"mkdir $PWD/once && echo s3cret\"" + address,
		"insecure":        "mq work -u ann -P s3cret -h localhost -p $PORT $FILES --insecure -V 311",
		"context": "mq context add c -u ann --password-command \"mkdir $PWD/once && echo s3cret\"" + address +
			"; mq context add wrong --brokers $DEAD; mq context use wrong; MQ_CONTEXT=wrong mq work --context c",
	} {
		for brokerName, startBroker := range brokers {
			inParallel(t, name+" on "+brokerName, func(t *testing.T) {
				h := newGuardedHome(t, p)
				h.env = append(h.env, "PORT="+startBroker(h).port)
				worker := h.run(line + roundTrip)
				wantStdout(t, worker, "hello\n")
				wantNoSecret(t, "stderr", &worker.Stderr)
			})
		}
	}
}

func TestJobGoesThroughTheSameProxyAndGateway(t *testing.T) {
	t.Parallel()
	g, address := startGateway(t)
	proxy := &testpeer.HTTPProxy{Target: address, Login: "eve:s3cret"}
	h := newHome(t, "PROXY=http://eve:s3cret@"+startHTTPProxy(t, proxy))
	h.run(`mq context add c --brokers 'ws://gateway.test/x?token=s3cret' --proxy $PROXY --ws-header 'A: s3cret' --ws-header 'B: old'`)
	wantStdout(t, h.run("mq work --context c --ws-header 'b: new'"+roundTrip), "hello\n")
	requests := strings.Split(strings.TrimSpace(g.requests.String()), "\n")
	want := regexp.MustCompile(`/x\?token=s3cret map\[A:\[s3cret\] .*B:\[new\]`)
	lacks := func(request string) bool { return !want.MatchString(request) }
	if len(requests) < 4 || slices.ContainsFunc(requests, lacks) {
		t.Errorf("the gateway got:\n%s", &g.requests)
	}
	wantMatch(t, &h.run(`mq sub -E t --context c --on-ready 'echo "$MQ_URL"'`).Stderr, "^ws://gateway.test:1883/x\n$")
}

func TestJobMakesTheSameHandshake(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	var hellos testpeer.Log
	g := newGateway(t)
	pair, err := tls.LoadX509KeyPair(p.server.File, p.server.KeyFile)
	if err != nil {
		t.Fatal(err)
	}
	g.TLS = &tls.Config{Certificates: []tls.Certificate{pair}, GetConfigForClient: func(h *tls.ClientHelloInfo) (*tls.Config, error) {
		fmt.Fprintf(&hellos, "%s %x %x\n", h.SupportedProtos, h.SupportedVersions, h.CipherSuites)
		return nil, nil
	}}
	g.StartTLS()
	h := newHome(t, "MQ_URL=wss://"+g.Listener.Addr().String(), "CA="+p.ca.File)
	const sub = "mq sub -C 1 t --on-ready 'mq pub t m' --cafile $CA --tls-alpn http/1.1 "
	h.run(sub + "--ciphers ECDHE-ECDSA-CHACHA20-POLY1305;" + sub + "--tls-version tlsv1.3")
	got := strings.Split(hellos.String(), "\n")
	if len(got) != 5 || got[0] != got[1] || got[2] != got[3] || !strings.HasPrefix(got[3], "[http/1.1] [304] ") {
		t.Errorf("the broker saw:\n%s", &hellos)
	}
}

func TestJobFindsARelativeSocket(t *testing.T) {
	t.Parallel()
	folder, err := os.MkdirTemp("", "mq") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(folder)
	serveOn(t, "unix://"+filepath.Join(folder, "s"))
	h := newHome(t, "FOLDER="+folder)
	wantStdout(t, h.run("cd $FOLDER; mq work --unix s"+roundTrip), "hello\n")
	h.run("cd $FOLDER; mq context add c --unix s; cd /; mq pub --context c t m")
}

func TestJobFailsOverWithEachBrokersCredentials(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	h := newGuardedHome(t, p)
	first, second := h.serveGuarded(p, "mqtts"), h.serveGuarded(p, "wss")
	h.env = append(h.env, "LIST=mqtts://ann:s3cret@127.0.0.1:"+first.port+",wss://bob:s3cret-b@127.0.0.1:"+second.port)
	h.run("mkfifo go; mq context add c --brokers $LIST $FILES")
	sub := h.start("exec mq sub --context c -C 1 t --on-ready 'echo ready; cat go; cd /; mq pub -q 1 -r t hello'")
	await(t, &sub.Stderr, "ready", 1)
	first.stop()
	h.run("echo >go")
	wantExit(t, sub, 0)
	wantStdout(t, sub, "hello\n")
}

func TestJobGetsATypedPassphrase(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	b := listener{certificate: p.server, clientCA: p.ca}.onServe(t)
	user := startInteractive(t, "", slices.Concat([]string{"mq", "work", "-C", "1", "jobs", "--on-ready", "mq pub -q 1 jobs m"},
		b.at(p.trust("--cert", p.client.File, "--key", encryptedKey(t, p.client, "s3cret"))...),
		[]string{"--", "mq", "pub", "-q", "1", "done", "m"})...)
	user.answer(t, "Passphrase for .*key: ", "s3cret\r")
	wantExit(t, user.Process, 0)
}

func TestJobDoesNotTakeItsPayloadForAKey(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	h := newGuardedHome(t, p)
	h.env = append(h.env, "PORT="+listener{certificate: p.server}.onServe(t).port)
	wantStdout(t, h.run("mq work -h 127.0.0.1 -p $PORT --cafile ca.pem --cert me.pem --key /dev/stdin <me.key"+roundTrip), "hello\n")
}

func TestInheritedSecretsGoToNoOtherBroker(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	for name, worker := range map[string]string{
		"flags":   "mq sub -h 127.0.0.1 -p $PORT -u ann -P s3cret -k 7 $FILES",
		"context": "mq context add c --brokers mqtts://ann:s3cret@127.0.0.1:$PORT,$DEAD -k 7 $FILES; MQ_CONTEXT=c mq sub",
	} {
		inParallel(t, name, func(t *testing.T) {
			var seen testpeer.Log
			h := newGuardedHome(t, p)
			h.env = append(h.env, "PORT="+h.serveGuarded(p, "mqtts").port, "OTHER="+startRecorder(t, "other", &seen),
				"MUTUAL="+listener{certificate: p.server, clientCA: p.ca}.onServe(t).port)
			h.write("job", `mq context add other -h 127.0.0.1 -p $OTHER
				mq pub t m -h 127.0.0.1 -p $OTHER --no-tls
				mq pub t m --context other
				mq pub t m --brokers mqtt://127.0.0.1:$OTHER,$MQ_URL
				MQ_CONTEXT=other mq pub t m
				MQ_URL=mqtt://127.0.0.1:$OTHER mq pub t m
				mq pub -q 1 t m -p $MUTUAL --cafile ca.pem 2>mutual
				mq serve -- env >nested
				mq pub -q 1 t m -h $MQ_HOST -p $MQ_PORT`)
			h.run(worker + " -E t --on-ready 'sh job'")
			if want := strings.Repeat("other : 5 60\n", 5); seen.String() != want {
				t.Errorf("the other broker got:\n%s", &seen)
			}
			wantMatch(t, &h.run("cat mutual").Stdout, "error: .*certificate")
			wantStdout(t, h.run("grep -e ^MQ_INHERITED -e ^MQ_CONTEXT nested | sort"), "MQ_CONTEXT=\nMQ_INHERITED=\n")
		})
	}
}

func TestJobsOwnChoicesWinOverWhatItInherits(t *testing.T) {
	t.Parallel()
	h := newHome(t, "MQ_USERNAME=old", "MQ_PASSWORD=pw")
	h.run(": >passwords; for user in ann flag variable url old; do mq passwd -b passwords $user pw; done")
	b := startServe(t, "--password-file", h.passwords())
	h.env = append(h.env, "PORT="+b.port)
	h.write("job", `set -e
		mq pub t m -i plain
		mq pub t m -i flag -u flag -V 31
		mq pub t m -i property -D publish content-type text
		MQ_USERNAME=variable mq pub t m -i variable
		MQ_URL=mqtt://url@$MQ_HOST:$MQ_PORT mq pub t m -i url
		MQ_INHERITED= mq pub t m -i none
		mq sub -E t --on-ready 'mq pub t m -i nested'`)
	h.run("mq sub -E t -h 127.0.0.1 -p $PORT -u ann -V 311 --on-ready 'sh job'")
	for id, want := range map[string][2]string{
		"plain": {"ann", "3.1.1"}, "flag": {"flag", "3.1"}, "property": {"ann", "5"}, "variable": {"variable", "3.1.1"},
		"url": {"url", "3.1.1"}, "none": {"old", "5"}, "nested": {"ann", "3.1.1"},
	} {
		fields := strings.Fields(await(t, b.log, "msg=connected client="+id+" .*", 1)[0])
		if !slices.Contains(fields, "user="+want[0]) || !slices.Contains(fields, "mqtt="+want[1]) {
			t.Errorf("want %q, got %q", want, fields)
		}
	}
	wantFailure(t, h.start("MQ_INHERITED=s3cret mq pub t m -p $PORT"), "MQ_INHERITED was not set by this release")
}

// commandLines returns the arguments of a process and of all that descend from it.
func commandLines(t *testing.T, pid string) string {
	text := strings.ReplaceAll(mustRead(t, "/proc/"+pid+"/cmdline"), "\x00", " ") + "\n"
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		for child := range strings.FieldsSeq(mustRead(t, list)) {
			text += commandLines(t, child)
		}
	}
	return text
}

func TestNoSecretInAnyArguments(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip("this system does not list a process's children in /proc")
	}
	p := newPKI(t)
	h := newGuardedHome(t, p)
	b := h.serveGuarded(p, "wss")
	h.write("me.key", mustRead(t, encryptedKey(t, p.client, "s3cret")))
	h.env = append(h.env, "PORT="+b.port, "MQ_KEY_PASSWORD=s3cret")
	h.run("mq context add c --brokers 'wss://ann:s3cret@127.0.0.1:'$PORT'/?token=s3cret' --ws-header 'A: s3cret' $FILES")
	worker := h.start(`echo pid $$ >&2; exec mq work --context c -C 1 jobs \
		--on-ready 'mq pub jobs m; mq sub -C 1 end/hook' -- mq sub -C 1 end/job`)
	await(t, b.log, b.subscribed, 3)
	all := commandLines(t, await(t, &worker.Stderr, `pid (\d+)`, 1)[1])
	if strings.Contains(all, "s3cret") || !strings.Contains(all, "\nmq sub -C 1 end/job") || !strings.Contains(all, "mq-guard") {
		t.Errorf("the processes are:\n%s", all)
	}
	h.run("mq pub --context c end/hook m; mq pub --context c end/job m")
	wantExit(t, worker, 0)
}
