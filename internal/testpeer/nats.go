package testpeer

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A NATSNode is one running server of a NATS cluster.
type NATSNode struct {
	*Process
	// Address is the host:port of its MQTT listener.
	Address string
}

// Without no_advertise, a node would tell the others of every address that the machine has.
// What was on its way through a dead node comes again after ack_wait, which is 30s by default.
const natsConfig = `server_name: node%d
listen: "127.0.0.1:-1"
jetstream { store_dir: %q, max_memory_store: 64MB, max_file_store: 256MB }
cluster { name: test, listen: "127.0.0.1:%d", no_advertise: true, routes: [%s] }
mqtt { listen: "127.0.0.1:-1", ack_wait: "5s" }
`

var natsListener = regexp.MustCompile(`Listening for .* on (?:\w+://)?(\S+)`)

// StartNATS starts a cluster of three nodes with JetStream and MQTT, all on
// loopback. It returns once they have a leader, which can be a moment before
// they take MQTT clients.
func StartNATS(t testing.TB) []NATSNode {
	t.Helper()
	program := Program(t, "nats-server", "nats-server")
	var err error
	for range 3 { // Another test may take a port first.
		var nodes []NATSNode
		nodes, err = startCluster(t, program)
		if err == nil {
			return nodes
		}
		for _, node := range nodes {
			node.Kill()
		}
	}
	t.Fatal(err)
	return nil
}

const loneNATSConfig = `server_name: lone
listen: "127.0.0.1:-1"
jetstream { store_dir: %q, max_memory_store: 64MB, max_file_store: 256MB }
mqtt { listen: "127.0.0.1:-1" }
`

// StartLoneNATS starts one server with JetStream and MQTT on loopback, and returns its version too.
func StartLoneNATS(t testing.TB) (node NATSNode, version string) {
	t.Helper()
	folder := t.TempDir()
	path := filepath.Join(folder, "nats.conf")
	if err := os.WriteFile(path, fmt.Appendf(nil, loneNATSConfig, folder), 0o600); err != nil {
		t.Fatal(err)
	}
	node.Process = Start(t, exec.Command(Program(t, "nats-server", "nats-server"), "-c", path))
	started, err := node.Stderr.Await(`(?s)Version: +(\S+).*Listening for MQTT clients on mqtt://(127\.0\.0\.1:\d+)\n.*Server is ready`, 1)
	if err != nil {
		t.Fatal(err)
	}
	node.Address = started[2]
	return node, started[1]
}

func startCluster(t testing.TB, program string) (nodes []NATSNode, err error) {
	t.Helper()
	ports := []int{FreePort(t), FreePort(t), FreePort(t)}
	var routes []string
	for _, port := range ports {
		routes = append(routes, fmt.Sprintf(`"nats://127.0.0.1:%d"`, port))
	}
	for i, port := range ports {
		folder := t.TempDir()
		path := filepath.Join(folder, "nats.conf")
		if err := os.WriteFile(path, fmt.Appendf(nil, natsConfig, i, folder, port, strings.Join(routes, ", ")), 0o600); err != nil {
			return nodes, err
		}
		nodes = append(nodes, NATSNode{Process: Start(t, exec.Command(program, "-c", path))})
	}
	for i, node := range nodes {
		listening, err := node.Stderr.Await(`Listening for MQTT clients on mqtt://(127\.0\.0\.1:\d+)\n`, 1)
		if err == nil {
			_, err = node.Stderr.Await(`JetStream cluster (new )?metadata leader`, 1)
		}
		if err != nil {
			return nodes, err
		}
		nodes[i].Address = listening[1]
		for _, listener := range natsListener.FindAllStringSubmatch(node.Stderr.String(), -1) {
			if !strings.HasPrefix(listener[1], "127.0.0.1:") {
				t.Fatalf("a NATS node went beyond loopback: %s", listener[0])
			}
		}
	}
	return nodes, nil
}
