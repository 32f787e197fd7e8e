package admin

import (
	"context"
	"io"
	"slices"

	"github.com/docker/go-units"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/embedbroker"
)

// Backup makes dir a copy of the broker's data directory. This process writes the files, so
// they are the caller's, and the broker needs no right to dir.
func (c Command) Backup(ctx context.Context, dir string) error {
	groups, err := c.Socket.Groups(ctx, "")
	if err != nil {
		return err
	}
	progress := &ui.Progress{BytesOnly: true}
	stop := c.Stderr.ShowProgress(progress)
	size, err := embedbroker.SaveBackup(ctx, dir, func(file io.Writer) error {
		return c.Socket.WriteBackup(ctx, io.MultiWriter(file, progress))
	})
	stop()
	if err != nil && ctx.Err() != nil {
		return &HintedError{context.Cause(ctx), "no backup was made"}
	}
	if err != nil {
		return err
	}
	for _, g := range groups {
		c.warnOfRestartLoss(g)
	}
	c.Stderr.Status("wrote a backup of %s; to open it: mq serve --data-dir %s", units.BytesSize(float64(size)), shellWord(dir))
	return nil
}

// warnOfRestartLoss tells of a group's messages that depend on sessions which are not persistent.
func (c Command) warnOfRestartLoss(g adminapi.Group) {
	passing := slices.DeleteFunc(slices.Clone(g.Members), func(m adminapi.Member) bool { return m.Persistent })
	tied := 0
	for _, m := range passing {
		if g.BindsAtOnce {
			tied += m.InFlight
		} else {
			tied += m.QoS2
		}
	}
	const loss = "so opening the copy drops them, as any restart does"
	switch messages := g.Backlog + g.InFlight; {
	case messages > 0 && len(passing) == len(g.Members):
		c.Stderr.Warn("%q has %s and no persistent member, %s", g.Filter, c.count(messages, "message"), loss)
	case tied > 0 && g.BindsAtOnce:
		c.Stderr.Warn("%q has dealt at least %s to members that are not persistent, %s", g.Filter, c.count(tied, "message"), loss)
	case tied > 0:
		c.Stderr.Warn("%q has sent %s at QoS 2 to members that are not persistent, %s", g.Filter, c.count(tied, "message"), loss)
	}
}
