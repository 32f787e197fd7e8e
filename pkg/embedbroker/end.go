package embedbroker

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"example.com/mq/internal/broker/report"
	"example.com/mq/internal/broker/routing"
	"example.com/mq/internal/mqtt/wire"
)

// errDisconnect is the cause of the end when the client sent DISCONNECT.
var errDisconnect = errors.New("the client disconnected")

// End takes the session offline and starts to close the connection. It needs the lock. A
// cause that is a *wire.Error is told to the client, if its protocol has a way to.
func (c *conn) End(cause error) {
	if c.ended() {
		return
	}
	b := c.broker
	hold := c.Publisher.End()
	if c.takeover != nil {
		c.noteEndInTakeover(hold)
	}
	c.pingTimer.Stop()
	if refusal, refused := errors.AsType[*wire.Error](cause); refused {
		c.sendReason(refusal)
	}
	c.reportEnd(cause)
	b.pending.remove(c)
	c.endAttempt()
	c.Outbox.Close()
	if s := c.session; s != nil {
		c.session = nil
		b.router.Disconnect(s)
	}
	if !b.stopping {
		c.becomeExpendable(c.Outbox.Buffered())
	}
}

// CommitFailed implements outbox.Owner. What the client sent is already routed, so neither an
// acknowledgement nor a refusal would be true. It gets neither, and is disconnected.
func (c *conn) CommitFailed() {
	if c.accepted && !c.broker.journal.IsDone(c.connackCommit) { // the CONNACK is among what is discarded
		c.accepted = false
		if c.session != nil {
			c.session.UndoConnect()
		}
	}
	c.Outbox.DiscardGated()
	c.Publisher.DiscardWithheld()
	c.End(routing.ErrCannotStore)
}

// sendReason sends the CONNACK or the DISCONNECT that tells the client why it is ended.
func (c *conn) sendReason(refusal *wire.Error) {
	maxSize := c.Outbox.MaxPacketSize
	if maxSize < connackSize(nil) { // no answer fits [MQTT-3.1.2-24]
		return
	}
	if c.isBridge && refusal.Code == wire.ServerShuttingDown { // after a DISCONNECT, mosquitto would go on reporting the bridge as up
		return
	}
	var properties wire.Properties
	const overhead = 12
	if refusal.Detail != "" && len(refusal.Detail)+overhead <= maxSize { // [MQTT-3.14.2-3]
		properties = properties.WithText(wire.ReasonString, refusal.Detail)
	}
	isV5 := c.version() == wire.V5
	// MQTT 3 has no return code for a packet that breaks the protocol.
	hasReturnCode := c.version() != 0 && refusal.Code != wire.MalformedPacket && refusal.Code != wire.ProtocolError
	switch {
	case !c.accepted && (isV5 || hasReturnCode):
		c.Outbox.Reply(&wire.Connack{Code: refusal.Code, Properties: properties})
	case isV5:
		c.Outbox.Reply(&wire.Disconnect{Code: refusal.Code, Properties: properties})
	}
}

// reportEnd logs the end, and counts it as a refusal if it was the broker's choice.
func (c *conn) reportEnd(cause error) {
	text, op := "disconnected", OpConnection
	if !c.accepted {
		text, op = "not connected", OpConnect
	}
	explanation, refusedFor := c.explainEnd(cause)
	level := slog.LevelInfo
	if refusedFor != "" {
		level = slog.LevelWarn
		c.broker.countRefusal(op, refusedFor)
	}
	c.broker.report.Log(level, text, "client", c.id, "address", c.nc.RemoteAddr().String(), "reason", explanation)
}

// explainEnd returns the words for the log, and a [Refusal.Reason] unless the broker refused nothing.
func (c *conn) explainEnd(cause error) (explanation, refusedFor string) {
	if coded, isCoded := errors.AsType[*wire.Error](cause); isCoded {
		if coded.Code == wire.ServerShuttingDown {
			return cause.Error(), ""
		}
		return cause.Error(), report.ReasonFor(coded.Code)
	}
	_, isTLS := c.nc.(*tls.Conn)
	_, isNetwork := errors.AsType[*net.OpError](cause)
	switch {
	case errors.Is(cause, io.EOF):
		return "closed without a DISCONNECT", ""
	case c.session == nil && errors.Is(cause, os.ErrDeadlineExceeded):
		return fmt.Sprint("no CONNECT came within ", c.broker.config.ConnectTimeout), "timeout"
	case c.session == nil && isTLS && !isNetwork:
		return cause.Error(), "tls"
	}
	return cause.Error(), ""
}
