package bolt_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
	"example.com/mq/internal/store/storetest"
)

func save(t testing.TB, backup io.Reader) (dir string, err error) {
	dir = t.TempDir()
	_, err = bolt.SaveBackup(t.Context(), dir, func(w io.Writer) error {
		_, err := io.Copy(w, backup)
		return err
	})
	return dir, err
}

func restore(t *testing.T, backup io.Reader) storetest.Opener {
	t.Helper()
	dir, err := save(t, backup)
	must(t, err)
	return func() (store.Backend, error) { return bolt.Open(dir) }
}

func (r *rig) beginBackup() store.Backup {
	r.Helper()
	backup, err := r.Backup()
	must(r, err)
	return backup
}

func (r *rig) restored(backup io.Reader) *rig {
	r.Helper()
	dir, err := save(r, backup)
	must(r, err)
	return open(r.TB, dir)
}

func (r *rig) fileCount() int {
	entries, err := os.ReadDir(r.dir)
	must(r, err)
	return len(entries)
}

// replaceAll drains queue 1 and fills it as fast, so that every page is used again.
func (r *rig) replaceAll(count, size int) {
	r.Helper()
	for count > 0 {
		removed := r.removePage(1, store.Limit{Bytes: 200_000})
		r.add(1, removed, size)
		r.commit()
		count -= removed
	}
}

func TestUnreadBackupKeepsItsPagesAndTheFileItsSize(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	bolt.LimitSpoolMemory(t, 1<<20)
	for _, size := range []int{1000, 50_000} {
		count := 4_000_000 / size
		r := open(t, t.TempDir())
		r.fill(1, count, size)
		r.replaceAll(count, size)
		first, before := r.read(1, 0, store.Limit{})[0].Number, r.info().Size()
		backup := r.beginBackup()
		var start bytes.Buffer
		_, err := io.CopyN(&start, backup, 1<<20)
		must(t, err)
		r.replaceAll(3*count, size)
		r.wantSizeBelow(before * 5 / 4)
		wantEqual(t, "the files, with the spool", r.fileCount(), 2)

		copied := r.restored(io.MultiReader(&start, backup))
		copied.wantWaiting(1, count)
		wantEqual(t, "the first delivery", copied.read(1, 0, store.Limit{})[0].Number, first)
		must(t, backup.Close())
		wantOnlyTheStore(t, r.dir)
	}
}

func TestBackupOutlastsGrowthAndACompaction(t *testing.T) {
	r := open(t, t.TempDir())
	r.fill(1, 1000, 1000)
	backup, before := r.beginBackup(), r.info()
	r.fill(1, 8000, 1000) // the file is mapped again
	r.drain(1)
	wantEqual(t, "whether it is the same file", os.SameFile(before, r.info()), false)
	r.fill(1, 10, 1000)
	r.restored(backup).wantWaiting(1, 1000)
	r.restart()
	r.wantWaiting(1, 10)
}

func TestBackupHasNothingOfFreePages(t *testing.T) {
	r := open(t, t.TempDir())
	r.fill(1, 100, 1000)
	r.batch.AddDelivery(2, &store.Message{Payload: bytes.Repeat([]byte("secret"), 10_000)}, store.State{})
	r.commit()
	r.batch.DropQueue(2)
	r.commit()
	r.tidy()
	content, err := io.ReadAll(r.beginBackup())
	must(t, err)
	wantEqual(t, "whether the store has the payload", bytes.Contains(readStore(t, r.dir), []byte("secret")), true)
	wantEqual(t, "whether the backup has it", bytes.Contains(content, []byte("secret")), false)
}

// With one number in both meta pages, a release of version 1 would call the file damaged, and not newer.
func TestBackupHasTwoCommitNumbers(t *testing.T) {
	const commitAt = 64
	content, err := io.ReadAll(open(t, t.TempDir()).beginBackup())
	must(t, err)
	first, second := content[commitAt:], content[os.Getpagesize()+commitAt:]
	wantEqual(t, "the second number", binary.NativeEndian.Uint64(second), binary.NativeEndian.Uint64(first)-1)
}

func TestBackupComesAfterAMigration(t *testing.T) {
	bolt.RenameOnlyClosedFiles(t)
	r := open(t, dirWithVersion1(t, oldJobs(100, 1000)))
	backup := r.beginBackup()
	r.drain(1)
	r.restored(backup).wantWaiting(1, 100)
}

// The damage is done to an open store, and to a backup on its way. Open would leave it for later.
func TestDamageNeverPassesForABackup(t *testing.T) {
	bolt.TreatEveryFileAsLarge(t)
	r := open(t, dirWith(t, soundStore(t)))
	sound, err := io.ReadAll(r.beginBackup())
	must(t, err)
	file, err := os.OpenFile(pathIn(r.dir), os.O_WRONLY, 0)
	must(t, err)
	defer file.Close()
	size := os.Getpagesize()
	for at := 2 * size; at < len(sound); at += size {
		page := sound[at : at+size]
		used := len(bytes.TrimRight(page, "\x00"))
		if used == 0 {
			continue
		}
		damaged := slices.Clone(sound)
		damaged[at+used-1] ^= 0x10
		if _, err := save(t, bytes.NewReader(damaged)); !errors.Is(err, store.ErrDamaged) {
			t.Fatalf("with page %d damaged, SaveBackup returned %v", at/size, err)
		}
		_, err := file.WriteAt(damaged[at:at+size], int64(at))
		must(t, err)
		backup, err := r.Backup()
		if err == nil {
			_, err = io.Copy(io.Discard, backup)
		}
		wantDamage(t, err, r.dir)
		_, err = file.WriteAt(page, int64(at))
		must(t, err)
	}
}
