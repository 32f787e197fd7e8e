package embedbroker_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"flag"
	"hash/crc32"
	"iter"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

var writeSample = flag.String("write-sample", "", "write a sample of the current store format to this file")

// samples holds a store of each format version. None may ever change.
var samples = []string{"testdata/store-v1.db", "testdata/store-v2.db"}

var sampleProperties = wire.Properties(nil).WithText(wire.ContentType, "text/plain")

// fillSample gives every field of every record a value.
func (r *rig) fillSample() {
	sub := r.connect("sub", persistent, with(wire.ReceiveMaximum, 2))
	sub.request(property(wire.SubscriptionID, 7), wire.Subscription{Filter: "t/#", QoS: 2, NoLocal: true, RetainAsPublished: true})
	r.subscriber("worker", "$share/g/jobs", 1, persistent).disconnect()
	r.subscriber("watcher", "wills", 1, persistent, as("ann")).disconnect()
	r.connect("device", expiring(600), will(carrying(property(wire.WillDelay, 60), message("wills", "gone", 1)))).die()
	pub := r.connect("pub", persistent)
	pub.publishAll("t/a", 2, "received", "sent")
	sub.send(&wire.Ack{Type: wire.TypePubrec, PacketID: sub.receive().PacketID})
	pub.publish(retained(carrying(slices.Clone(sampleProperties).WithInt(wire.MessageExpiry, 3600), message("t/b", "\x00\xff", 1))))
	pub.publishAll("jobs", 1, numbers(0, 200)...)
	pub.send(&wire.Publish{Topic: "jobs", Payload: []byte("200"), QoS: 2, PacketID: 999})
}

func (r *rig) wantSample() {
	r.Helper()
	pub := r.resume("pub")
	pub.send(&wire.Publish{Topic: "jobs", Payload: []byte("200"), QoS: 2, PacketID: 999, Duplicate: true})
	pub.expect(&wire.Ack{Type: wire.TypePubrec, PacketID: 999})
	r.resume("worker").wantDrained(numbers(0, 201)...)

	sub := r.resume("sub")
	id := property(wire.SubscriptionID, 7)
	sub.expect(&wire.Ack{Type: wire.TypePubrel, PacketID: 1})
	sub.expect(&wire.Publish{Topic: "t/a", Payload: []byte("sent"), Properties: id, QoS: 2, PacketID: 2, Duplicate: true})
	properties := slices.Concat(sampleProperties, id, property(wire.MessageExpiry, 3600))
	sub.expect(&wire.Publish{Topic: "t/b", Payload: []byte("\x00\xff"), Properties: properties, QoS: 1, PacketID: 3, Retain: true})
	sub.publishAll("t/own", 1, "not for itself")
	sub.wantPending()
	r.subscriber("new", "t/#", 0).wantPending("\x00\xff")

	r.equal("code for another user", r.tryConnect("watcher", persistent, as("bob")).connack.Code, wire.NotAuthorized)
	watcher := r.connect("watcher", persistent, as("ann"))
	watcher.wantPending()
	r.advance(time.Minute)
	watcher.wantPending("gone")
	r.advance(9 * time.Minute)
	r.equal("an expired session is present", r.connect("device", persistent).connack.SessionPresent, false)
	r.wantDrops(nil)
}

func readSample(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

// Every simulation starts at the same time, so the samples do not age.
func TestEveryFormatOpens(t *testing.T) {
	simulate(t, wire.V5, config{Access: rules(nil), DataDir: t.TempDir()}, func(r *rig) {
		r.fillSample()
		if *writeSample != "" {
			r.equal("writing the sample", os.WriteFile(*writeSample, r.storeBytes(), 0o600), nil)
		}
		r.crash(0).wantSample()
	})
	for _, name := range samples {
		simulate(t, wire.V5, withStore(t, config{Access: rules(nil)}, readSample(t, name)), (*rig).wantSample)
		simulate(t, wire.V5, withStore(t, config{Access: rules(nil)}, readSample(t, name)), func(r *rig) {
			r.settle() // an earlier version has been converted by now
			r.crash(0).wantSample()
		})
	}
}

func TestLockedStoreIsRefused(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		before := r.storeBytes()
		_, err := embedbroker.New(r.config)
		wantRefusal(t, err, r.config, "locked by another process", before)
	})
}

// edited returns the newest sample after a change through bbolt.
func edited(t *testing.T, edit func(*bbolt.Tx) error) []byte {
	t.Helper()
	path := withStore(t, config{}, readSample(t, samples[len(samples)-1])).DataDir + "/mq.db"
	db, err := bbolt.Open(path, 0, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := db.Update(edit); err != nil {
		t.Fatal(err)
	}
	_ = db.Close()
	return readSample(t, path)
}

func TestUnusableStoreIsRefused(t *testing.T) {
	sample := readSample(t, samples[0])
	for name, c := range map[string]struct {
		content []byte
		cause   string
	}{
		"newer": {edited(t, func(tx *bbolt.Tx) error {
			header := []byte{0xA1, 1, 0x18, 99} // CBOR for {1: 99}
			checksum := crc32.ChecksumIEEE(append([]byte("header"), header...))
			return tx.Bucket([]byte("mq")).Put([]byte("header"), binary.BigEndian.AppendUint32(header, checksum))
		}), "format version 99, which is newer"},
		"another program's": {edited(t, func(tx *bbolt.Tx) error { return tx.DeleteBucket([]byte("mq")) }), "is not mq's"},
		"a record short": {edited(t, func(tx *bbolt.Tx) error {
			key, _ := tx.Bucket([]byte("subscriptions")).Cursor().Last()
			return tx.Bucket([]byte("subscriptions")).Delete(key)
		}), "damaged"},
		"a chunk short": {edited(t, func(tx *bbolt.Tx) error {
			key, _ := tx.Bucket([]byte("chunks")).Cursor().Last()
			return tx.Bucket([]byte("chunks")).Delete(key)
		}), "damaged"},
		"empty":            {[]byte{}, "damaged"},
		"text":             {bytes.Repeat([]byte("not a store\n"), 5000), "damaged"},
		"short text":       {[]byte("not a store\n"), "damaged"},
		"cut":              {sample[:5*4096], "damaged"},
		"first page gone":  {slices.Concat(make([]byte, 4096), sample[4096:]), "damaged"},
		"second page gone": {slices.Concat(sample[:4096], make([]byte, 4096), sample[8192:]), "damaged"},
		"changed payload":  {bytes.ReplaceAll(sample, []byte("received"), []byte("deceived")), "damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			config := withStore(t, config{}, c.content)
			_, err := embedbroker.New(config)
			wantRefusal(t, err, config, c.cause, c.content)
		})
	}
}

// wantRefusedOrWhole checks that each damaged store is refused, or opens with the same
// figures as the sound one, as it does when the damage falls on a page that is not in use.
func wantRefusedOrWhole(t *testing.T, sound []byte, damaged iter.Seq[[]byte]) {
	t.Helper()
	var want embedbroker.Stats
	simulate(t, wire.V5, withStore(t, config{}, sound), func(r *rig) { want = r.broker.Stats() })
	for content := range damaged {
		simulate(t, wire.V5, config{}, func(r *rig) {
			c := withStore(t, config{}, content)
			b, err := embedbroker.New(c)
			if err != nil {
				wantRefusal(t, err, c, "damaged", content)
				return
			}
			defer func() { r.equal("Shutdown", b.Shutdown(context.Background()), nil) }()
			r.equal("figures", b.Stats(), want)
		})
	}
}

func TestFlippedBitIsRefusedOrHarmless(t *testing.T) {
	sample := readSample(t, samples[0])
	random := rand.New(rand.NewPCG(1, 0))
	wantRefusedOrWhole(t, sample, func(yield func([]byte) bool) {
		for range 100 {
			content := slices.Clone(sample)
			page := random.IntN(len(content)/4096) * 4096
			content[page+random.IntN([]int{16, 80, 4096}[random.IntN(3)])] ^= 1 << random.IntN(8) // headers matter most
			yield(content)
		}
	})
}

// Unchecked, bbolt follows a huge overflow count, or a page that links to itself, until memory runs out.
func TestEndlessPageIsRefused(t *testing.T) {
	var sound []byte
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("c", "t", 1, persistent).disconnect()
		r.connect("pub").publishAll("t", 1, slices.Repeat([]string{padded("", 1500)}, 8)...)
		sound = r.storeBytes()
	})
	wantRefusedOrWhole(t, sound, func(yield func([]byte) bool) {
		size := os.Getpagesize()
		for id := range len(sound) / size {
			overflowing := slices.Clone(sound)
			looping := slices.Clone(sound)
			binary.NativeEndian.PutUint32(overflowing[id*size+12:], 1<<31)
			binary.NativeEndian.PutUint64(looping[id*size+24:], uint64(id)) // a branch's first link
			yield(overflowing)
			yield(looping)
		}
	})
}

// bbolt reads a key wherever its offset and size point, and does so in a goroutine of its own.
func TestDamagedElementIsRefusedOrHarmless(t *testing.T) {
	sample := readSample(t, samples[0])
	wantRefusedOrWhole(t, sample, func(yield func([]byte) bool) {
		const branch, firstElement, elementSize = 1, 16, 16
		for page := 0; page < len(sample); page += 4096 {
			if binary.NativeEndian.Uint16(sample[page+8:]) != branch {
				continue
			}
			for at := firstElement; at < firstElement+2*elementSize; at++ {
				content := slices.Clone(sample)
				content[page+at] ^= 0x40
				yield(content)
			}
		}
	})
}
