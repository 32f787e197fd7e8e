//go:build unix

package cmd_test

import (
	"crypto/tls"
	"crypto/x509/pkix"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/testpeer"
)

// passwordsOf gives each user the password s3cret.
func passwordsOf(t *testing.T, users ...string) string {
	t.Helper()
	path := fileWith(t, strings.Join(users, ":s3cret\n")+":s3cret\n")
	run(t, "", "mq", "passwd", "-I", "1", "-U", path)
	return path
}

func as(user string) []string {
	if user == "" {
		return nil
	}
	return []string{"-u", user, "-P", "s3cret"}
}

// wantPublish expects the status of one publish at QoS 1.
func wantPublish(t *testing.T, b *broker, status int, topic string, flags ...[]string) {
	t.Helper()
	argv := slices.Concat([]string{"mq", "pub", "-q", "1", "-t", topic, "-m", "x"}, b.at(), slices.Concat(flags...))
	wantExit(t, start(t, argv...), status)
}

func TestACLDecidesAsMosquittoDoes(t *testing.T) {
	t.Parallel()
	rules := fileWith(t, `topic read public/#
topic write public/in
user root
topic #
topic $own/#
user ann
topic plant/#
topic deny plant/+/key
topic read shared/own
topic write drop/+
topic $share/g/vault/#
user bob
topic read +/line/state
topic deny dev/bob/x
pattern home/%u/#
pattern deny home/%u/locked
pattern write dev/%c/x
pattern read dev/+/x
pattern deny shared/#
pattern deny plant/line/state
`)
	topics := strings.Fields(`public public/in plant plant/line/state plant/line/key shared/own shared/other drop/a drop/a/b vault/a $own/a
		home/ann home/ann/locked home/bob/a home//a dev/bob/x dev/id/x dev/other/x`)
	passwords := passwordsOf(t, "root", "ann", "bob", "cy", "a+")
	decisions := func(b *broker) map[string]string {
		decided := map[string]string{}
		var records strings.Builder
		for _, topic := range topics {
			fmt.Fprintf(&records, `{"topic":%q,"qos":1,"retain":true,"payload":"x"}`+"\n", topic)
		}
		run(t, records.String(), slices.Concat([]string{"mq", "pub", "--json"}, b.at(as("root")...))...)
		for _, who := range [][2]string{{"", "id"}, {"ann", "id"}, {"bob", "bob"}, {"cy", "id"}, {"cy", "i#d"}, {"a+", "id"}} {
			read, written := tryTopics(t, b, who[0], who[1], topics)
			decided[fmt.Sprint(who, " reads")], decided[fmt.Sprint(who, " writes")] = read, written
		}
		return decided
	}
	want := decisions(startMosquitto(t, "password_file "+passwords, "acl_file "+rules))
	got := decisions(startServe(t, "--password-file", passwords, "--acl-file", rules, "--allow-anonymous"))
	for question := range want {
		if got[question] != want[question] {
			t.Errorf("%s %s, but on mosquitto %s", question, got[question], want[question])
		}
	}
	if bob := "dev/id/x dev/other/x home/bob/a plant/line/state"; got["[bob bob] reads"] != bob {
		t.Errorf("bob reads %q, want %q", got["[bob bob] reads"], bob)
	}
}

// tryTopics returns the retained topics that a client is sent, and those that it may publish to.
func tryTopics(t *testing.T, b *broker, user, id string, topics []string) (read, written string) {
	t.Helper()
	connect := &wire.Connect{Version: wire.V5, ClientID: id, CleanStart: true}
	if user != "" {
		connect.Username = &user
		connect.Password = []byte("s3cret")
	}
	// Each request has its own connection, since mosquitto 2.0.11 hangs up after a denial.
	ask := func(request wire.Packet, answer func(wire.Packet)) {
		conn := dialBroker(t, b)
		finished := false
		if _, err := conn.Write(burst{connect, request}.Append(nil, wire.V5)); err != nil {
			t.Fatal(err)
		}
		answerPacketsIn(wire.V5, conn, func(p wire.Packet) wire.Packet {
			answer(p)
			switch p.(type) {
			case *wire.Results:
				return ping // Its answer comes after the retained messages.
			case *wire.Ack, *wire.Ping:
				finished = conn.Close() == nil
			}
			return nil
		})
		if !finished {
			t.Fatalf("no answer to %+v:\n%s", request, b.log)
		}
	}
	var reads, writes []string
	ask(&wire.Subscribe{PacketID: 1, Subscriptions: []wire.Subscription{{Filter: "#"}}}, func(p wire.Packet) {
		if m, ok := p.(*wire.Publish); ok {
			reads = append(reads, strings.Clone(m.Topic))
		}
	})
	for _, topic := range topics {
		ask(&wire.Publish{Topic: topic, QoS: 1, PacketID: 1}, func(p wire.Packet) {
			if ack, ok := p.(*wire.Ack); ok && ack.Code < 0x80 {
				writes = append(writes, topic)
			}
		})
	}
	slices.Sort(reads)
	return strings.Join(reads, " "), strings.Join(writes, " ")
}

func TestCertificateUsers(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	issue := func(subject pkix.Name) []string { return p.trust(p.ca.IssueTo(t, subject).Flags()...) }
	meter := issue(pkix.Name{CommonName: "meter", OrganizationalUnit: []string{"Plant"}, Country: []string{"DE"}})
	crafted := issue(pkix.Name{CommonName: "meter, OU=Plant", Country: []string{"DE"}})
	serve := func(t *testing.T, rules string) *broker {
		return serveOn(t, "mqtts://127.0.0.1:0", p.trust(append(p.server.Flags(), "--password-file", passwordsOf(t, "ann",
			"meter"), "--acl-file", fileWith(t, rules))...)...)
	}
	inParallel(t, "artemis_roles", func(t *testing.T) {
		b := serve(t, "artemis_roles:\n  - user: C = DE, OU=Plant,  CN=meter\n    topic: plant/#\n    type: send\n")
		wantPublish(t, b, 0, "plant/a", meter)
		wantPublish(t, b, 0, "plant/a", meter, as("ann"))
		wantPublish(t, b, 135, "plant/a", meter, as("eve"))
		wantPublish(t, b, 135, "other", meter)
		wantPublish(t, b, 135, "plant/a", crafted)
		wantPublish(t, b, 135, "plant/a", p.trust())
		wantExit(t, start(t, slices.Concat([]string{"mq", "sub", "-E", "plant/#"}, b.at(meter...))...), 135)
		await(t, b.log, `user="cert:CN=meter,OU=Plant,C=DE"`, 1)
	})
	inParallel(t, "mosquitto's ACL", func(t *testing.T) {
		b := serve(t, "pattern by/%u\nuser meter\ntopic meters\n")
		wantPublish(t, b, 0, "meters", meter)
		wantPublish(t, b, 135, "meters", crafted)
		wantPublish(t, b, 135, "meters", meter, as("ann"))
		wantPublish(t, b, 0, "by/ann", meter, as("ann"))
		wantPublish(t, b, 135, "by/meter", issue(pkix.Name{})) // no subject, so anonymous
		run(t, "", slices.Concat(mosquittoClient(t,
			"pub"), b.at(meter...), []string{"-c", "-i", "kept", "-q", "1", "-t", "by/meter", "-n"})...)
		wantPublish(t, b, 135, "by/meter", p.trust("-i", "kept"), as("meter")) // the same name, but another user
	})
	inParallel(t, "a listener that nobody could use", func(t *testing.T) {
		wantFailure(t, start(t, slices.Concat([]string{"mq", "serve", "-p", "0", "--listen", "mqtts://0.0.0.0:0"}, p.trust(p.server.Flags()...))...), "none can")
		noPasswords := fileWith(t, "")
		certificatesOnly := p.trust(append(p.server.Flags(), "--listen", "mqtts://127.0.0.1:0", "--password-file", noPasswords)...)
		wantExit(t, start(t, slices.Concat([]string{"mq", "serve"}, certificatesOnly, []string{"--", "true"})...), 0)
		wantFailure(t, start(t, slices.Concat([]string{"mq", "serve", "-p", "0"}, certificatesOnly, []string{"--", "true"})...),
			"nobody could connect to mqtt://")
	})
}

// A reloader is mq serve, and how many times it has answered SIGHUP.
type reloader struct {
	*broker
	process *testpeer.Process
	answers int
}

func startReloader(t *testing.T, args ...string) *reloader {
	t.Helper()
	p := start(t, append([]string{"mq", "serve", "-v"}, args...)...)
	return &reloader{
		broker: &broker{await(t, &p.Stderr, `listening on .*:(\d+)`, 1)[1], &p.Stderr, "msg=subscribed", p.Kill}, process: p,
	}
}

func (r *reloader) reload(t *testing.T, want string) {
	t.Helper()
	r.process.Signal(syscall.SIGHUP)
	r.answers++
	if got := await(t, r.log, `^.*(reloaded|reload failed|to reload).*$`, r.answers)[0]; !strings.Contains(got, want) {
		t.Fatalf("want %q in:\n%s", want, r.log)
	}
}

func TestReload(t *testing.T) {
	t.Parallel()
	passwords := passwordsOf(t, "ann", "bob")
	rules := fileWith(t, "pattern old\npattern both\n")
	r := startReloader(t, "--password-file", passwords, "--acl-file", rules, "--metrics", "0", "--", "sleep", "60")
	defer r.process.Signal(syscall.SIGTERM)
	r.reload(t, "reloaded")
	ann := start(t, slices.Concat([]string{"mq", "sub", "-F", "%t", "-C", "2", "#"}, r.at(as("ann")...))...)
	bob := start(t, slices.Concat([]string{"mq", "sub", "#"}, r.at(as("bob")...))...)
	await(t, r.log, r.subscribed, 2)

	run(t, "", "mq", "passwd", "-D", passwords, "bob")
	mustWrite(t, rules, "pattern new\npattern a+\n")
	r.reload(t, "line 2")
	wantPublish(t, r.broker, 0, "old", as("bob"))
	wantPublish(t, r.broker, 135, "new", as("ann"))
	wantMetrics(t, r.broker, "mq_last_reload_failed 1")

	mustWrite(t, rules, "pattern new\n")
	r.reload(t, "reloaded")
	wantExit(t, bob, 135)
	wantPublish(t, r.broker, 135, "old", as("ann"))
	wantPublish(t, r.broker, 0, "new", as("ann"))
	wantExit(t, ann, 0)
	if ann.Stdout.String() != "old\nnew\n" || ann.Stderr.String() != "" {
		t.Errorf("ann got %q, and %q", &ann.Stdout, &ann.Stderr)
	}
	if said := wantMetrics(t, r.broker, "mq_last_reload_failed 0") + r.log.String(); strings.Contains(said, "s3cret") {
		t.Errorf("a password is in:\n%s", said)
	}
	r.process.Signal(syscall.SIGTERM)
	r.process.Wait()
}

func TestReloadWithNoFiles(t *testing.T) {
	t.Parallel()
	r := startReloader(t, "-p", "0", "--log-format", "json")
	r.reload(t, `"msg":"nothing to reload`)
	wantPublish(t, r.broker, 0, "t")
}

func TestReloadOfCertificates(t *testing.T) {
	t.Parallel()
	for name, version := range map[string]uint16{"TLS 1.2": tls.VersionTLS12, "TLS 1.3": tls.VersionTLS13} {
		inParallel(t, name, func(t *testing.T) {
			p := newPKI(t)
			both := mustRead(t, p.ca.File) + mustRead(t, p.otherCA.File)
			authorities := fileWith(t, both)
			flags := append(p.server.Flags(), "--listen", "mqtts://127.0.0.1:0", "--cafile", authorities, "--require-cert")
			r := startReloader(t, flags...)
			clientWith := func(c *testpeer.Certificate) func() (*tls.Conn, error) {
				pair, err := tls.LoadX509KeyPair(c.File, c.KeyFile)
				if err != nil {
					t.Fatal(err)
				}
				config := &tls.Config{
					InsecureSkipVerify: true, MaxVersion: version, ClientSessionCache: tls.NewLRUClientSessionCache(1),
					ServerName:           "broker",
					GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil },
				}
				return func() (*tls.Conn, error) {
					conn := tls.Client(dialBroker(t, r.broker), config)
					return conn, exchange(conn, &wire.Connect{Version: wire.V311, CleanStart: true}, 4)
				}
			}
			dropped := clientWith(p.client)
			kept := clientWith(p.otherCA.Issue(t, "bob"))
			_, _ = dropped()
			resumed, err := dropped()
			if err != nil || !resumed.ConnectionState().DidResume {
				t.Fatalf("the session was not resumed: %v", err)
			}
			staying, _ := kept()

			mustWrite(t, authorities, both[:len(both)-60])
			r.reload(t, fmt.Sprintf("line %d: this PEM block", 1+strings.Count(mustRead(t, p.ca.File), "\n")))

			renewed := p.ca.Issue(t, "renewed", "127.0.0.1")
			mustWrite(t, p.server.File, mustRead(t, renewed.File))
			mustWrite(t, p.server.KeyFile, mustRead(t, renewed.KeyFile))
			mustWrite(t, authorities, mustRead(t, p.otherCA.File))
			r.reload(t, "reloaded")
			if _, err := dropped(); err == nil {
				t.Error("a certificate that is no longer covered got in")
			}
			if err := exchange(resumed, ping, 2); err == nil {
				t.Error("a connection whose certificate is no longer covered stays open")
			}
			if err := exchange(staying, ping, 2); err != nil {
				t.Errorf("a connection whose certificate is still covered was closed: %v", err)
			}
			conn, err := clientWith(p.otherCA.Issue(t, "cy"))()
			if err != nil {
				t.Fatalf("connecting after the reload: %v", err)
			}
			if got := conn.ConnectionState().PeerCertificates[0].Subject.CommonName; got != "renewed" {
				t.Errorf("the broker's certificate is %q, want the renewed one", got)
			}
		})
	}
}

var ping = &wire.Ping{Type: wire.TypePingreq}

func exchange(conn io.ReadWriter, p wire.Packet, replySize int) error {
	_, err := conn.Write(p.Append(nil, wire.V311))
	if err == nil {
		_, err = io.ReadFull(conn, make([]byte, replySize))
	}
	return err
}

func TestPasswdOnTerminal(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "passwords")
	screen, terminal := openTerminal(t)
	command := exec.Command("mq", "passwd", "-c", path, "ann")
	command.Stdin, command.Stderr = terminal, terminal
	p := testpeer.Start(t, command)
	terminal.Close()
	var shown testpeer.Log
	go func() { _, _ = io.Copy(&shown, screen) }()
	for _, prompt := range []string{"Password: ", "Reenter password: "} {
		await(t, &shown, prompt, 1)
		fmt.Fprint(screen, "s3cret\r")
	}
	wantExit(t, p, 0)
	if info, err := os.Stat(path); err != nil || info.Mode() != 0o600 || strings.Contains(shown.String(), "s3cret") {
		t.Errorf("%v, %v, and the screen has %q", info, err, &shown)
	}
	wantPublish(t, startServe(t, "--password-file", path), 0, "t", as("ann"))
}

func TestPasswdsAtOnceLoseNoUser(t *testing.T) {
	t.Parallel()
	path := passwordsOf(t, "ann")
	var all []*testpeer.Process
	for i := range 6 {
		all = append(all, start(t, "mq", "passwd", "-b", path, fmt.Sprint("user", i), "s3cret"))
	}
	for _, p := range all {
		wantExit(t, p, 0)
	}
	if text := mustRead(t, path); strings.Count(text, "\n") != 7 {
		t.Errorf("the file has:\n%s", text)
	}
}
