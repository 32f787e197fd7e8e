package testpeer

import (
	"os"
	"os/exec"
	"testing"
)

// MQTTJS returns the path of the browser bundle of MQTT.js.
func MQTTJS(t testing.TB) string {
	t.Helper()
	const need = "needs npm's package mqtt, with the path of its dist/mqtt.min.js in MQ_MQTTJS"
	path := os.Getenv("MQ_MQTTJS")
	if path == "" && os.Getenv("MQ_REQUIRE_PEERS") == "" {
		t.Skip(need)
	}
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%s: %v", need, err)
	}
	return path
}

// Browse opens a page in headless Chromium, until the test ends. There, every name
// under .test leads to 127.0.0.1, and no other name leads anywhere.
func Browse(t testing.TB, url string) *Process {
	t.Helper()
	chromium := Program(t, "chromium", "chromium")
	home := t.TempDir()
	command := exec.Command(chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--no-proxy-server",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage",
		"--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+home, url)
	if os.Geteuid() == 0 { // Chromium does not start as root otherwise.
		command.Args = append(command.Args, "--no-sandbox")
	}
	command.Env = append(os.Environ(), "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home)
	p := Start(t, command)
	// Killed outright, it would leave files behind in the system's temporary folder.
	t.Cleanup(func() {
		p.Signal(os.Interrupt)
		p.Wait()
	})
	return p
}
