package admin

import (
	"context"
	"time"

	"example.com/mq/internal/connect/adminapi"
	"example.com/mq/pkg/embedbroker"
)

// Clients lists the sessions that fit a query.
func (c Command) Clients(ctx context.Context, q embedbroker.ClientQuery, _ bool) error {
	clients, err := c.Socket.Clients(ctx, q)
	if err != nil {
		return err
	}
	return WriteJSON(c.Stdout, clients...)
}

func age(s adminapi.Seconds) string { return s.Duration().Round(time.Second).String() }
