//go:build unix

package embedbroker_test

import (
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// storeDescriptor finds the file descriptor with which the broker has its store open.
func (r *rig) storeDescriptor() int {
	var store, candidate unix.Stat_t
	r.equal("Stat", unix.Stat(r.storePath(), &store), nil)
	for fd := range 1<<16 + 1 {
		err := unix.Fstat(fd, &candidate)
		if err == nil && candidate.Dev == store.Dev && candidate.Ino == store.Ino {
			return fd
		}
	}
	r.Fatalf("%s is not open", r.storePath())
	return -1
}

// fillDisk makes the broker's writes fail until free is called, by turning its
// descriptor into one that only reads.
func (r *rig) fillDisk() (free func()) {
	fd := r.storeDescriptor()
	writable, err := unix.Dup(fd)
	r.equal("Dup", err, nil)
	readOnly, err := os.Open(r.storePath())
	r.equal("Open", err, nil)
	defer readOnly.Close()
	r.equal("Dup2", unix.Dup2(int(readOnly.Fd()), fd), nil)
	free = func() { r.equal("Dup2", unix.Dup2(writable, fd), nil) }
	r.Cleanup(func() {
		free()
		_ = unix.Close(writable)
	})
	return free
}

// No commit succeeds here, so a packet that was sent before its commit would arrive ahead of the DISCONNECT.
func TestNothingIsPromisedBeforeItIsOnDisk(t *testing.T) {
	ack := func(kind wire.Type) *wire.Ack { return &wire.Ack{Type: kind, PacketID: 1} }
	publish := func(topic string, qos byte) *wire.Publish {
		m := message(topic, "x", qos)
		m.PacketID = 1
		return m
	}
	for name, p := range map[string]wire.Packet{
		"PUBACK for a session":   publish("plain", 1),
		"PUBACK for a group":     publish("shared", 1),
		"PUBACK for retained":    retained(publish("nobody", 1)),
		"PUBREC":                 &wire.Publish{Topic: "nobody", QoS: 2, PacketID: 2},
		"PUBCOMP":                ack(wire.TypePubrel),
		"PUBREL":                 ack(wire.TypePubrec),
		"SUBACK":                 &wire.Subscribe{PacketID: 2, Subscriptions: []wire.Subscription{{Filter: "new"}}},
		"SUBACK for new options": &wire.Subscribe{PacketID: 2, Subscriptions: []wire.Subscription{{Filter: "own"}}},
		"UNSUBACK":               &wire.Unsubscribe{PacketID: 2, Filters: []string{"own"}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, wire.V5, stored(t), func(r *rig) {
				r.subscriber("plain", "plain", 1, persistent).disconnect()
				r.subscriber("shared", "$share/g/shared", 1, persistent).disconnect()
				c := r.subscriber("c", "own", 2, persistent)
				c.send(publish("own", 2))
				c.receive()
				c.expect(ack(wire.TypePubrec))
				r.fillDisk()
				c.send(p)
				r.equal("reason", c.wantEnded(wire.QuotaExceeded), "the broker's disk is full or failing")
			})
		})
	}
	t.Run("CONNACK", func(t *testing.T) {
		simulate(t, wire.V5, stored(t), func(r *rig) {
			r.fillDisk()
			r.equal("code", r.tryConnect("c", persistent).connack.Code, wire.QuotaExceeded)
		})
	})
	t.Run("PUBLISH at QoS 2", func(t *testing.T) {
		simulate(t, wire.V5, stored(t), func(r *rig) {
			sub := r.subscriber("sub", "t", 2, persistent)
			pub := r.connect("pub")
			r.fillDisk()
			pub.send(publish("t", 2))
			sub.wantEnded(wire.QuotaExceeded)
		})
	})
}

func TestFullDiskRefusesAndRecovers(t *testing.T) {
	eachVersion(t, func(t *testing.T, v wire.Version) {
		simulate(t, v, stored(t), func(r *rig) {
			r.subscriber("worker", "$share/g/jobs", 1, persistent).disconnect()
			live := r.subscriber("live", "live", 1)
			pub := r.connect("pub")
			pub.publishAll("jobs", 1, "before")

			free := r.fillDisk()
			pub.send(pub.numbered(message("jobs", "unanswered", 1)))
			pub.wantEnded(wire.QuotaExceeded)
			r.wantLogged("cannot write the store")
			pub = r.connect("pub")
			if v == wire.V5 {
				r.equal("verdict", pub.publish(message("jobs", "refused", 1)), wire.QuotaExceeded)
			} else {
				pub.send(pub.numbered(message("jobs", "refused", 1)))
				pub.wantClosed()
			}
			r.connect("pub").publishAll("live", 1, "needs no disk")
			live.wantDrained("needs no disk")
			worker := r.resume("worker")
			worker.ack(worker.wantPending("before", "unanswered")[1])
			worker.subscribe("$share/g/jobs", 1)
			r.advance(time.Minute)
			worker.disconnect()

			free()
			r.crash(0).resume("worker").wantPending("before")
			r.advance(time.Second)
			r.wantLogged("can be written again")
			r.connect("pub").publishAll("jobs", 1, "after")
			r.crash(0).resume("worker").wantPending("before", "after")
		})
	})
}

func TestSessionThatWasRefusedLeavesNothingBehind(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		watcher := r.subscriber("watcher", "wills", 0)
		free := r.fillDisk()
		r.equal("code", r.tryConnect("c", persistent, will(message("wills", "gone", 0))).connack.Code, wire.QuotaExceeded)
		watcher.wantPending()
		r.equal("refusals", r.broker.Stats().Refused, refusals{{Op: embedbroker.OpConnect, Reason: "quota-exceeded"}: 1})
		free()
		r.advance(time.Second)
		r.equal("sessions, here and on disk", []int{r.broker.Stats().Sessions, r.crash(0).broker.Stats().Sessions}, []int{1, 0})
	})
}

func TestChangeThatCannotBeStoredSaysSo(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("sub", "jobs", 1, persistent).disconnect()
		r.subscriber("gone", "t", 1, persistent).disconnect()
		r.connect("pub").publishAll("jobs", 1, "purged")
		free := r.fillDisk()
		purged, err := r.broker.Purge(r.Context(), embedbroker.ClientQueue("sub"))
		r.equal("Purge", []any{purged.Dropped, err}, []any{1, embedbroker.ErrNotStored})
		_, err = r.broker.Forget(r.Context(), "gone")
		r.equal("Forget", err, embedbroker.ErrNotStored)
		r.resume("sub").wantPending()

		free()
		r.advance(time.Second)
		r = r.crash(0)
		r.wantClients(query{}, "sub")
		r.resume("sub").wantPending()
	})
}
