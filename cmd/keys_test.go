//go:build unix

package cmd_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

// opensslHelpers come before each script of [makeFiles].
const opensslHelpers = `set -e
ca='basicConstraints=critical,CA:true'
key() { [ -f $1.key ] || openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out $1.key; }
certify() { # NAME EXTENSIONS FLAG...
	name=$1; printf "$2\n" > $name.ext; shift 2; key $name
	openssl req -new -key $name.key -subj /CN=$name | openssl x509 -req -days 2 -extfile $name.ext -out $name.crt "$@"
}
root() { name=$1 extensions=$2; shift 2; certify $name "$extensions" -signkey $name.key "$@"; }
under() { issuer=$1 name=$2 extensions=$3; shift 3; certify $name "$extensions" -CA $issuer.crt -CAkey $issuer.key "$@"; }
leaf() { issuer=$1; shift; under $issuer leaf subjectAltName=IP:127.0.0.1 "$@"; }
`

// makeFiles runs a shell script that calls openssl, and returns a function that names the files it made.
func makeFiles(t *testing.T, script string, env ...string) (path func(string) string) {
	t.Helper()
	testpeer.Program(t, "openssl", "openssl")
	command := exec.Command("sh", "-c", opensslHelpers+script)
	command.Dir = t.TempDir()
	command.Env = append(os.Environ(), env...)
	wantExit(t, testpeer.Start(t, command), 0)
	return func(name string) string { return filepath.Join(command.Dir, name) }
}

// awaitTLSPort waits for mq serve to listen.
func awaitTLSPort(t *testing.T, log *testpeer.Log) *broker {
	t.Helper()
	return &broker{port: await(t, log, `listening on mqtts://127\.0\.0\.1:(\d+)`, 1)[1], log: log}
}

var serveTLS = []string{"mq", "serve", "--listen", "mqtts://127.0.0.1:0"}

func TestKeyFiles(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	mosquitto := listener{certificate: p.server, clientCA: p.ca}.onMosquitto(t)
	const pkcs8 = "openssl pkcs8 -topk8 -in $KEY -passout env:MQ_KEY_PASSWORD "
	const traditional = "openssl ec -in $KEY -passout env:MQ_KEY_PASSWORD "
	const pkcs12 = "openssl pkcs12 -export -in $CERT -inkey $KEY -passout pass:x"
	// Each script writes the key, and may replace the certificate.
	for name, tc := range map[string]struct{ script, failure string }{
		"PKCS#8":               {script: pkcs8},
		"AES-128 and SHA-1":    {script: pkcs8 + "-v2 aes128 -v2prf hmacWithSHA1"},
		"AES-192 and SHA-512":  {script: pkcs8 + "-v2 aes192 -v2prf hmacWithSHA512"},
		"3DES":                 {script: pkcs8 + "-v2 des3"},
		"scrypt":               {script: pkcs8 + "-scrypt"},
		"PBE-SHA1-3DES":        {script: pkcs8 + "-v1 PBE-SHA1-3DES"},
		"PBE-SHA1-2DES":        {script: pkcs8 + "-v1 PBE-SHA1-2DES"},
		"traditional AES":      {script: traditional + "-aes256"},
		"traditional, Windows": {script: `printf '\357\273\277'; ` + traditional + `-des3 | awk '{printf "%s\r\n", $0}'`},
		"UTF-16":               {script: pkcs8 + "| iconv -t UTF-16"},
		"EC PARAMETERS first":  {script: "openssl ecparam -name prime256v1; openssl ec -in $KEY"},
		"explicit curve":       {script: "openssl ec -in $KEY -param_enc explicit"},
		"explicit and encrypted": {
			script: "openssl ec -in $KEY -param_enc explicit | openssl pkcs8 -topk8 -passout env:MQ_KEY_PASSWORD",
		},
		"Bag Attributes":      {script: pkcs12 + " | openssl pkcs12 -passin pass:x -passout env:MQ_KEY_PASSWORD | tee cert"},
		"TRUSTED CERTIFICATE": {script: "openssl x509 -in $CERT -addtrust clientAuth -out cert; cat $KEY"},

		"wrong passphrase":   {"openssl pkcs8 -topk8 -in $KEY -passout pass:other", "MQ_KEY_PASSWORD does not unlock"},
		"wrong, traditional": {"openssl ec -in $KEY -aes128 -passout pass:other", "MQ_KEY_PASSWORD does not unlock"},
		"Camellia":           {pkcs8 + "-v2 camellia128", "a cipher other than AES-CBC and 3DES.*'openssl pkey -aes256"},
		"DER key":            {"openssl pkey -in $KEY -outform der", "--key: .* it is DER"},
		"DER certificate":    {"openssl x509 -in $CERT -outform der -out cert; cat $KEY", "--cert: .* it is DER"},
		"PKCS#12":            {pkcs12 + " | tee cert", "it is PKCS#12"},
		"public key":         {"openssl pkey -in $KEY -pubout", `no private key .* "PUBLIC KEY"`},
		"cut short":          {"head -n 3 $KEY", "line 1: this PEM block is damaged"},
		"empty":              {":", "it is empty"},
		"authority first":    {"cat $CA $CERT > cert; cat $KEY", "own certificate must come first"},
		"RSA-PSS": {
			"openssl req -x509 -newkey rsa-pss -pkeyopt rsa_keygen_bits:1024 -nodes -subj /CN=x -out cert -keyout k; cat k",
			"is RSA-PSS, which mq cannot use",
		},
		"Ed448": {
			"openssl req -x509 -newkey ed448 -nodes -subj /CN=x -out cert -keyout k; cat k", "is Ed448, which mq cannot use",
		},
		"RSA of 512 bits": {
			"openssl req -x509 -newkey rsa:512 -nodes -subj /CN=x -out cert -keyout k; cat k", "is RSA of 512 bits",
		},
		"secp256k1": {
			"openssl ecparam -name secp256k1 -genkey | tee k; openssl req -x509 -key k -subj /CN=x -out cert",
			"a curve that mq lacks",
		},
		"explicit throughout": {
			"openssl ec -in $KEY -param_enc explicit | tee k; openssl req -x509 -key k -subj /CN=x -out cert",
			"explicit curve parameters",
		},
		"compressed point": {
			"openssl ec -in $KEY -conv_form compressed | tee k; openssl req -x509 -key k -subj /CN=x -out cert", "compressed",
		},
	} {
		inParallel(t, name, func(t *testing.T) {
			env := []string{"MQ_KEY_PASSWORD=s3cret é", "KEY=" + p.server.KeyFile, "CERT=" + p.server.File, "CA=" + p.ca.File}
			file := makeFiles(t, "cp $CERT cert; { "+tc.script+"; } > key", env...)
			flags := []string{"--cert", file("cert"), "--key", file("key")}
			pub := startWithEnv(t, env, slices.Concat([]string{"mq", "pub", "t", "m"}, mosquitto.at(p.trust(flags...)...))...)
			serve := startWithEnv(t, env, slices.Concat(serveTLS, flags)...)
			if tc.failure != "" {
				wantFailure(t, pub, tc.failure)
				wantFailure(t, serve, tc.failure)
				return
			}
			wantExit(t, pub, 0)
			wantExit(t, startPub(t, awaitTLSPort(t, &serve.Stderr).at(p.trust()...)...), 0)
		})
	}
}

func encryptedKey(t *testing.T, c *testpeer.Certificate, passphrase string) string {
	t.Helper()
	return makeFiles(t, "openssl pkcs8 -topk8 -in $KEY -passout env:PASS -out key", "KEY="+c.KeyFile, "PASS="+passphrase)("key")
}

func TestPassphraseWithoutTerminal(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	b := listener{certificate: p.server, clientCA: p.ca}.onServe(t)
	with := func(key string) []string { return b.at(p.trust("--cert", p.client.File, "--key", key)...) }
	wantFailure(t, startPub(t, with(encryptedKey(t, p.client, "s3cret"))...), "is encrypted; put its passphrase in MQ_KEY_PASSWORD")
	wantExit(t, startPub(t, with(encryptedKey(t, p.client, ""))...), 0)

	// A pipe can be read only once.
	both := mustRead(t, p.server.KeyFile) + mustRead(t, p.server.File)
	run(t, both, slices.Concat(serveTLS, []string{
		"--cert", "/dev/stdin", "--key", "/dev/stdin", "--", "mq", "pub", "t", "m",
	}, p.trust())...)
}

// An interactive is a process with a controlling terminal, at which the test types.
type interactive struct {
	*testpeer.Process
	keyboard *os.File
	screen   testpeer.Log
}

// startInteractive starts a command on a terminal. Its standard input is a pipe instead if piped is not empty.
func startInteractive(t *testing.T, piped string, argv ...string) *interactive {
	t.Helper()
	keyboard, terminal := openTerminal(t)
	defer terminal.Close()
	command := exec.Command(argv[0], argv[1:]...)
	command.Env = append(os.Environ(), "NO_COLOR=1")
	command.Stdin, command.Stderr = terminal, terminal
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	if piped != "" {
		command.Stdin = strings.NewReader(piped)
	}
	user := &interactive{Process: testpeer.Start(t, command), keyboard: keyboard}
	go func() {
		_, _ = io.Copy(&user.screen, keyboard)
		user.screen.Close()
	}()
	return user
}

func (u *interactive) answer(t *testing.T, prompt, keys string) {
	t.Helper()
	await(t, &u.screen, prompt, 1)
	if _, err := u.keyboard.WriteString(keys); err != nil {
		t.Fatal(err)
	}
}

func TestPassphraseOnTerminal(t *testing.T) {
	t.Parallel()
	p := newPKI(t)
	b := listener{certificate: p.server, clientCA: p.ca}.onServe(t)
	url := "mqtts://127.0.0.1:" + b.port
	pub := slices.Concat([]string{"mq", "pub", "-r", "-t", "t", "--brokers", url + "," + url},
		p.trust("--cert", p.client.File, "--key", encryptedKey(t, p.client, "s3cret")))

	inParallel(t, "once for all brokers, and not from the messages", func(t *testing.T) {
		user := startInteractive(t, "piped\n", append(slices.Clip(pub), "-l")...)
		user.answer(t, "Passphrase for .*key: ", "typo\r")
		user.answer(t, "Try again: ", "s3cret\r")
		wantExit(t, user.Process, 0)
		if strings.Contains(user.screen.String(), "s3cret") {
			t.Errorf("the screen shows:\n%s", &user.screen)
		}
		sub := slices.Concat([]string{"mq", "sub", "t", "-C", "1"}, b.at(p.trust(p.client.Flags()...)...))
		if got := run(t, "", sub...); got != "piped\n" {
			t.Errorf("the message is %q", got)
		}
	})
	inParallel(t, "Ctrl-C", func(t *testing.T) {
		user := startInteractive(t, "", append(slices.Clip(pub), "-n")...)
		user.answer(t, "Passphrase", "\x03")
		wantExit(t, user.Process, 1)
	})
	inParallel(t, "SIGTERM", func(t *testing.T) {
		user := startInteractive(t, "", slices.Concat(serveTLS, []string{"--cert", p.client.File, "--key", pub[len(pub)-1]})...)
		await(t, &user.screen, "Passphrase", 1)
		user.Signal(syscall.SIGTERM)
		wantExit(t, user.Process, 143)
	})
	for name, tc := range map[string]struct{ first, failure string }{
		"SIGHUP after a prompt": {"s3cret", "typed at the start does not unlock"},
		"SIGHUP with no prompt": {"", "is encrypted"},
	} {
		inParallel(t, name, func(t *testing.T) {
			key := encryptedKey(t, p.server, tc.first)
			user := startInteractive(t, "", slices.Concat(serveTLS, []string{"--cert", p.server.File, "--key", key})...)
			if tc.first != "" {
				user.answer(t, "Passphrase", tc.first+"\r")
			}
			serving := awaitTLSPort(t, &user.screen)
			user.Signal(syscall.SIGHUP)
			await(t, &user.screen, "reloaded", 1)
			mustWrite(t, key, mustRead(t, encryptedKey(t, p.server, "another")))
			user.Signal(syscall.SIGHUP)
			await(t, &user.screen, "the reload failed.*"+tc.failure, 1)
			wantExit(t, startPub(t, serving.at(p.trust()...)...), 0)
		})
	}
}
