//go:build unix

package cmd_test

import (
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"example.com/mq/internal/testpeer"
)

var (
	pipelineRounds = flag.Int("pipeline-rounds", 6, "how many kills TestPipelineLosesNothingWhateverIsKilled makes")
	pipelineSeed   = flag.Uint64("pipeline-seed", 1, "the seed that chooses those kills")
)

// watchedLoader wraps a recipe's loader, and prints a line before and after each batch. If the file
// "kill" is there, one run takes it, and is killed after the time in it.
const watchedLoader = `[ -n "$MQ_BATCH_SIZE" ] || exec "$real" "$@"
limit=0
if mv kill kill.$$ 2>/dev/null; then limit=$(cat kill.$$); fi
echo started
timeout --foreground -s KILL "$limit" "$real" "$@" || { echo "failed $?"; exit 1; }
echo loaded`

// A pipelineChaos sends numbers through a recipe, and kills its processes.
type pipelineChaos struct {
	*pipeline
	random     *rand.Rand
	data, port string
	broker     *testpeer.Process
	workers    [2]*testpeer.Process
	events     testpeer.Log // from watchedLoader
	kills      map[string]int
}

func (c *pipelineChaos) restartBroker() {
	if c.broker != nil {
		c.broker.Kill()
	}
	c.broker = start(c.t, "mq", "serve", "-v", "-p", c.port, "--data-dir", c.data)
	await(c.t, &c.broker.Stderr, "listening", 1)
}

func (c *pipelineChaos) restartWorker(i int) {
	if c.workers[i] != nil {
		c.workers[i].Kill()
	}
	command := c.workerWith(fmt.Sprint("--batch-wait 100ms --on-ready 'echo ready' -i w", i))
	command.Stdout = &c.events
	c.workers[i] = testpeer.Start(c.t, command)
	await(c.t, &c.workers[i].Stderr, "^ready", 1)
}

func (c *pipelineChaos) killNextLoader() {
	path := filepath.Join(c.dir, "kill")
	mustWrite(c.t, path+".new", fmt.Sprintf("0.%03d", 1+c.random.IntN(1+c.random.IntN(60))))
	if err := os.Rename(path+".new", path); err != nil {
		c.t.Fatal(err)
	}
}

func (c *pipelineChaos) countEvents() int { return strings.Count(c.events.String(), "\n") }

// publishAndKill sends more than a batch in each round, and then kills something as a loader starts or ends.
func (c *pipelineChaos) publishAndKill(input io.Writer, rounds int) (sent int) {
	var victims []string
	for range rounds {
		if len(victims) == 0 { // each comes once in every three rounds
			victims = []string{"worker", "loader", "broker"}
			c.random.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
		}
		before := c.countEvents()
		count := 1000 + c.random.IntN(3000)
		if _, err := io.WriteString(input, numbers(sent+1, sent+count)); err != nil {
			c.t.Fatal(err)
		}
		sent += count
		await(c.t, &c.events, "\n", before+1+c.random.IntN(2))
		switch victims[0] {
		case "worker":
			c.restartWorker(c.random.IntN(len(c.workers)))
		case "loader":
			c.killNextLoader()
		case "broker":
			c.restartBroker()
		}
		c.kills[victims[0]]++
		victims = victims[1:]
	}
	return sent
}

// awaitRows returns when the numbers up to sent are all in the table, or no loader runs any more.
func (c *pipelineChaos) awaitRows(sent int) (missing, repeated int) {
	for {
		before := c.countEvents()
		rows := c.rows()
		seen := make([]bool, sent)
		missing = sent
		for _, r := range rows {
			n, err := strconv.Atoi(r.Payload)
			if err != nil || n < 1 || n > sent {
				c.t.Fatalf("%q was never sent", r)
			}
			if !seen[n-1] {
				seen[n-1] = true
				missing--
			}
		}
		repeated = len(rows) - (sent - missing)
		if missing == 0 {
			return 0, repeated
		}
		if _, err := c.events.Await("\n", before+1); err != nil {
			c.t.Logf("the first that is missing is %d", slices.Index(seen, false)+1)
			return missing, repeated
		}
	}
}

// A long run is: go test ./cmd -run PipelineLosesNothing -v -timeout 0 -pipeline-rounds 300 -pipeline-seed 2
func TestPipelineLosesNothingWhateverIsKilled(t *testing.T) {
	t.Parallel()
	for loader, newPipeline := range map[string]func(*testing.T) *pipeline{"sqlite3": sqlitePipeline, "psql": postgresPipeline} {
		inParallel(t, loader, func(t *testing.T) {
			c := &pipelineChaos{
				pipeline: newPipeline(t), random: rand.New(rand.NewPCG(*pipelineSeed, 0)),
				data: t.TempDir(), port: strconv.Itoa(testpeer.FreePort(t)), kills: map[string]int{},
			}
			c.run(c.create)
			c.wrap(loader, watchedLoader)
			c.useBroker(c.port)
			c.restartBroker()
			for i := range c.workers {
				c.restartWorker(i)
			}
			pub, input := startPiped(t, "mq", "pub", "-p", c.port, "-c", "-i", "pub", "-q", "1", "-l", "sensors/n")
			sent := c.publishAndKill(input, *pipelineRounds)
			_ = input.Close()
			wantExit(t, pub, 0) // so the broker has confirmed them all
			missing, repeated := c.awaitRows(sent)
			c.kills["loader"] = strings.Count(c.events.String(), "failed 137") // one may end before its time
			t.Logf("seed %d: %d confirmed, %d missing, %d repeated; killed %v", *pipelineSeed, sent, missing, repeated, c.kills)
			if missing > 0 {
				t.Errorf("%d confirmed messages are not in the table", missing)
			}
		})
	}
}
