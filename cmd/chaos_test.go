//go:build unix

package cmd_test

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/testpeer"
)

const (
	chaosMessages = 10_000
	chaosRounds   = 16
)

// A chaos sends numbers through a broker that it kills again and again, and
// counts what comes out.
type chaos struct {
	*testing.T
	random    *rand.Rand
	dir, port string
	pubPort   string // where the numbers are published, if that is another broker
	broker    *testpeer.Process
	output    *os.File // every consumer's
	lines     *bufio.Scanner
	pipe      *os.File
	seen      map[int]int
	inOrder   []int
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{
		T: t, random: rand.New(rand.NewPCG(seed, 0)), dir: t.TempDir(), port: strconv.Itoa(testpeer.FreePort(t)), seen: map[int]int{},
	}
	c.pipe, c.output = pipe(t)
	c.lines = bufio.NewScanner(c.pipe)
	c.restartBroker()
	return c
}

func (c *chaos) restartBroker() {
	if c.broker != nil {
		c.broker.Kill()
	}
	c.broker = start(c, "mq", "serve", "-v", "-p", c.port, "--data-dir", c.dir)
	await(c, &c.broker.Stderr, "listening", 1)
}

// consumer returns once the command has its session and its subscription.
func (c *chaos) consumer(name, args string, job ...string) *testpeer.Process {
	command := exec.Command("mq", append(append([]string{name, "-p", c.port, "-c", "--on-ready", "echo ready"},
		strings.Fields(args)...), job...)...)
	command.Stdout = c.output
	p := testpeer.Start(c, command)
	await(c, &p.Stderr, "^ready", 1)
	return p
}

// readUntil returns when that many different numbers have come out.
func (c *chaos) readUntil(distinct int) {
	c.Helper()
	for len(c.seen) < distinct {
		_ = c.pipe.SetReadDeadline(time.Now().Add(time.Minute))
		more := c.lines.Scan()
		if !more {
			c.Fatalf("only %d of the first %d came out: %v", len(c.seen), distinct, c.lines.Err())
		}
		// A job prints an empty line if its worker died before giving it input.
		if line := strings.TrimSpace(c.lines.Text()); line != "" {
			n, err := strconv.Atoi(line)
			if err != nil || n < 0 || n >= chaosMessages {
				c.Fatalf("%q was never sent", line)
			}
			c.seen[n]++
			c.inOrder = append(c.inOrder, n)
		}
	}
}

// publishAll publishes every number, and calls kill once in each round, with messages under way.
func (c *chaos) publishAll(qos string, kill func()) {
	pub, input := startPiped(c.T, "mq", "pub", "-p", cmp.Or(c.pubPort, c.port), "-c", "-i", "pub", "-q", qos, "-l", "jobs")
	const perRound = chaosMessages / chaosRounds
	for round := range chaosRounds {
		var lines strings.Builder
		for n := range perRound {
			fmt.Fprintln(&lines, round*perRound+n)
		}
		if _, err := io.WriteString(input, lines.String()); err != nil {
			c.Fatalf("%v: %s", err, &pub.Stderr)
		}
		// Favour an early moment, when the publisher is still busy.
		c.readUntil(round*perRound + 1 + c.random.IntN(1+c.random.IntN(perRound)))
		kill()
	}
	_ = input.Close()
	c.readUntil(chaosMessages)
	wantExit(c, pub, 0)
}

func TestEveryJobIsDoneWhateverIsKilled(t *testing.T) {
	t.Parallel()
	c := newChaos(t, 1)
	workers := make([]*testpeer.Process, 3)
	startWorker := func(i int) {
		workers[i] = c.consumer("work", fmt.Sprintf("-i w%d --jobs 2 $share/g/jobs --", i), "sh", "-c", `read n; echo "$n"`)
	}
	for i := range workers {
		startWorker(i)
	}
	c.publishAll("1", func() {
		if victim := c.random.IntN(len(workers) + 2); victim >= len(workers) {
			c.restartBroker()
		} else {
			workers[victim].Kill()
			startWorker(victim)
		}
	})
	t.Logf("%d jobs were repeated", len(c.inOrder)-chaosMessages)
}

func TestQoS2IsExactlyOnceThroughCrashes(t *testing.T) {
	t.Parallel()
	c := newChaos(t, 2)
	c.consumer("sub", "-i sub -q 2 jobs")
	c.publishAll("2", c.restartBroker)

	// A late repeat would come before this one.
	delete(c.seen, 0)
	run(t, "", "mq", "pub", "-p", c.port, "-q", "2", "jobs", "0")
	c.readUntil(chaosMessages)
	for at, n := range c.inOrder {
		if n != at%chaosMessages || len(c.inOrder) != chaosMessages+1 {
			t.Fatalf("message %d of %d is %d", at, len(c.inOrder), n)
		}
	}
}
