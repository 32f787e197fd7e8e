package testpeer

import (
	"os/exec"
	"testing"
)

// A MockKafka is librdkafka's mock cluster, with one broker on loopback. It creates topics as they are used.
type MockKafka struct {
	*Process
	// Address is the broker's host:port.
	Address string
}

// StartMockKafka starts the cluster inside a kcat, which waits for input that never comes.
func StartMockKafka(t testing.TB) MockKafka {
	t.Helper()
	// The mock replaces the address of -b with its own.
	command := exec.Command(Program(t, "kcat", "kcat"), "-P", "-b", "127.0.0.1:1", "-t", "unused", "-X", "test.mock.num.brokers=1")
	if _, err := command.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	host := Start(t, command)
	enabled, err := host.Stderr.Await(`Mock cluster enabled.* (127\.0\.0\.1:\d+)\n`, 1)
	if err != nil {
		t.Fatal(err)
	}
	return MockKafka{host, enabled[1]}
}
