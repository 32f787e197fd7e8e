package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"example.com/mq/internal/mqtt/wire"
)

// ShutdownOptions changes how [Client.ShutdownWith] leaves. MQTT 3 has no way to
// say any of it.
type ShutdownOptions struct {
	// SendWill has the broker publish the will all the same.
	SendWill bool
	// SessionExpiry, unless zero, replaces that of the [Config]. A negative value
	// ends the session now.
	SessionExpiry time.Duration
	// Reason and User are left out, with a call of [Config.OnWarning], if they would
	// take the DISCONNECT over the broker's limit on size.
	Reason string
	User   []UserProperty
}

func (o *ShutdownOptions) packet() (*wire.Disconnect, error) {
	p := &wire.Disconnect{Properties: withUserProperties(nil, o.User)}
	if o.SendWill {
		p.Code = wire.DisconnectWithWill
	}
	if o.SessionExpiry != 0 {
		p.Properties = p.Properties.WithInt(wire.SessionExpiry, wholeSeconds(max(o.SessionExpiry, 0)))
	}
	if o.Reason != "" {
		p.Properties = p.Properties.WithText(wire.ReasonString, o.Reason)
	}
	return p, cmp.Or(checkText("reason string", o.Reason), checkUserProperties(o.User))
}

// Shutdown ends the client cleanly. It waits for the verdict on every publish
// and for the end of every acknowledged QoS 2 delivery, disconnects, and waits
// for the broker to close. Deliveries that have not been acknowledged stay so.
// With Fallbacks, or in a session that outlives its connection, the wait can
// span a reconnect.
//
// Nil means that every QoS 0 message was written to a connection that then
// closed cleanly, which is all the confirmation that QoS 0 has. Verdicts are in
// the receipts. If ctx ends first, the connection is dropped.
//
// On MQTT 3, and on RabbitMQ, a broker refuses a publish by closing. So there a ping
// follows QoS 0 messages, and the DISCONNECT waits up to a second for its answer.
// With that answer, a client that only publishes does not wait for the close.
func (c *Client) Shutdown(ctx context.Context) error { return c.ShutdownWith(ctx, ShutdownOptions{}) }

// ShutdownWith is [Client.Shutdown] with options.
func (c *Client) ShutdownWith(ctx context.Context, options ShutdownOptions) error {
	conn, err := c.drain(ctx)
	if err == nil && conn != nil {
		err = c.disconnect(ctx, conn, options)
	}
	c.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	if err == nil && !errors.Is(c.err, ErrClosed) {
		err = c.err
	}
	return cmp.Or(err, c.receipts.unconfirmed)
}

// drain stops new work, and waits for the exchanges that are under way. It returns the
// connection to send the DISCONNECT on, if there is one.
func (c *Client) drain(ctx context.Context) (*connection, error) {
	c.mu.Update(func() {
		c.closing = true
		c.inbox.unread.Clear()
	})
	// A Publish that is under way either fails now, or goes out before the DISCONNECT.
	if err := c.publishing.Acquire(ctx, 1); err != nil {
		return nil, context.Cause(ctx)
	}
	defer c.publishing.Release(1)
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.mu.Await(ctx, func() bool {
		return c.err != nil || c.receipts.unsettled() == 0 && !c.inbox.awaitsRelease(c.conn, c.last.version)
	})
	c.disconnecting = true
	return c.conn, err
}

func (c *Client) disconnect(ctx context.Context, conn *connection, options ShutdownOptions) error {
	packet, err := options.packet()
	if err != nil {
		return err
	}
	size := len(packet.Append(nil, wire.Version(conn.version)))
	if size > conn.maxPacketSize { // [MQTT-3.14.2-3], [MQTT-3.14.2-4]
		packet.Properties = packet.Properties.Remove(wire.ReasonString, wire.UserProperty)
		c.warn(fmt.Errorf("the DISCONNECT goes without its reason string and user properties: "+
			"with them it has %d bytes, and the limit of %s is %d", size, conn.address(), conn.maxPacketSize))
	}
	if conn.needsConfirming() {
		return c.confirmAndDisconnect(ctx, conn, packet)
	}
	conn.pahoConn.SendLast(packet)
	return c.awaitClose(ctx, conn)
}

// closeTimeout bounds the wait for the close, since no ping can follow a DISCONNECT.
func (c *Client) closeTimeout(conn *connection) time.Duration {
	return max(conn.keepAlive(c.config.KeepAlive), c.config.ConnectTimeout)
}

// awaitClose waits for the broker to close the connection after the DISCONNECT, which ends the client.
func (c *Client) awaitClose(ctx context.Context, conn *connection) error {
	timeout := c.closeTimeout(conn)
	late := time.After(c.config.warnAfter())
	tooLate := time.After(timeout)
	for {
		select {
		case <-c.done:
			return nil
		case <-late:
			c.warnOfWait(fmt.Errorf("%s has not closed the connection %v after the DISCONNECT", conn.address(), c.config.warnAfter()))
		case <-tooLate:
			conn.pahoConn.Fail(fmt.Errorf("it did not close within %v of the DISCONNECT", timeout))
			<-c.done
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// Close drops the connection at once, as a crash would, so the broker publishes
// the will. It does nothing to a client that has ended.
func (c *Client) Close() {
	c.stop(ErrClosed)
	<-c.done
}

// finish ends the client, once the supervisor has returned.
func (c *Client) finish(cause error) {
	c.stop(cause)
	c.mu.Update(func() {
		c.err = cause
		if !errors.Is(cause, ErrConnectionLost) {
			cause = fmt.Errorf("%w: %w", ErrConnectionLost, cause)
		}
		c.receipts.failAll(cause)
	})
	c.session.Close()
	close(c.done)
}
