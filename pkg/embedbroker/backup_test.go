package embedbroker_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

// restored returns a broker that starts from a backup taken now.
func (r *rig) restored() *rig {
	r.Helper()
	c := r.config
	c.DataDir = filepath.Join(r.TempDir(), "copy")
	r.equal("Backup", r.broker.Backup(r.Context(), c.DataDir), nil)
	return newRig(r.TB, r.version, c)
}

func (r *rig) backupBytes() []byte {
	r.Helper()
	var content bytes.Buffer
	r.equal("WriteBackup", r.broker.WriteBackup(r.Context(), &content), nil)
	return content.Bytes()
}

// A heldBackup has begun, and its first Write blocks until finish is called.
type heldBackup struct {
	*rig
	stream io.Reader
	result chan error
}

func (r *rig) holdBackup(ctx context.Context) *heldBackup {
	r.Helper()
	in, out := io.Pipe()
	r.Cleanup(func() { _ = in.Close() })
	h := &heldBackup{rig: r, result: make(chan error, 1)}
	go func() {
		err := r.broker.WriteBackup(ctx, out)
		_ = out.CloseWithError(err)
		h.result <- err
	}()
	first := make([]byte, 1)
	_, err := in.Read(first)
	r.equal("the first byte", err, nil)
	h.stream = io.MultiReader(bytes.NewReader(first), in)
	return h
}

// finish saves the backup, and returns the config of a broker that starts from it.
func (h *heldBackup) finish() config {
	h.Helper()
	c := h.config
	c.DataDir = h.TempDir()
	_, err := embedbroker.SaveBackup(h.Context(), c.DataDir, copying(h.stream))
	h.equal("SaveBackup", err, nil)
	h.equal("WriteBackup", <-h.result, nil)
	return c
}

func copying(from io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	}
}

// addBulkyJobs leaves them with a worker that is offline.
func (r *rig) addBulkyJobs(count int) {
	r.Helper()
	r.subscriber("worker", workers, 1, persistent).disconnect()
	pub := r.connect("pub")
	pub.publishBatch(count, bulkyJob)
	pub.disconnect()
}

func (r *rig) wantFiles(dir string, want ...string) {
	r.Helper()
	entries, err := os.ReadDir(dir)
	r.equal("ReadDir", err, nil)
	var names []string
	for _, e := range entries {
		names = append(names, e.Name())
	}
	r.equal("the files in "+dir, names, want)
}

func TestBackupHasEveryKindOfRecord(t *testing.T) {
	simulate(t, wire.V5, config{Access: rules(nil), DataDir: t.TempDir()}, func(r *rig) {
		r.fillSample()
		r.restored().wantSample()
		r.equal("backups", r.broker.Stats().Backups, uint64(1))
		r.wantLogged(`msg="admin: took a backup" bytes=`)
	})
}

func TestBackupOfEveryFormatOpens(t *testing.T) {
	for _, name := range samples {
		simulate(t, wire.V5, withStore(t, config{Access: rules(nil)}, readSample(t, name)), func(r *rig) {
			r.restored().restored().wantSample()
		})
	}
}

func TestBackupKeepsWhatIsConsumedAndLacksWhatComesLater(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.addBulkyJobs(1500)
		backup := r.holdBackup(r.Context())
		worker := r.resume("worker")
		worker.wantDrained(numbers(0, 1500)...)
		worker.disconnect()
		r.connect("pub").publishBatch(2000, func(n int) *wire.Publish { return bulkyJob(5000 + n) })
		newRig(r.TB, r.version, backup.finish()).resume("worker").wantDrained(numbers(0, 1500)...)
		r.wantFiles(r.config.DataDir, "mq.db")
	})
}

func TestBlockedBackupEnds(t *testing.T) {
	errMine := errors.New("mine")
	t.Run("at a cancel", func(t *testing.T) {
		simulate(t, wire.V5, stored(t), func(r *rig) {
			ctx, cancel := context.WithCancelCause(r.Context())
			backup, start := r.holdBackup(ctx), time.Now()
			cancel(errMine)
			r.equal("WriteBackup", <-backup.result, errMine)
			r.below("milliseconds", int(time.Since(start).Milliseconds()), 500)
			r.wantLogged(`msg="admin: a backup failed" error=mine`)
			r.equal("backups", r.broker.Stats().Backups, uint64(0))
			r.restored()
		})
	})
	t.Run("at Shutdown", func(t *testing.T) {
		simulate(t, wire.V5, stored(t), func(r *rig) {
			r.addBulkyJobs(1000)
			backup, start := r.holdBackup(r.Context()), time.Now()
			pub := r.connect("pub")
			pub.publishAll("jobs", 1, "1000")
			pub.disconnect()
			again := r.restart(0)
			r.equal("the time that Shutdown took", time.Since(start), time.Duration(0))
			r.equal("WriteBackup", <-backup.result, embedbroker.ErrClosed)
			r.equal("a later WriteBackup", r.broker.WriteBackup(r.Context(), io.Discard), embedbroker.ErrClosed)
			again.resume("worker").wantDrained(numbers(0, 1001)...)
		})
	})
	t.Run("after a minute", func(t *testing.T) {
		simulate(t, wire.V5, stored(t), func(r *rig) {
			backup := r.holdBackup(r.Context())
			r.advance(59 * time.Second)
			r.equal("a second backup", r.broker.WriteBackup(r.Context(), io.Discard), embedbroker.ErrBackupRunning)
			r.advance(time.Second)
			r.wantLogged("its receiver stalled for a minute")
			r.restored()
			r.equal("calls that have returned during a Write", len(backup.result), 0)
			_, err := io.ReadAll(backup.stream)
			wantErrorWith(r, err, "its receiver stalled for a minute")
		})
	})
}

func wantErrorWith(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

func TestBackupNeedsADataDirectory(t *testing.T) {
	simulate(t, wire.V5, config{}, func(r *rig) {
		parent := r.TempDir()
		r.equal("Backup", r.broker.Backup(r.Context(), filepath.Join(parent, "copy")), embedbroker.ErrNoDataDir)
		r.equal("WriteBackup", r.broker.WriteBackup(r.Context(), io.Discard), embedbroker.ErrNoDataDir)
		r.wantFiles(parent)
	})
}

func TestBackupOfAStoreThatHasGoneBadFailsAndDoesNotOpen(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.addBulkyJobs(1000)
		content := bytes.ReplaceAll(r.storeBytes(), bulkyJob(700).Payload, bulkyJob(701).Payload)
		file, err := os.OpenFile(r.storePath(), os.O_WRONLY, 0)
		r.equal("OpenFile", err, nil)
		_, err = file.Write(content)
		r.equal("Write", errors.Join(err, file.Close()), nil)

		var written bytes.Buffer
		wantErrorWith(r, r.broker.WriteBackup(r.Context(), &written), r.storePath()+" is damaged")
		wantErrorWith(r, embedbroker.Check(withStore(r, config{}, written.Bytes())), "damaged")
		r.wantLogged("admin: a backup failed")
	})
}

func TestBackupLacksWhatWasPurgedOrForgotten(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.subscriber("gone", "jobs", 1, persistent).disconnect()
		r.addBulkyJobs(100)
		_, err := r.broker.Purge(r.Context(), embedbroker.Queue{IsGroup: true, Name: workers})
		r.equal("Purge", err, nil)
		_, err = r.broker.Forget(r.Context(), "gone")
		r.equal("Forget", err, nil)
		r.connect("pub").publishAll("jobs", 1, "later")
		restored := r.restored()
		restored.resume("worker").wantDrained("later")
		r.equal("session present", restored.connect("gone", persistent).connack.SessionPresent, false)
	})
}
