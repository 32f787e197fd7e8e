package conffile

import (
	"cmp"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// dataFolder is mq's own folder in persistence_location, so that mosquitto's files there stay as they are.
const dataFolder = "mq-data"

// planBroker fills in the limits and the storage that no flag has set.
func (r *reader) planBroker() {
	r.Host.Broker = r.flags.Broker
	c, s := &r.Host.Broker, r.broker
	c.WhenFull = cmp.Or(c.WhenFull, embedbroker.DropWhenFull)
	c.WhenDenied = cmp.Or(c.WhenDenied, embedbroker.DropWhenDenied)
	c.MaxPayloadSize = s.number("message_size_limit")
	c.MaxPacketSize = cmp.Or(c.MaxPacketSize, min(s.number("max_packet_size"), wire.MaxPacketSize))
	if c.MaxPacketSize == 0 && c.MaxPayloadSize > embedbroker.DefaultMaxPacketSize/2 {
		c.MaxPacketSize = min(c.MaxPayloadSize+embedbroker.DefaultMaxPacketSize/2, wire.MaxPacketSize) // with room for the rest of a packet
	}
	if window := s.number("max_inflight_messages"); s.has("max_inflight_messages") {
		c.ReceiveMaximum = cmp.Or(c.ReceiveMaximum, max(window, 0), wire.MaxInFlight)
	}
	c.MaxKeepAlive = cmp.Or(c.MaxKeepAlive, time.Duration(s.number("max_keepalive"))*time.Second)
	c.MaxQueueBytes = cmp.Or(c.MaxQueueBytes, max(s.number("max_queued_bytes"), 0))
	c.MaxSessionExpiry = cmp.Or(c.MaxSessionExpiry, r.sessionExpiry())
	c.MaxConnections = cmp.Or(c.MaxConnections, r.maxConnections())
	c.NoRetain = c.NoRetain || s.isFalse("retain_available")
	c.NoSys = s.has("sys_interval") && s.number("sys_interval") == 0
	if c.MaxQoS == nil {
		c.MaxQoS = r.maxQoS()
	}
	if s.isTrue("persistence") {
		folder := cmp.Or(os.Getenv("MOSQUITTO_PERSISTENCE_LOCATION"), s.text("persistence_location"))
		c.DataDir = cmp.Or(c.DataDir, filepath.Join(folder, dataFolder))
		r.OldStore = filepath.Join(folder, cmp.Or(s.text("persistence_file"), "mosquitto.db"))
	}
}

func (r *reader) sessionExpiry() time.Duration {
	line, found := r.broker.last("persistent_client_expiration")
	if !found {
		return 0
	}
	const hour, day = 3600, 24 * 3600
	word := firstWord(line)
	unit := map[byte]int64{'s': 1, 'h': hour, 'd': day, 'w': 7 * day, 'm': 30 * day, 'y': 365 * day}[word[len(word)-1]]
	count, err := strconv.ParseInt(word[:len(word)-1], 10, 32)
	if err != nil || count <= 0 || unit == 0 {
		r.stop(line, "%.40q is not a number with h, d, w, m or y after it, such as 14d", word)
		return 0
	}
	return time.Duration(min(count*unit, math.MaxUint32)) * time.Second
}

// maxConnections returns zero for mq's default. Each bridge is a client too, which mosquitto does not count.
func (r *reader) maxConnections() int {
	limits := slices.DeleteFunc([]int{r.broker.number("global_max_connections"), r.broker.number("global_max_clients")},
		func(n int) bool { return n <= 0 })
	if len(limits) > 0 {
		return min(slices.Min(limits), math.MaxInt32) + len(r.bridges)
	}
	total := 0
	for _, l := range r.Host.Listeners {
		total += min(l.MaxConnections, math.MaxInt32/maxSections)
	}
	if total > embedbroker.DefaultMaxConnections {
		return total + len(r.bridges)
	}
	return 0
}

// maxQoS is the lowest of any listener, or nil for 2.
func (r *reader) maxQoS() *int {
	qosOf := func(s *section) int {
		if !s.has("max_qos") {
			return 2
		}
		return s.number("max_qos")
	}
	lowest := slices.MinFunc(r.listeners, func(a, b *section) int { return qosOf(a) - qosOf(b) })
	if qosOf(lowest) == 2 {
		return nil
	}
	if slices.ContainsFunc(r.listeners, func(s *section) bool { return qosOf(s) != qosOf(lowest) }) {
		r.note(lowest.line("max_qos"), "mq has one highest QoS, so this one applies to every listener")
	}
	return new(qosOf(lowest))
}

// planProcess reads the settings for the log, the process id and the user.
func (r *reader) planProcess() {
	s := r.broker
	r.PIDFile, r.User = s.line("pid_file").Value, s.line("user").Value
	r.LogLevel = r.logLevel()
	for _, line := range s.lines["log_dest"] {
		switch word := firstWord(line); word {
		case "stderr":
		case "file":
			r.LogFile = line.Value
			r.LogFile.Text = strings.TrimLeft(strings.TrimPrefix(line.Value.Text, word), " \t")
			if r.LogFile.Text == "" {
				r.stop(line, "a path must follow 'file'")
			}
		case "none":
			r.LogLevel, r.LogFile.Text = slog.LevelWarn, ""
			r.note(line, "mq still writes its warnings to standard error")
		default:
			r.note(line, "mq logs to standard error, and not to %s", word)
		}
	}
}

// logLevel is Info for connections and subscriptions, which mosquitto logs unless told otherwise.
func (r *reader) logLevel() slog.Level {
	level := slog.LevelInfo
	if r.broker.has("log_type") {
		level = slog.LevelWarn
	}
	for _, line := range r.broker.lines["log_type"] {
		switch firstWord(line) {
		case "none":
			level = slog.LevelWarn
		case "notice", "subscribe":
			level = min(level, slog.LevelInfo)
		case "debug", "all":
			level = slog.LevelDebug
		}
	}
	if level == slog.LevelInfo && r.broker.isFalse("connection_messages") {
		return slog.LevelWarn
	}
	return level
}
