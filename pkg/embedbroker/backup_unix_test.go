//go:build unix

package embedbroker_test

import (
	"testing"

	"example.com/mq/internal/mqtt/wire"
)

func TestBackupWhileCommitsFailHasWhatWasConfirmed(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.addBulkyJobs(3)
		free := r.fillDisk()
		pub := r.connect("pub")
		pub.send(pub.numbered(message("jobs", "unanswered", 1)))
		pub.wantEnded(wire.QuotaExceeded)
		r.restored().resume("worker").wantDrained(numbers(0, 3)...)
		r.wantLogged("it has what was confirmed, and no later change")

		free()
		r.restored().resume("worker").wantDrained("0", "1", "2", "unanswered")
	})
}
