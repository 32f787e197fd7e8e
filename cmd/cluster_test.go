//go:build unix

package cmd_test

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/testpeer"
)

// awaitMQTT returns once a node takes clients. NATS makes its streams for the
// first that comes, and hangs up if that takes over four seconds.
func awaitMQTT(t *testing.T, node testpeer.NATSNode) {
	t.Helper()
	for attempt := 1; ; attempt++ {
		p := start(t, "mq", "sub", "-V", "311", "-E", "-L", "mqtt://"+node.Address+"/probe")
		if p.Wait() == 0 {
			return
		}
		if attempt == 10 {
			t.Fatalf("%s\nthe node says:\n%s", &p.Stderr, &node.Stderr)
		}
	}
}

func TestNATSClusterLosesTheNodeInUse(t *testing.T) {
	t.Parallel()
	nodes := testpeer.StartNATS(t)
	var list []string
	for _, node := range nodes {
		awaitMQTT(t, node)
		list = append(list, "mqtt://"+node.Address)
	}
	brokers := strings.Join(list, ",")
	// Each reader has a topic to itself. NATS 2.9 can delete a message on one
	// session's acknowledgement, before another session has had it.
	readers := map[string]*testpeer.Process{
		"lines": start(t, "mq", "sub", "--brokers", brokers, "-q", "1", "-c", "-i", "reader", "lines/#", "--on-ready", "echo ready"),
		"jobs": start(t, "mq", "work", "--brokers", brokers, "-c", "-i", "worker", "jobs/#", "--on-ready", "echo ready", "--",
			"sh", "-c", `read -r n; echo "$n"`),
	}
	var clients, pubs []*testpeer.Process
	var inputs []io.WriteCloser
	for topic, reader := range readers {
		await(t, &reader.Stderr, "^ready$", 1)
		pub, stdin := startPiped(t, "mq", "pub", "--brokers", brokers, "-d", "-q", "1", "-l", topic+"/a")
		clients = append(clients, reader, pub)
		pubs = append(pubs, pub)
		inputs = append(inputs, stdin)
	}
	publish := func(from, to int, event string) {
		for i, pub := range pubs {
			_, _ = io.WriteString(inputs[i], numbers(from, to))
			await(t, &pub.Stdout, event, to)
		}
	}
	publish(1, 50, "received PUBACK")
	for _, reader := range readers {
		await(t, &reader.Stdout, "^1$", 1)
	}

	// Stop the node before killing it, so that it dies with messages that it has not confirmed.
	nodes[0].Signal(syscall.SIGSTOP)
	publish(51, 100, "sending PUBLISH")
	nodes[0].Kill()
	for _, stdin := range inputs {
		_, _ = io.WriteString(stdin, numbers(101, 150))
		stdin.Close()
	}
	for _, pub := range pubs {
		wantExit(t, pub, 0)
		await(t, &pub.Stderr, `\d+ unconfirmed messages are sent again`, 1)
	}
	// NATS may repeat some, and send others late, so only their arrival is certain.
	for topic, reader := range readers {
		for n := 1; n <= 150; n++ {
			if _, err := reader.Stdout.Await(fmt.Sprintf("^%d$", n), 1); err != nil {
				t.Fatalf("%s: %v\nthe reader says:\n%s", topic, err, &reader.Stderr)
			}
		}
	}
	for _, p := range clients {
		await(t, &p.Stderr, "lost the connection to "+nodes[0].Address+"(?s:.*)failed over to ", 1)
	}
}
