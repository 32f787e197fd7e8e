//go:build unix

package cmd_test

import (
	"cmp"
	"fmt"
	"io/fs"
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

// A home is a folder in which shell scripts run, with a configuration folder of its own.
type home struct {
	t      *testing.T
	folder string
	env    []string
}

func newHome(t *testing.T, env ...string) home {
	folder := t.TempDir()
	return home{t, folder, append(env, "XDG_CONFIG_HOME="+folder, "LINKS="+links)}
}

func (h home) start(script string) *testpeer.Process {
	h.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = h.folder
	command.Env = append(os.Environ(), h.env...)
	return testpeer.Start(h.t, command)
}

// run runs a script that must succeed.
func (h home) run(script string) *testpeer.Process {
	h.t.Helper()
	p := h.start(script)
	wantExit(h.t, p, 0)
	return p
}

func (h home) write(name, text string) {
	h.t.Helper()
	path := filepath.Join(h.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		h.t.Fatal(err)
	}
	mustWrite(h.t, path, text)
}

// startRecorder starts a broker that refuses everyone, and logs "NAME USER:PASSWORD VERSION KEEPALIVE".
func startRecorder(t *testing.T, name string, seen *testpeer.Log) (port string) {
	return startScripted(t, func(packet wire.Packet) wire.Packet {
		c := packet.(*wire.Connect)
		fmt.Fprintf(seen, "%s %s:%s %v %d\n", name, *cmp.Or(c.Username, new("")), c.Password, c.Version, c.KeepAlive)
		return &wire.Connack{Code: wire.BadUsernameOrPassword}
	})
}

func TestContextPrecedence(t *testing.T) {
	t.Parallel()
	const setUp = `mq context add used -h 127.0.0.1 -p $A -u ann -P s3cret-a -V 311 -k 7
		mq context add other --brokers mqtt://bob@127.0.0.1:$B
		mq context add asks -h 127.0.0.1 -p $B -u cy --password-command 'echo ran >&2; printf "s3cret-c\r\nnotes\n"'
		mq context use used
		URL=mqtt://127.0.0.1:$C
		`
	for _, tc := range []struct{ line, want, stderr string }{
		{"mq pub", "A ann:s3cret-a 3.1.1 7", "came from the context used\n.*the context used, chosen by 'mq context use'"},
		{"MQ_URL=$URL mq pub", "C : 5 60", ""},
		{"MQ_URL=$URL MQ_CONTEXT=other mq pub", "B bob: 5 60", "the context other, chosen by MQ_CONTEXT"},
		{"MQ_CONTEXT=other mq pub --context used", "A ann:s3cret-a 3.1.1 7", "chosen by --context"},
		{"mq pub -p $C", "C : 5 60", ""},
		{"mq pub -h 127.0.0.1 -p $A", "A : 5 60", ""},
		{"MQ_CONTEXT=used mq pub -L $URL/t", "C : 5 60", ""},
		{"MQ_CONTEXT=gone mq pub --brokers $URL", "C : 5 60", ""},
		{"mq pub --context used -p $C", "C : 5 60", "-p names the broker, so nothing of the context used is used"},
		{"MQ_USERNAME=old MQ_PASSWORD=old mq pub", "A ann:s3cret-a 3.1.1 7", "the context used, which overrides MQ_USERNAME"},
		{"MQ_PASSWORD=old mq pub", "A ann:s3cret-a 3.1.1 7", "the context used, which overrides MQ_PASSWORD"},
		{"MQ_PASSWORD=s3cret-b mq pub --context other", "B bob:s3cret-b 5 60", "the password came from MQ_PASSWORD"},
		{"MQ_USERNAME=old MQ_PASSWORD=old mq pub --context other", "B bob: 5 60", ""},
		{"mq pub -u eve -V 5", "A eve:s3cret-a 5 7", "from -u, which overrides the context used"},
		{"mq pub -P typed -k 0", "A ann:typed 3.1.1 0", ""},
		{"mq pub -D publish content-type text", "A ann:s3cret-a 5 7", ""},
		{"MQ_PASSWORD=old mq pub --context asks", "B cy:s3cret-c 5 60", "^ran\n[^r](?s:.*)from the password command of the context asks"},
		{"mq pub --context asks -P typed", "B cy:typed 5 60", "^mq: error"},
		{"mq pub --password-command 'echo s3cret-d'", "A ann:s3cret-d 3.1.1 7", "from --password-command, which overrides"},
		{"echo \"-p $C\" >options; mq pub -o options --context other", "B bob: 5 60", ""},
		{"echo '--context other' >options; mq pub -o options", "B bob: 5 60", `chosen by --context \(options, line 1\)`},
		{"MQ_CONTEXT=other $LINKS/mosquitto_pub", "B bob: 3.1.1 60", ""},
		// The proxy leads to C, and logs where the client wanted to go.
		{"$LINKS/mosquitto_pub --proxy socks5h://$PROXY", "C : 3.1.1 60", "localhost:1883"},
		{"mq context use --none; mq pub --proxy socks5h://$PROXY", "C : 5 60", "localhost:1883"},
	} {
		inParallel(t, tc.line, func(t *testing.T) {
			var seen testpeer.Log
			c := startRecorder(t, "C", &seen)
			h := newHome(t, "A="+startRecorder(t, "A", &seen), "B="+startRecorder(t, "B", &seen), "C="+c,
				"PROXY="+testpeer.StartProxy(t, "127.0.0.1:"+c, "").Address)
			p := h.start(setUp + tc.line + " -t t -n")
			p.Wait()
			if got := strings.TrimSpace(seen.String()); got != tc.want {
				t.Errorf("the brokers got %q, want %q; it said:\n%s", got, tc.want, &p.Stderr)
			}
			wantMatch(t, &p.Stderr, tc.stderr)
			wantNoSecret(t, "stderr", &p.Stderr)
		})
	}
}

func wantMatch(t *testing.T, text fmt.Stringer, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text.String()) {
		t.Errorf("want %q, got:\n%s", pattern, text)
	}
}

func TestEveryCommandSaysThatTheAddressCameFromAContext(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.run("mq context add down --brokers " + deadURL(t))
	for command := range connecting {
		p := startWithEnv(t, h.env, commandLine(command, "--context", "down")...)
		wantFailure(t, p, `(?s)dead.*came from the context down, chosen by --context; 'mq context show down'`)
	}
}

func TestHostingNeverReachesAContext(t *testing.T) {
	t.Parallel()
	var seen testpeer.Log
	h := newHome(t, "A="+startRecorder(t, "A", &seen))
	p := h.run(`mq context add prod -h 127.0.0.1 -p $A
		mq context use prod
		export MQ_CONTEXT=prod
		mq serve -- sh -c 'mq pub -q 1 -r t command && mq sub -C 1 t'
		mq serve -p 0 --on-ready 'mq pub -q 1 t m && kill $PPID'
		MQ_URL=mqtt://127.0.0.1:0 mq sub --serve -C 1 t --on-ready 'mq pub t hook'
		mq bench pipe --serve -C 10 >/dev/null`)
	wantStdout(t, p, "command\nhook\n")
	if seen.String() != "" {
		t.Errorf("the context's broker saw %q", &seen)
	}
	wantFailure(t, h.start("mq sub --serve --context prod t"), "--context is for connecting to a broker")
}

func TestTerminalShowsTheContext(t *testing.T) {
	t.Parallel()
	b := startServe(t)
	h := newHome(t, "PORT="+b.port)
	h.run("mq context add lab -h 127.0.0.1 -p $PORT; mq context use lab")
	env := "XDG_CONFIG_HOME=" + h.folder
	url := "mqtt://127.0.0.1:" + b.port
	for line, want := range map[string]string{
		"pub t m":              "using the context lab (" + url + ")\n",
		"pub t m --quiet":      "",
		"pub t m -p " + b.port: "",
		"context list":         "lab  " + url + "  in use\n",
	} {
		if got := onTerminal(t, env, append(strings.Fields(line), "--color=never")...); got != want {
			t.Errorf("%s shows %q, want %q", line, got, want)
		}
	}
}

func TestContextFilesArePrivate(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.run(`umask 0; unset XDG_CONFIG_HOME; export HOME=$PWD
		mq context add prod -u ann -P s3cret
		chmod 644 .config/mq/contexts/prod.yaml
		mq context add prod -u ann -P s3cret --replace
		mq context use prod`)
	var got []string
	err := fs.WalkDir(os.DirFS(filepath.Join(h.folder, ".config")), "mq", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			got = append(got, fmt.Sprintf("%s %o", path, info.Mode().Perm()))
		}
		return err
	})
	want := []string{"mq 700", "mq/contexts 700", "mq/contexts/prod.yaml 600", "mq/in-use.yaml 600"}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestContextKeepsEveryByteOfAPassword(t *testing.T) {
	t.Parallel()
	for _, password := range []string{"", "null", "007", " #a: 'b' \"c\" \\n ", "two\r\nlines\n", "%41/@,", "é\u2028\ufeff", "\xff\xfe"} {
		var seen testpeer.Log
		h := newHome(t, "A="+startRecorder(t, "A", &seen), "PASSWORD="+password)
		h.start(`mq context add x -h 127.0.0.1 -p $A -u true -P "$PASSWORD"; mq pub --context x t m`).Wait()
		if want := "A true:" + password + " 5 60\n"; seen.String() != want {
			t.Errorf("got %q, want %q", &seen, want)
		}
	}
}

func TestContextWithCertificate(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	b := listener{certificate: p.server, clientCA: p.ca}.onServe(t)
	h := newHome(t, "PORT="+b.port, "OTHER_CA="+p.otherCA.File)
	h.write("ca.pem", mustRead(t, p.ca.File))
	h.write("me.pem", mustRead(t, p.client.File))
	h.write("me.key", mustRead(t, encryptedKey(t, p.client, "s3cret")))
	h.run("mq context add plant -h 127.0.0.1 -p $PORT --cafile ca.pem --cert me.pem --key me.key; mq context use plant")
	const pub = "cd /; MQ_KEY_PASSWORD=s3cret mq pub -q 1 t m "
	h.run(pub)
	wantFailure(t, h.start(pub+"--cafile $OTHER_CA"), "(?s)authority.*the context plant")
	wantFailure(t, h.start(pub+"-h 127.0.0.1 -p $PORT --cafile "+p.ca.File), "certificate")
	wantFailure(t, h.start("rm ca.pem;"+pub), "(?s)--cafile: .*ca.pem.*the context plant")
	wantFailure(t, h.start("echo | mq context add piped --cafile /dev/stdin"), "cannot be read again")
}

// Stored files must open in every later release, so this text is never changed.
const contextOfVersion1 = `version: 1
brokers:
    - "wss://bob:s3cret@one.test:443/mqtt?token=s3cret"
    - "unix:///run/mq.sock"
username: "ann"
password-command: "pass show s3cret"
ws: true
ws-header:
    - "Authorization: s3cret"
proxy: "socks5h://eve:s3cret@proxy.test"
bind-address: "127.0.0.2"
srv: true
cafile: "/ca.pem"
capath: "/authorities"
tls-use-os-certs: true
cert: "/me.pem"
key: "/me.key"
keyform: "pem"
insecure: true
tls-alpn: "mqtt"
tls-version: "tlsv1.3"
ciphers: "DEFAULT"
tls-keylog: "/keys.log"
protocol-version: "3.1.1"
keepalive: "30s"
`

func TestContextOfVersion1Opens(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.write("mq/contexts/old.yaml", contextOfVersion1)
	h.write("mq/in-use.yaml", "version: 1\ncontext: \"old\"\n")
	wantStdout(t, h.run("mq context list"), "old\twss://one.test:443/mqtt,unix:///run/mq.sock\tin-use\n")
	wantStdout(t, h.run(`mq context show old | grep -v ^file | tr '\t\n' '=;'`),
		"name=old;brokers=wss://bob:***@one.test:443/mqtt?***;brokers=unix:///run/mq.sock;username=ann;password-command=pass ***;"+
			"ws=true;ws-header=Authorization: ***;proxy=socks5h://***@proxy.test;bind-address=127.0.0.2;srv=true;"+
			"cafile=/ca.pem;capath=/authorities;tls-use-os-certs=true;cert=/me.pem;key=/me.key;keyform=pem;insecure=true;"+
			"tls-alpn=mqtt;tls-version=tlsv1.3;ciphers=DEFAULT;tls-keylog=/keys.log;protocol-version=3.1.1;keepalive=30s;")
}

func TestContextEditedByHand(t *testing.T) {
	t.Parallel()
	var seen testpeer.Log
	h := newHome(t)
	start := "version: 1\nbrokers: mqtt://127.0.0.1:" + startRecorder(t, "A", &seen) + "\n"
	byHand := start + "# the lab\nusername: 12\npassword: 007  \ninsecure: no\nprotocol-version: 311\nkeepalive: 9"
	h.write("mq/contexts/x.yaml", "\ufeff"+strings.ReplaceAll(byHand, "\n", "\r\n"))
	h.start("mq pub --context x t m").Wait()
	for text, want := range map[string]string{
		"":                                     "must hold one set of 'key: value' lines",
		"brokers: mqtt://host.test":            "has no format version",
		"version: 2\nnew: true":                "line 1: .*format version 2.*upgrade mq",
		"version: 1":                           "names no broker",
		"version: 1\nbrokers: u:s3cret@h":      "line 2: brokers: the URL must start with",
		start + "pasword: s3cret":              `line 3: unknown key "pasword"; did you mean "password"`,
		start + "password:s3cret\nusername: a": "x.yaml, line",
		start + "password: *s3cret":            "line 3: .*in quotes",
		start + "password: !s3cret":            "line 3: password: .*in quotes",
		start + "password: #s3cret":            "line 3: password: .*in quotes",
		start + "password: a\npassword: b":     "line 4: .*twice",
		start + "insecure: maybe":              "line 3: insecure: give true or false",
		start + "cafile: ''":                   "line 3: cafile: the value is empty",
		start + "cafile: ca.pem":               "mq/contexts/ca.pem",
		start + "keepalive: soon":              "line 3: keepalive: give a duration",
		start + "ws-header: s3cret":            "ws-header in the context x: give 'NAME: VALUE'",
	} {
		h.write("mq/contexts/x.yaml", text)
		wantFailure(t, h.start("mq pub --context x t m"), want)
	}
	if want := "A 12:007 3.1.1 9\n"; seen.String() != want {
		t.Errorf("the broker got %q, want %q", &seen, want)
	}
	h.write("mq/in-use.yaml", "prod\n")
	wantFailure(t, h.start("mq pub t m"), "(?s)in-use.yaml.*mq context use --none")
}

func TestPasswordCommand(t *testing.T) {
	t.Parallel()
	h := newHome(t)
	h.run("mq passwd -c -b passwords ann s3cret")
	port := startServe(t, "--password-file", h.passwords()).port
	h.env = append(h.env, "PORT="+port)
	const login = " -h 127.0.0.1 -p $PORT -u ann --password-command "
	wantStdout(t, h.run("echo payload | mq pub -q 1 -r -l t"+login+"'cat; echo s3cret'; mq sub -C 1 t"+login+"'printf s3cret'"), "payload\n")
	for command, want := range map[string]string{
		"echo s3cret; exit 3": "--password-command failed: exit status 3",
		"echo; echo s3cret":   "--password-command printed no password",
		"cat /dev/zero":       "first line is over 65535 bytes",
	} {
		wantFailure(t, h.start("mq pub t m"+login+"'"+command+"'"), want)
	}
	wantFailure(t, h.start("mq context add loop"+login+"'mq sub -C 1 t'; MQ_CONTEXT=loop mq pub t m"), "an mq that needs the same password")

	user := startInteractive(t, "m\n", "mq", "pub", "-q", "1", "-l", "t", "--brokers", "mqtt://ann@127.0.0.1:"+port,
		"--password-command", "echo Unlock: >&2; head -n 1 /dev/tty")
	user.answer(t, "Unlock:", "s3cret\r")
	wantExit(t, user.Process, 0)
}
