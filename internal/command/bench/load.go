package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"example.com/mq/internal/text/words"
	"example.com/mq/pkg/match"
)

// A Scenario is a shape of load.
type Scenario string

// The scenarios.
const (
	Pipe        Scenario = "pipe"
	Fanout      Scenario = "fanout"
	Share       Scenario = "share"
	Wild        Scenario = "wild"
	Latency     Scenario = "latency"
	Connections Scenario = "conns"
)

// Scenarios returns every scenario.
func Scenarios() []Scenario { return []Scenario{Pipe, Fanout, Share, Wild, Latency, Connections} }

// Limits on a load.
const (
	MinSize     = headerSize
	MaxSize     = 64 << 20
	MaxClients  = 100_000
	MaxFilters  = 1_000_000
	MaxDuration = time.Hour
	// maxDeliveries bounds the tracker, which takes a bit for each delivery, to 256 MiB.
	maxDeliveries = 1<<31 - 1
)

// A Load is the work of one run.
type Load struct {
	Scenario    Scenario `json:"scenario"`
	QoS         byte     `json:"qos"`
	Size        int      `json:"size"`
	Publishers  int      `json:"publishers"`
	Subscribers int      `json:"subscribers"` // or idle connections
	Filters     int      `json:"filters"`
	// Window is the most messages that are published and not yet delivered. Zero is no limit.
	Window int `json:"window"`
	// Rate is in messages or connections a second. Zero is as fast as the window allows.
	Rate     float64       `json:"rate"`
	Count    int           `json:"-"` // zero for no limit
	Duration time.Duration `json:"-"`
	Prefix   string        `json:"-"`
}

// Defaults returns the load that a scenario's name stands for.
func Defaults(name string) (Load, error) {
	l := Load{Size: 64, Publishers: 1, Subscribers: 1, Duration: 5 * time.Second, Prefix: "bench"}
	switch strings.ToLower(name) {
	case "pipe", "pipe0", "one-to-one":
		l.Scenario = Pipe
	case "pipe1":
		l.Scenario, l.QoS = Pipe, 1
	case "fanout", "fan-out":
		l.Scenario, l.Subscribers = Fanout, 50
	case "share", "shared":
		l.Scenario = Share
		l.QoS = 1
		l.Publishers = 4
		l.Subscribers = 8
	case "wild", "wildcards":
		l.Scenario, l.Subscribers, l.Filters = Wild, 10, 100_000
	case "latency":
		l.Scenario = Latency
	case "conns", "connections":
		l = Load{Scenario: Connections, Subscribers: 1000, Duration: l.Duration}
	default:
		return l, fmt.Errorf("there is no scenario %.40q; choose %s", name, words.Or(Scenarios()))
	}
	return l, nil
}

// UsualWindow returns the default window. It stays below what brokers commonly queue for one
// client: 1,000 messages, and 500 unacknowledged. A fixed rate has no window, since it must not wait.
func (l *Load) UsualWindow() int {
	const mostBytes = 8 << 20
	switch {
	case l.Rate > 0 || l.Scenario == Connections:
		return 0
	case l.Scenario == Latency:
		return 1
	case l.QoS > 0:
		return min(250, max(mostBytes/l.Size, 2))
	}
	return min(1000, max(mostBytes/l.Size, 2))
}

// topicsAndFilters returns the topics to publish to in turn, and each subscriber's filters.
func (l *Load) topicsAndFilters(root, group string) (topics []string, filters [][]string) {
	switch l.Scenario {
	case Share:
		return []string{root}, slices.Repeat([][]string{{"$share/" + group + "/" + root}}, l.Subscribers)
	case Wild:
		filters = make([][]string, l.Subscribers)
		for i := range l.Filters {
			branch := fmt.Sprintf("%s/%d/%d/", root, i/100, i%100)
			owner := int(int64(i) * int64(l.Subscribers) / int64(l.Filters))
			topics = append(topics, branch+"d/t")
			filters[owner] = append(filters[owner], branch+[]string{match.SingleLevel + "/t", match.MultiLevel}[i%2])
		}
		return scattered(topics), filters
	default:
		return []string{root}, slices.Repeat([][]string{{root}}, l.Subscribers)
	}
}

// scattered returns the topics in an order that defeats a broker's caches, as real devices
// do. It copies them into one string in that order, so that the generator's reads are sequential.
func scattered(topics []string) []string {
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(topics), func(i, j int) { topics[i], topics[j] = topics[j], topics[i] })
	return strings.Split(strings.Join(topics, "\x00"), "\x00")
}
