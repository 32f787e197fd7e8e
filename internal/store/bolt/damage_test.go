package bolt_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
)

var flips = flag.Int("flips", 2, "how many bits of each page the test of damage flips, one at a time")

// soundStore returns a file in which every bucket of a backlog has branches. Queue 1 has small
// messages, and queues 2 and 3 share larger ones. The file is without the room at its end.
func soundStore(t *testing.T) []byte {
	r := open(t, t.TempDir())
	r.batch.Add(&store.Session{ClientID: "worker"})
	r.fill(1, 500, 200)
	for range 30 {
		m := job(r.batch.Last()+1, 600)
		r.batch.AddDelivery(2, m, store.State{})
		r.batch.AddDelivery(3, m, store.State{})
	}
	r.batch.SetState(1, 2, store.State{Taken: true, PacketID: 1})
	r.commit()
	must(t, r.Close())
	size := int64(0)
	return edited(t, r.dir, func(tx *bbolt.Tx) error {
		size = tx.Size()
		return errRollBack
	})[:size]
}

var errRollBack = errors.New("roll back")

func edited(t *testing.T, dir string, edit func(*bbolt.Tx) error) []byte {
	t.Helper()
	db, err := bbolt.Open(pathIn(dir), 0, nil)
	must(t, err)
	if err := db.Update(edit); !errors.Is(err, errRollBack) {
		must(t, err)
	}
	must(t, db.Close())
	return readStore(t, dir)
}

// use reads, changes and tidies a store. It returns all that the store gave before the first error.
func use(dir string) (seen []any, err error) {
	s, err := bolt.Open(dir)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	contents, err := s.Load()
	if err != nil {
		return nil, err
	}
	seen = append(seen, contents)
	batch := store.NewBatch(contents.Last)
	for n := range store.Number(200) {
		batch.RemoveDelivery(1, 150+n)
	}
	batch.DropQueue(3)
	batch.AddDelivery(2, job(0, 10_000), store.State{})
	if err := s.Commit(batch); err != nil {
		return seen, err
	}
	for _, queue := range []store.Number{1, 2} {
		page, _, err := s.Read(queue, 0, mebibyte)
		if err != nil {
			return seen, err
		}
		seen = append(seen, page)
	}
	for more := true; more && err == nil; {
		more, err = s.Tidy()
	}
	return seen, err
}

func wantDamage(t *testing.T, err error, dir string) {
	t.Helper()
	if !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), pathIn(dir)) {
		t.Fatalf("got error %v, want ErrDamaged with the name of the file", err)
	}
}

func TestDamageInALargeFileIsNamedOrHarmless(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	sound := soundStore(t)
	dir := dirWith(t, sound)
	want, err := use(dir)
	must(t, err)
	foundLate := 0
	try := func(damage func(content []byte)) {
		content := slices.Clone(sound)
		damage(content)
		must(t, os.WriteFile(pathIn(dir), content, 0o600))
		got, err := use(dir)
		if err != nil {
			wantDamage(t, err, dir)
			foundLate += min(len(got), 1)
		}
		if len(got) > 0 && !reflect.DeepEqual(got, want[:len(got)]) {
			t.Fatalf("the store gave wrong data, and then error %v", err)
		}
	}
	size := os.Getpagesize()
	random := rand.New(rand.NewPCG(1, 0))
	var starts []int
	for at := 0; at < len(sound); at += size {
		if binary.NativeEndian.Uint64(sound[at:]) == uint64(at/size) {
			starts = append(starts, at)
		}
	}
	for _, at := range starts {
		try(func(c []byte) { binary.NativeEndian.PutUint32(c[at+12:], 1<<31) }) // an endless overflow
		try(func(c []byte) {                                                    // a branch that links to itself
			binary.NativeEndian.PutUint16(c[at+8:], 1)
			binary.NativeEndian.PutUint64(c[at+24:], uint64(at/size))
		})
		try(func(c []byte) { c[at+10]-- }) // an element too few
		try(func(c []byte) { clear(c[at : at+size]) })
		try(func(c []byte) { copy(c[at+8:at+size], sound[starts[random.IntN(len(starts))]+8:]) })
		for range *flips {
			try(func(c []byte) { c[at+random.IntN([]int{16, 80, size}[random.IntN(3)])] ^= 1 << random.IntN(8) })
		}
	}
	if foundLate == 0 {
		t.Error("Open found all of the damage, so the later checks were not tested")
	}
}

// wrongStores returns files whose pages are sound, but whose contents are not.
func wrongStores(t *testing.T) map[string][]byte {
	sound := soundStore(t)
	without := func(bucket string, skip int) []byte {
		return edited(t, dirWith(t, sound), func(tx *bbolt.Tx) error {
			cursor := tx.Bucket([]byte(bucket)).Cursor()
			cursor.First()
			for range skip {
				cursor.Next()
			}
			return cursor.Delete()
		})
	}
	return map[string][]byte{
		"no first chunk":    without("chunks", 0),
		"no third chunk":    without("chunks", 2),
		"no last chunk":     without("chunks", 7),
		"no message":        without("messages", 5),
		"a changed payload": bytes.ReplaceAll(sound, []byte("400."), []byte("401.")),
	}
}

func TestReadAndTidyEachFindWhatOpenLeaves(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	for name, content := range wrongStores(t) {
		t.Run(name, func(t *testing.T) {
			r := open(t, dirWith(t, content))
			_, _, first := r.Read(1, 0, mebibyte)
			_, _, second := r.Read(2, 0, mebibyte)
			wantDamage(t, errors.Join(first, second), r.dir)
			r.restart()
			var err error
			for more := true; more; {
				more, err = r.Tidy()
			}
			wantDamage(t, err, r.dir)
		})
	}
}

func TestDamagedSmallFileIsRefusedUnchanged(t *testing.T) {
	for name, content := range wrongStores(t) {
		t.Run(name, func(t *testing.T) { wantRefusedUnchanged(t, content) })
	}
}

func wantRefusedUnchanged(t *testing.T, content []byte) {
	t.Helper()
	dir := dirWith(t, content)
	_, err := bolt.Open(dir)
	wantDamage(t, err, dir)
	if !bytes.Equal(readStore(t, dir), content) {
		t.Error("the file was changed")
	}
	wantOnlyTheStore(t, dir)
}

func TestLargeFileWithoutWhatLoadReturnsIsRefused(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	sound := soundStore(t)
	for _, bucket := range []string{"sessions", "taken", "queues"} {
		wantRefusedUnchanged(t, edited(t, dirWith(t, sound), func(tx *bbolt.Tx) error {
			key, _ := tx.Bucket([]byte(bucket)).Cursor().First()
			return tx.Bucket([]byte(bucket)).Delete(key)
		}))
	}
}

func TestFileThatIsCutWhileOpenIsNamed(t *testing.T) {
	for _, pages := range []int{0, 2} {
		r := open(t, dirWith(t, soundStore(t)))
		if err := os.Truncate(pathIn(r.dir), int64(pages*os.Getpagesize())); err != nil {
			t.Skip(err)
		}
		_, _, err := r.Read(1, 0, mebibyte)
		wantDamage(t, err, r.dir)
		r.add(1, 1, 64)
		wantDamage(t, r.Commit(r.batch.Take()), r.dir)
		must(t, r.Close())
	}
}
