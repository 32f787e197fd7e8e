// Package route is mq route: it publishes through an in-process broker, and shows
// who receives what. The broker and its clients are in internal/connect/dryrun.
package route

import (
	"bufio"
	"cmp"
	"context"
	"slices"

	"example.com/mq/internal/connect/dryrun"
	"example.com/mq/internal/lint/plan"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/nearmiss"
	"example.com/mq/internal/text/textfile"
	"example.com/mq/internal/text/topiclist"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/embedbroker"
)

// Options say who subscribes, and what is published.
type Options struct {
	ui.Streams
	Subscribers []string // each is NAME=FILTER
	PlanFile    string   // a plan that adds its subscribers, or ""
	// Topics are what to publish. If there are none, they come from the plan, or else from Stdin.
	Topics []string
	// Times is how often each topic is published. Zero is once or, with a plan, often
	// enough to reach every member of a group.
	Times    int
	Strategy embedbroker.Strategy
	Like     *dialect.Dialect // nil for the plan's, or else the standard
}

// A Result is the answer, which becomes the exit status.
type Result struct {
	Invalid   bool // some subscription or topic was invalid, and Run has reported it
	Unreached bool // some topic reached nobody
}

// A NoTopicsError says that neither the options nor their plan has a topic to publish.
type NoTopicsError struct{ PlanFile string }

func (e NoTopicsError) Error() string { return "nobody in " + e.PlanFile + " publishes; give a topic" }

// A run is the options, and what was read from them.
type run struct {
	Options
	subscriptions []dryrun.Subscription
	publishers    map[string][]string // by topic, for the topics of a plan
}

// Run publishes each topic, and prints who received it.
func Run(o Options) (Result, error) {
	r := &run{Options: o}
	if r.PlanFile != "" {
		if err := r.readPlan(); err != nil {
			return Result{}, err
		}
	}
	r.Like = cmp.Or(r.Like, dialect.Standard)
	valid := r.readArguments()
	if !valid {
		return Result{Invalid: true}, nil
	}
	broker, err := dryrun.Start(context.Background(), r.subscriptions, r.Like.Rules, r.Strategy)
	if err != nil {
		return Result{}, err
	}
	defer broker.Close()
	out := bufio.NewWriter(r.Stdout)
	result, err := r.publishAll(broker, out)
	if flushErr := ui.Flush(out); flushErr != nil {
		return result, flushErr
	}
	return result, err
}

// readPlan takes the plan's subscriptions, and its topics unless the options have some.
func (r *run) readPlan() error {
	file, err := textfile.Read(r.PlanFile)
	if err != nil {
		return err
	}
	p, err := plan.Parse(file)
	if err != nil {
		return err
	}
	r.Like = cmp.Or(r.Like, p.Like, dialect.Standard)
	r.subscriptions, err = p.Subscriptions(r.Like, plan.MaxInstances)
	if err != nil {
		return err
	}
	if len(r.Topics) > 0 {
		return nil
	}
	declared, err := p.Topics(r.Like, r.subscriptions)
	if err != nil {
		return err
	}
	if len(declared) == 0 {
		return NoTopicsError{r.PlanFile}
	}
	r.publishers = map[string][]string{}
	for _, t := range declared {
		r.Topics = append(r.Topics, t.Name)
		r.publishers[t.Name] = t.Publishers
	}
	return nil
}

// readArguments adds the subscriptions of Subscribers, and checks Topics. It reports
// every fault, so that the user sees them all before anything is published.
func (r *run) readArguments() (valid bool) {
	valid = true
	for _, text := range r.Subscribers {
		s, err := dryrun.ParseSubscription(text, r.Like)
		if err != nil {
			r.Stderr.Error(err)
			valid = false
			continue
		}
		if !slices.Contains(r.subscriptions, s) {
			nearmiss.HintAtQuotes(r.Stderr, s.Filter)
			r.subscriptions = append(r.subscriptions, s)
		}
	}
	for _, topic := range r.Topics {
		if err := r.Like.CheckPublish(topic); err != nil {
			r.Stderr.Error(err)
			valid = false
		}
	}
	if len(r.Subscribers) == 0 && r.PlanFile == "" {
		r.Stderr.Hint("nobody subscribes; add someone with -s NAME=FILTER")
	}
	return valid
}

func (r *run) publishAll(broker *dryrun.Broker, out *bufio.Writer) (Result, error) {
	var result Result
	topics := topiclist.Open(r.Topics, r.Streams, out)
	gap := ""
	for line := range topics.All() {
		if err := r.Like.CheckPublish(line.Text); err != nil {
			r.Stderr.Error(topics.Locate(line, err))
			result.Invalid = true
			continue
		}
		received, err := r.publish(broker, line.Text, out)
		if err != nil {
			return result, err
		}
		if received.Copies == 0 {
			result.Unreached = true
		}
		if r.Stdout.ForPeople {
			out.WriteString(gap + renderTree(r.Stdout, r.subscriptions, r.publishers[line.Text], received))
			gap = "\n"
		} else if received.Copies == 0 {
			r.Stderr.Warn("%.200q reached nobody", line.Text)
		}
	}
	return result, topics.Err()
}

// publish sends the messages of one topic. For a program, it prints each delivery as it comes.
func (r *run) publish(broker *dryrun.Broker, topic string, out *bufio.Writer) (dryrun.Result, error) {
	times := max(r.Times, 1)
	if r.Times == 0 && r.PlanFile != "" {
		times = broker.MaxGroupSize(topic)
	}
	return broker.Publish(topic, times, func(d dryrun.Delivery) error {
		if r.Stdout.ForPeople {
			return nil
		}
		_, err := out.WriteString(renderDelivery(topic, r.subscriptions[d[0]]))
		return err
	})
}
