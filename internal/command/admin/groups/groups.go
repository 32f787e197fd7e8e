// Package groups is mq admin groups: each shared group and its members, what is
// wrong with them, and the commands that would mend it. It changes nothing.
package groups

import (
	"bufio"
	"context"
	"errors"
	"syscall"
	"time"

	"example.com/mq/internal/command/admin"
	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/internal/ui/screen"
	"example.com/mq/pkg/embedbroker"
)

// Options says which groups to show, and how.
type Options struct {
	admin.Command
	// Group is a filter with its prefix, or empty for all groups.
	Group       string
	JSON, Watch bool
	Interval    time.Duration
	// StuckAfter is how long a member may hold messages and acknowledge none.
	StuckAfter time.Duration
}

// A Sample is the broker's answer at one moment.
type Sample struct {
	Time   time.Time
	Groups []adminapi.Group
	// FullClients are those whose own queues are full.
	FullClients []adminapi.Client
	// Err says why there are no figures.
	Err error
}

// Run shows the groups once, or under Watch until ctx ends, the user quits or the output
// is closed. Of the requests, only the first can make it fail.
func Run(ctx context.Context, o Options) error {
	first := o.sample(ctx)
	switch {
	case o.Watch && ctx.Err() != nil:
		return nil
	case first.Err != nil:
		return first.Err
	case !o.Watch:
		return o.write(first)
	case o.draws() && screen.Available(o.Stdin, o.Stdout):
		return o.watchLive(ctx, first)
	}
	err := o.writeEach(ctx, first)
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

// draws reports whether the output is a picture, and not records.
func (o Options) draws() bool { return o.Stdout.ForPeople && !o.JSON }

func (o Options) sample(ctx context.Context) (s Sample) {
	s.Groups, s.Err = o.Socket.Groups(ctx, o.Group)
	s.Time = time.Now()
	if s.Err == nil && o.draws() && o.Group == "" {
		s.FullClients, s.Err = o.Socket.Clients(ctx, embedbroker.ClientQuery{Full: true})
	}
	return s
}

func (o Options) write(s Sample) error {
	if o.JSON {
		return admin.WriteJSON(o.Stdout, o.records(s)...)
	}
	out := bufio.NewWriter(o.Stdout)
	if o.draws() {
		o.writePicture(out, s)
	} else {
		o.writeTabs(out, s)
	}
	return ui.Flush(out)
}

// writeEach prints a sample at each interval. It says once why there is a gap in them.
func (o Options) writeEach(ctx context.Context, s Sample) error {
	ticker := time.NewTicker(o.Interval)
	defer ticker.Stop()
	var before *Sample
	for ctx.Err() == nil {
		o.noteChange(before, s)
		if s.Err == nil {
			if err := o.write(s); err != nil {
				return err
			}
		}
		before = new(s)
		select {
		case <-ticker.C:
			s = o.sample(ctx)
		case <-ctx.Done():
		}
	}
	return nil
}

func (o Options) noteChange(before *Sample, s Sample) {
	wasFailing := before != nil && before.Err != nil
	if s.Err != nil {
		if !wasFailing {
			o.Stderr.Warn("%v", s.Err)
			o.Stderr.Status("trying again every %v", o.Interval)
		}
		return
	}
	if wasFailing {
		o.Stderr.Status("the broker answers again")
	}
	if len(s.Groups) == 0 && !o.draws() && (before == nil || wasFailing || len(before.Groups) > 0) {
		o.Stderr.Status("the broker has no groups; waiting for one")
	}
}
