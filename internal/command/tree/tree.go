// Package tree is the work of mq tree: it subscribes, counts each message once,
// knows when the retained messages have all come, and shows the topics.
//
// An initial message is one that the broker had retained before the subscription. The
// retain flag alone does not tell, since with Retain As Published a live message can
// have it too. Initial messages have settled when no more of them come.
package tree

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"example.com/mq/internal/command/tree/topictree"
	"example.com/mq/internal/command/tree/view"
	"example.com/mq/internal/connect/debuglog"
	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/consume"
	"example.com/mq/internal/mqtt/dialect"
	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/internal/process/heap"
	"example.com/mq/internal/text/words"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
	"example.com/mq/pkg/match"
)

// Options says what to count, for how long, and how to show it.
type Options struct {
	Target         *target.Target
	Filters        []match.Filter
	SubscriptionID int
	Content        consume.Content
	// Duration, unless zero, is how long to count live messages.
	Duration time.Duration

	ui.Streams
	JSON, Watch bool
	// NewLog, if set, returns the packet log for one connection.
	NewLog func() *debuglog.Log
	// AtExit is given what must run if the process ends in the middle of --watch. That
	// restores the terminal, and writes what was held back.
	AtExit func(func())
}

// live reports whether counting goes on after the initial messages have settled.
func (o *Options) live() bool { return o.Watch || o.Duration > 0 }

// A CatchAllError is a broker's refusal of a filter for all topics, as EMQX gives by default.
type CatchAllError struct{ error }

func (e CatchAllError) Unwrap() error { return e.error }

// Run shows the tree. If ctx ends, it still prints what it has counted.
func Run(ctx context.Context, options Options) error {
	config := &options.Target.Config
	onReconnect := config.OnReconnect
	config.OnReconnect = func(resumed bool) {
		onReconnect(resumed)
		options.Stderr.Warn("reconnected; the counts lack what was published meanwhile, and retained messages count again")
	}
	heap.Limit(topictree.MemoryLimit)
	c := &collector{Options: options, tree: topictree.New(topictree.DefaultLimits(), options.Watch)}
	c.failures = &failureLog{out: options.Stderr, held: options.Watch}
	show := c.collectAndPrint
	if options.Watch {
		show = c.explore
	}
	err := show(ctx)
	if deniesCatchAll(err) {
		return CatchAllError{err}
	}
	return err
}

func deniesCatchAll(err error) bool {
	refusal, refused := errors.AsType[*client.RefusedError](err)
	if !refused || refusal.Op != client.OpSubscribe {
		return false
	}
	f, _ := match.Parse(refusal.Subject)
	code := wire.Code(refusal.Code)
	denied := code == wire.NotAuthorized || code == wire.UnspecifiedError // MQTT 3 has only the second
	return denied && dialect.IsCatchAll(f)
}

func (c *collector) collectAndPrint(ctx context.Context) error {
	if err := c.start(ctx); err != nil {
		c.logs.finish(ctx)
		return err
	}
	if c.Duration > 0 && c.Stderr.Terminal {
		c.Stderr.Status("counting at %s for %v", c.address(), c.Duration)
	}
	<-c.ctx.Done()
	cause := c.finish()
	c.logs.finish(ctx)
	if err := c.print(); err != nil {
		return err
	}
	c.failures.report()
	c.warnOfLimits()
	c.warnOfUnjudged()
	if cause == nil && c.tree.Totals().Topics == 0 {
		c.explainSilence()
	}
	return cause
}

func (c *collector) print() error {
	out := bufio.NewWriter(c.Stdout)
	oddities := c.tree.Names().Oddities()
	switch {
	case c.JSON:
		c.tree.WriteJSON(c.Stdout.JSON(out))
	case c.Stdout.ForPeople:
		view.Tree(c.Stdout, out, c.tree, oddities)
	default:
		c.tree.WritePlain(out)
		defer c.warnOfSuperseded()
	}
	if err := ui.Flush(out); err != nil {
		return err
	}
	if c.JSON || !c.Stdout.ForPeople {
		view.ListOddities(c.Stderr, oddities)
	}
	return nil
}

func (c *collector) warnOfLimits() {
	for _, sentence := range c.tree.LeftOut() {
		c.Stderr.Warn("%s", sentence)
	}
}

// warnOfSuperseded says what the plain output has no column for.
func (c *collector) warnOfSuperseded() {
	if c.Content.Where == nil {
		return
	}
	count, first := 0, ""
	for topic := range c.tree.Topics() {
		if topic.Superseded {
			count++
			first = cmp.Or(first, topic.Name)
		}
	}
	if count > 0 {
		c.Stderr.Warn("topics that no longer match --where: %d, such as %.200q; "+
			"each has its last match as the payload, and --json marks them",
			count, first)
	}
}

// explainSilence says why the tree may be empty.
func (c *collector) explainSilence() {
	filters, address, guess := c.joinFilters(", "), c.address(), c.guess()
	if passed := c.tree.Passed(); passed > 0 {
		c.Stderr.Status("--where kept no message of %s for %.200s at %s", ui.Count(passed, "topic", "topics"), filters, address)
		return
	}
	switch {
	case c.live() && guess == dialect.NeitherRabbitMQNorAWS:
		c.Stderr.Status("no message matched %.200s at %s in %v; a broker may also hide what this user cannot read",
			filters, address, c.Duration)
	case c.live():
		c.Stderr.Status("no message matched %.200s at %s in %v", filters, address, c.Duration)
	case guess == dialect.NeitherRabbitMQNorAWS:
		c.Stderr.Status("nothing is retained for %.200s at %s; -W 10 or --watch shows live messages", filters, address)
	default:
		c.Stderr.Status("no retained message came for %.200s at %s; -W 10 or --watch shows live messages", filters, address)
	}
	if guess != dialect.MaybeRabbitMQOrAWS {
		return
	}
	c.Stderr.Hint("RabbitMQ and AWS send no retained messages to a filter with a wildcard; there, give each topic in full")
	if c.live() {
		c.Stderr.Hint("other brokers, such as mosquitto, may hide what this user cannot read")
	}
}

func (o *Options) joinFilters(separator string) string {
	return strings.Join(words.Strings(o.Filters), separator)
}

// packetLogs holds the log of each connection that has been made.
type packetLogs struct {
	mu   sync.Mutex
	logs []*debuglog.Log
}

func (p *packetLogs) add(log *debuglog.Log) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.logs = append(p.logs, log)
}

func (p *packetLogs) finish(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, log := range p.logs {
		_ = log.Finish(ctx, nil) // the tree goes to the same output, and reports a failure
	}
}
