package bolt_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"strings"
	"syscall"
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
)

var smallDisk = flag.String("small-disk", "", "an empty directory on a disk of 20 to 200 MB, for a test that fills it")

// isChild runs the test again in a process of its own, since a limit holds for a whole process.
func isChild(t *testing.T) bool {
	if os.Getenv(childDir) != "" {
		return true
	}
	if output, err := child(t, "unused").CombinedOutput(); err != nil {
		t.Fatalf("%v:\n%s", err, output)
	}
	return false
}

// limitFiles makes every write past a size fail, until lift is called.
func limitFiles(t *testing.T, size uint64) (lift func()) {
	var before syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &before))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: before.Max}))
	lift = func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &before)) }
	t.Cleanup(lift)
	return lift
}

// fillDisk returns how many deliveries were stored. The batch is left with those that were refused.
func (r *rig) fillDisk(size int, cause error) (stored int) {
	count := max(20_000/size, 1)
	for ; ; stored += count {
		r.add(1, count, size)
		batch := r.batch.Take()
		err := r.Commit(batch)
		if err == nil {
			r.step()
			continue
		}
		if !errors.Is(err, cause) || !strings.Contains(err.Error(), pathIn(r.dir)) {
			r.Fatalf("got error %v, want %v with the name of the file", err, cause)
		}
		r.batch.PutBack(batch)
		return stored
	}
}

func recoversByDraining(r *rig, size int, cause error) {
	first := r.fillDisk(size, cause)
	r.wantWaiting(1, first)
	r.restart()
	for range min(20, first/2) { // each takes a page as a broker does, and then removes it
		page := r.read(1, 0, store.Limit{Bytes: 20_000})
		for _, d := range page {
			r.batch.SetState(1, d.Number, store.State{Taken: true, PacketID: 1})
		}
		r.commit()
		for _, d := range page {
			r.batch.RemoveDelivery(1, d.Number)
		}
		r.commit()
	}
	r.fillDisk(size, cause)
	r.drain(1) // its first commit also has the deliveries that were refused
	second := r.fillDisk(size, cause)
	if second < first*2/3 {
		r.Errorf("%d deliveries fitted at first, and only %d after a drain", first, second)
	}
	r.restart()
	r.wantWaiting(1, second)
}

func TestFileThatCannotGrowRecoversByDraining(t *testing.T) {
	if !isChild(t) {
		return
	}
	limitFiles(t, 3<<20)
	recoversByDraining(open(t, t.TempDir()), 400, syscall.EFBIG)
}

func TestFileOfLargeMessagesThatCannotGrowRecoversByDraining(t *testing.T) {
	if !isChild(t) {
		return
	}
	limitFiles(t, 8<<20)
	recoversByDraining(open(t, t.TempDir()), 150_000, syscall.EFBIG)
}

func TestFileThatCannotGrowRecoversByADrop(t *testing.T) {
	if !isChild(t) {
		return
	}
	limitFiles(t, 3<<20)
	r := open(t, t.TempDir())
	first := r.fillDisk(400, syscall.EFBIG)
	r.add(2, 100, 400) // these wait for the same commit
	r.batch.DropQueue(1)
	r.commit()
	r.tidy()
	r.wantWaiting(2, 100)
	second := r.fillDisk(400, syscall.EFBIG)
	if second < first*2/3 {
		r.Errorf("%d deliveries fitted at first, and only %d after a drop", first, second)
	}
}

func TestFullDiskRecoversByDraining(t *testing.T) {
	if *smallDisk == "" {
		t.Skip("it needs -small-disk")
	}
	defer os.Remove(pathIn(*smallDisk))
	r := open(t, *smallDisk)
	recoversByDraining(r, 400, syscall.ENOSPC)
	r.drain(1)
	r.restart() // so that it does not count as a load that comes in bursts
	r.tidy()
	r.wantSizeBelow(6 << 20)
}

func TestMigrationWithoutRoomLeavesTheOldFile(t *testing.T) {
	if !isChild(t) {
		return
	}
	dir := dirWithVersion1(t, oldJobs(1000, 1000))
	before := readStore(t, dir)
	for _, size := range []uint64{0, 16 << 10, 512 << 10} {
		lift := limitFiles(t, size)
		_, err := bolt.Open(dir)
		lift()
		if err == nil || errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), "needs room") {
			t.Fatalf("with room for %d bytes, Open returned %v", size, err)
		}
		wantEqual(t, "whether the file is as it was", bytes.Equal(readStore(t, dir), before), true)
		wantOnlyTheStore(t, dir)
	}
	open(t, dir).wantWaiting(1, 1000)
}

func TestCompactionWithoutRoomIsTriedLater(t *testing.T) {
	if !isChild(t) {
		return
	}
	r := open(t, t.TempDir())
	r.fill(1, 4000, 2000)
	r.fill(2, 1500, 2000)
	for r.removePage(1, mebibyte) > 0 {
		r.commit()
	}
	before := r.info()
	lift := limitFiles(t, 2<<20)
	r.tidy()
	lift()
	wantEqual(t, "whether it is the same file", os.SameFile(before, r.info()), true)
	wantOnlyTheStore(t, r.dir)
	r.wantWaiting(2, 1500)
	r.drain(2)
	r.wantSizeBelow(4 << 20)
}

func TestOneLargeMessageFitsOnASmallDisk(t *testing.T) {
	if !isChild(t) {
		return
	}
	limitFiles(t, 10<<20)
	r := open(t, t.TempDir())
	r.fill(1, 1, 1<<20)
	r.wantSizeBelow(5 << 20)
}
