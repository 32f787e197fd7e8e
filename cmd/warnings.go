package cmd

import (
	"errors"
	"sync"
	"time"

	"example.com/mq/internal/connect/target"
	"example.com/mq/internal/ui"
	"example.com/mq/pkg/client"
)

// sameWait is how long after a warning of a late reply no other of its kind is given. The
// slots of mq work wait together, and a broker may hold a publisher back again and again.
const sameWait = 30 * time.Second

// reportWarnings has the clients of t write their warnings to stderr. Most are about
// a reply that is late.
func reportWarnings(t *target.Target, stderr *ui.Output) {
	var mu sync.Mutex
	told := map[client.Operation]time.Time{}
	t.Config.OnWarning = func(warning error) {
		late, isLate := errors.AsType[*client.NoReplyError](warning)
		if !isLate {
			stderr.Warn("%v", warning)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		last := told[late.Op]
		if time.Since(last) < sameWait {
			return
		}
		told[late.Op] = time.Now()
		stderr.Warn("%v", warning)
		if last.IsZero() && late.Op == client.OpPublish { // a subscribe gets its hint when it fails
			stderr.Hint("%s", noReplyHint(late))
		}
	}
}

func noReplyHint(e *client.NoReplyError) string {
	switch {
	case e.QoS == 2 && e.Op == client.OpSubscribe:
		return "some brokers, such as AWS IoT Core, never answer a request for QoS 2; try -q 1"
	case e.Reply == "PUBREC":
		return "a broker may hold publishes back while a subscriber is behind; " +
			"some, such as AWS IoT Core, never answer QoS 2, and need -q 1"
	case e.Op == client.OpPublish:
		return "a broker may hold publishes back while a subscriber is behind, " +
			"or ignore those past a quota; its log should say which"
	}
	return "the broker may be overloaded, or may ignore a request that is past a quota; its log should say which"
}
