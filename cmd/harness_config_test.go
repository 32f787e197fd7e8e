//go:build unix

package cmd_test

import (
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

// This file has the helpers that run a mosquitto.conf under mq serve or mosquitto.

// A deployment is a folder with a mosquitto.conf, and the broker that runs in it.
type deployment struct {
	t       *testing.T
	dir     string
	ports   [4]string // what $PORT0 and the like stand for
	process *testpeer.Process
	reloads int
}

func newDeployment(t *testing.T) *deployment { return &deployment{t: t, dir: t.TempDir()} }

func (d *deployment) path(name string) string { return filepath.Join(d.dir, name) }

// write writes mosquitto.conf. It names the user, or a mosquitto that root starts could not read the test's files.
func (d *deployment) write(config string) {
	d.t.Helper()
	me, err := user.Current()
	if err != nil {
		d.t.Fatal(err)
	}
	mustWrite(d.t, d.path("mosquitto.conf"), d.expand(config)+"\nuser "+me.Username+"\nset_tcp_nodelay true\n")
}

func (d *deployment) expand(text string) string {
	for i, port := range d.ports {
		text = strings.ReplaceAll(text, "$PORT"+strconv.Itoa(i), port)
	}
	return text
}

// start runs a configuration on free ports. Without arguments, that is under mq serve.
func (d *deployment) start(config string, argv ...string) *deployment {
	d.t.Helper()
	if argv == nil {
		argv = []string{"mq", "serve"}
	}
	for range 5 { // Another test may take a port first.
		for i := range d.ports {
			d.ports[i] = strconv.Itoa(testpeer.FreePort(d.t))
		}
		d.write(config)
		err := d.launch(argv...)
		if err == nil {
			return d
		}
		if !strings.Contains(d.process.Stderr.String(), "in use") && !strings.Contains(d.process.Stderr.String(), "websockets listener") {
			d.t.Fatal(err)
		}
	}
	d.t.Fatal("no port was free")
	return nil
}

// launch runs the configuration as it was last written.
func (d *deployment) launch(argv ...string) error {
	command := exec.Command(argv[0], append(argv[1:len(argv):len(argv)], "-c", "mosquitto.conf")...)
	command.Dir = d.dir
	d.process = testpeer.Start(d.t, command)
	_, err := d.process.Stderr.Await(`mq: listening on|version .* running$`, 1)
	return err
}

func (d *deployment) stop() {
	d.t.Helper()
	d.process.Signal(syscall.SIGTERM)
	wantExit(d.t, d.process, 0)
}

// broker returns one listener, for the helpers that take a broker.
func (d *deployment) broker(listener int) *broker {
	return &broker{d.ports[listener], &d.process.Stderr, "msg=subscribed", d.process.Kill}
}

func (d *deployment) await(pattern string) {
	d.t.Helper()
	await(d.t, &d.process.Stderr, pattern, 1)
}

// reload replaces the configuration, and expects a pattern in the outcome.
func (d *deployment) reload(config, want string) {
	d.t.Helper()
	d.write(config)
	d.process.Signal(syscall.SIGHUP)
	d.reloads++
	got := await(d.t, &d.process.Stderr, `^.*(reloaded|reload failed).*$`, d.reloads)[0]
	if !regexp.MustCompile(want).MatchString(got) {
		d.t.Fatalf("want %q in:\n%s", want, &d.process.Stderr)
	}
}
