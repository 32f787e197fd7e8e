package embedbroker

import (
	"log/slog"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// A party is a client or a group, as the log names it.
type party struct{ kind, name string }

// A lossLog sums up losses, so that a flood of them costs one line a second.
type lossLog struct {
	counts  map[loss]tally
	leftOut int // warnings of any kind
	timer   *timer
}

type loss struct {
	party        party
	text, reason string
}

type tally struct {
	count  int
	detail string // of the latest one
}

func (b *Broker) noteRefusedPublish(who party, refusal *wire.Error) {
	b.noteLoss(loss{who, "refused publishes", refusal.Code.String()}, refusal.Detail)
}

func (b *Broker) noteLoss(l loss, detail string) {
	if !b.logs(slog.LevelWarn) {
		return
	}
	if b.losses.counts == nil {
		b.losses.counts = map[loss]tally{}
	}
	b.losses.counts[l] = tally{b.losses.counts[l].count + 1, detail}
	if b.losses.timer == nil {
		b.flushLossesRegularly()
	}
}

func (b *Broker) leaveOutWarning() {
	if b.losses.leftOut++; b.losses.timer == nil && !b.stopping {
		b.losses.timer = b.after(time.Second, b.flushLossesRegularly)
	}
}

func (b *Broker) flushLossesRegularly() {
	b.losses.timer = nil
	if len(b.losses.counts)+b.losses.leftOut > 0 {
		b.losses.timer = b.after(time.Second, b.flushLossesRegularly)
		b.flushLosses()
	}
}

func (b *Broker) flushLosses() {
	for l, t := range b.losses.counts {
		args := []any{l.party.kind, l.party.name, "reason", l.reason, "count", t.count}
		if t.detail != "" {
			args = append(args, "detail", t.detail)
		}
		b.log(slog.LevelWarn, l.text, args...)
	}
	if b.losses.leftOut > 0 {
		b.logAnyway(slog.LevelWarn, "left out warnings; the counters have them all", "count", b.losses.leftOut)
	}
	b.losses.counts, b.losses.leftOut = nil, 0
}
