package bolt_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/google/go-cmp/cmp"
	"go.etcd.io/bbolt"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
)

// fields are those of a record of version 1, by their keys.
type fields map[int]any

// version1 writes a file of that version.
type version1 struct {
	testing.TB
	tx   *bbolt.Tx
	last store.Number
}

func (v *version1) put(bucket string, key []byte, record any) {
	body, err := cbor.Marshal(record)
	must(v, err)
	sum := crc32.Update(crc32.ChecksumIEEE(key), crc32.IEEETable, body)
	must(v, v.tx.Bucket([]byte(bucket)).Put(key, binary.BigEndian.AppendUint32(body, sum)))
}

func (v *version1) add(bucket string, record any) store.Number {
	v.last++
	v.put(bucket, binary.BigEndian.AppendUint64(nil, uint64(v.last)), record)
	return v.last
}

func dirWithVersion1(t testing.TB, fill func(*version1)) string {
	dir := t.TempDir()
	db, err := bbolt.Open(pathIn(dir), 0o600, nil)
	must(t, err)
	must(t, db.Update(func(tx *bbolt.Tx) error {
		for _, name := range strings.Fields("mq messages retained sessions groups subscriptions deliveries unreleased") {
			_, err := tx.CreateBucket([]byte(name))
			must(t, err)
		}
		v := &version1{TB: t, tx: tx}
		fill(v)
		v.put("mq", []byte("header"), fields{1: 1, 2: v.last, 3: v.last})
		return nil
	}))
	must(t, db.Close())
	return dir
}

// oldJobs fills queue 1 with deliveries whose payloads are those of payloadOf.
func oldJobs(count, size int) func(*version1) {
	return func(v *version1) {
		for range count {
			v.add("deliveries", fields{1: v.add("messages", job(v.last+2, size)), 3: 1, 4: 1})
		}
	}
}

func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s (-want +got):\n%s", what, cmp.Diff(want, got))
	}
}

func TestMigrationKeepsEverything(t *testing.T) {
	small := &store.Message{Topic: "t", Payload: []byte("small"), Properties: []byte{1, 1}, QoS: 2, Retain: true, Publisher: "p", Arrived: 7, HasExpiry: true, Lifetime: 9}
	large := job(0, 600)
	const session, group = 1, 2
	r := open(t, dirWithVersion1(t, func(v *version1) {
		v.add("sessions", &store.Session{ClientID: "c", Will: small})
		v.add("groups", &store.Group{Filter: "$share/g/t"})
		v.add("subscriptions", &store.Subscription{Session: session, Group: group, Filter: "$share/g/t"})
		v.add("unreleased", &store.Unreleased{Session: session, PacketID: 4})
		s, l := v.add("messages", small), v.add("messages", large)
		v.add("retained", fields{1: s})
		v.add("deliveries", fields{1: s, 2: session, 4: 2, 5: true, 6: []byte{11, 7}, 7: 3, 8: true})
		v.add("deliveries", fields{1: l, 2: session, 4: 1})
		v.add("deliveries", fields{1: l, 2: session, 3: group, 4: 1, 7: 5})
		v.add("deliveries", fields{1: s, 3: group})
	}))
	for range 2 {
		wantEqual(t, "contents", r.contents, &store.Contents{
			Last:          11,
			Sessions:      map[store.Number]*store.Session{1: {ClientID: "c", Will: small}},
			Groups:        map[store.Number]*store.Group{2: {Filter: "$share/g/t"}},
			Subscriptions: map[store.Number]*store.Subscription{3: {Session: session, Group: group, Filter: "$share/g/t"}},
			Unreleased:    map[store.Number]*store.Unreleased{4: {Session: session, PacketID: 4}},
			Retained:      map[store.Number]*store.Retained{7: {Message: small}},
			Queues: map[store.Number]*store.Queue{
				session: {Waiting: 1, Bytes: int64(large.Size()), Taken: []store.Delivery{{
					Number: 8, Message: small,
					State: store.State{Identifiers: []byte{11, 7}, QoS: 2, Retain: true, Taken: true, Received: true, PacketID: 3, Session: session},
				}}},
				group: {Waiting: 1, Bytes: int64(small.Size()), Expiring: 1, Taken: []store.Delivery{{
					Number: 10, Message: large, State: store.State{QoS: 1, Taken: true, PacketID: 5, Session: session},
				}}},
			},
		})
		for queue, want := range map[store.Number]store.Delivery{session: {Number: 9, Message: large, State: store.State{QoS: 1}}, group: {Number: 11, Message: small}} {
			page, _, err := r.Read(queue, 0, mebibyte)
			must(t, err)
			wantEqual(t, "page", page, []store.Delivery{want})
		}
		wantEqual(t, "shared bytes", r.SharedBytes(), int64(large.Size()))
		r.tidy()
		r.restart()
	}
}

func TestMigrationChangesNothingBeforeTheFirstWrite(t *testing.T) {
	tidy := func(r *rig) { r.step() }
	for name, write := range map[string]func(*rig){
		"Tidy":   tidy,
		"Commit": func(r *rig) { r.fill(2, 1, 64) },
		"Windows": func(r *rig) {
			bolt.RenameOnlyClosedFiles(r)
			tidy(r)
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := dirWithVersion1(t, oldJobs(300, 64))
			before := readStore(t, dir)
			r := open(t, dir)
			r.wantWaiting(1, 300)
			must(t, r.Close())
			wantEqual(t, "whether the file is as it was", bytes.Equal(readStore(t, dir), before), true)
			wantOnlyTheStore(t, dir)

			must(t, os.WriteFile(pathIn(dir)+".new123", []byte("left by a crash"), 0o600))
			r = open(t, dir)
			write(r)
			wantEqual(t, "whether the file is as it was", bytes.Equal(readStore(t, dir), before), false)
			wantOnlyTheStore(t, dir)
			r.fill(1, 1, 64)
			r.restart()
			r.wantWaiting(1, 301)
		})
	}
}

func TestDamagedVersion1IsRefusedUnchanged(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	sound := readStore(t, dirWithVersion1(t, oldJobs(300, 64)))
	wantRefusedUnchanged(t, bytes.ReplaceAll(sound, []byte("400."), []byte("401.")))
	wantRefusedUnchanged(t, sound[:5*os.Getpagesize()])
	wantRefusedUnchanged(t, readStore(t, dirWithVersion1(t, func(v *version1) { v.add("deliveries", fields{1: 99, 2: 1}) })))
}

func TestBrokerThatWaitsForTheLockFollowsARename(t *testing.T) {
	for _, firstExits := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			first := open(t, dirWithVersion1(t, oldJobs(3, 64)))
			var second *bolt.Store
			opened := make(chan error)
			go func() {
				var err error
				second, err = bolt.Open(first.dir)
				opened <- err
			}()
			synctest.Wait()
			first.fill(1, 1, 64)
			if !firstExits {
				if err := <-opened; err == nil || !strings.Contains(err.Error(), "locked by another process") {
					t.Fatalf("the second opening returned %v", err)
				}
				return
			}
			must(t, first.Close())
			must(t, <-opened)
			defer second.Close()
			(&rig{TB: t, Store: second}).wantWaiting(1, 4)
		})
	}
}

// A release of version 1 does not look whether the file that it has waited for still has its name.
func TestOldFileStaysLockedWhileAnOldReleaseMayWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := open(t, dirWithVersion1(t, oldJobs(3, 64)))
		opened := make(chan error)
		go func() {
			_, err := bbolt.Open(pathIn(r.dir), 0, &bbolt.Options{Timeout: time.Second})
			opened <- err
		}()
		synctest.Wait()
		r.tidy()
		if <-opened == nil {
			t.Error("the old file was opened after it had been replaced")
		}
	})
}
