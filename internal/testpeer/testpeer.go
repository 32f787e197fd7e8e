// Package testpeer has what the tests of several packages need around them: other MQTT
// programs (the peers), proxies, certificates, and ways to start a program and wait for
// its output. All of it listens on loopback only, and ends with the test.
package testpeer

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// skipMissing skips the test, or fails it when MQ_REQUIRE_PEERS is set, as in .ci/run.
func skipMissing(t testing.TB, debianPackage string) {
	t.Helper()
	if os.Getenv("MQ_REQUIRE_PEERS") != "" {
		t.Fatalf("Debian's package %s is not installed", debianPackage)
	}
	t.Skipf("needs Debian's package %s", debianPackage)
}

// Program returns the path of a program that a Debian package provides.
func Program(t testing.TB, name, debianPackage string) string {
	t.Helper()
	for _, candidate := range []string{name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	skipMissing(t, debianPackage)
	return ""
}

var findPython = sync.OnceValue(func() string {
	for _, python := range []string{"/usr/bin/python3", "python3"} {
		if err := exec.Command(python, "-c", "import paho.mqtt.client").Run(); err == nil {
			return python
		}
	}
	return ""
})

// Python returns a Python that has the paho client.
func Python(t testing.TB) string {
	t.Helper()
	if findPython() == "" {
		skipMissing(t, "python3-paho-mqtt")
	}
	return findPython()
}

// Listen listens on a free loopback port until the test ends.
func Listen(t testing.TB) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// Port returns the port of a TCP listener, as a command line takes it.
func Port(l net.Listener) string { return strconv.Itoa(l.Addr().(*net.TCPAddr).Port) }

// FreePort returns a loopback port that nothing listened on a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	l := Listen(t)
	defer l.Close()
	return l.Addr().(*net.TCPAddr).Port
}

// SkipUnderRace skips a test when the race detector is on.
func SkipUnderRace(t testing.TB, reason string) {
	t.Helper()
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip(reason)
	}
}

// A Mosquitto is a running mosquitto broker.
type Mosquitto struct {
	Port int
	// Log has a line for each connection and each subscription.
	Log *Log
	// Stop kills the broker. The end of the test does too.
	Stop func()
	// Process is for other ways to end it.
	Process *Process
}

// Address returns the broker's host:port.
func (m *Mosquitto) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(m.Port)) }

// StartMosquitto starts mosquitto on a free loopback port, and returns once it
// listens. It lets anyone in and queues without limit, unless the given lines of
// configuration say otherwise.
func StartMosquitto(t testing.TB, config ...string) *Mosquitto {
	t.Helper()
	var err error
	for range 5 { // Another test may take the port first.
		port := FreePort(t)
		broker := Start(t, exec.Command(Program(t, "mosquitto", "mosquitto"), "-c", writeConfig(t, port, config)))
		_, err = broker.Stderr.Await(" running$", 1)
		if err == nil {
			return &Mosquitto{Port: port, Log: &broker.Stderr, Stop: broker.Kill, Process: broker}
		}
	}
	t.Fatal(err)
	return nil
}

// baseConfig names the user, since a mosquitto that root starts would otherwise
// switch to one who cannot read the test's files.
const baseConfig = `user %s
max_queued_messages 0
set_tcp_nodelay true
log_type error
log_type warning
log_type notice
log_type information
log_type subscribe
allow_anonymous true
listener %d 127.0.0.1
%s
`

func writeConfig(t testing.TB, port int, extra []string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "mosquitto.conf")
	me, err := user.Current()
	if err == nil {
		err = os.WriteFile(path, fmt.Appendf(nil, baseConfig, me.Username, port, strings.Join(extra, "\n")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}
