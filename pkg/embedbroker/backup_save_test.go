package embedbroker_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"example.com/mq/internal/mqtt/wire"
	"example.com/mq/pkg/embedbroker"
)

func writing(content []byte) func(io.Writer) error { return copying(bytes.NewReader(content)) }

func TestSavedBackupIsPrivate(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		content, dir := r.backupBytes(), filepath.Join(r.TempDir(), "new", "copy")
		size, err := embedbroker.SaveBackup(r.Context(), dir+"/", writing(content))
		r.equal("size and error", []any{size, err}, []any{int64(len(content)), nil})
		r.wantFiles(dir, "mq.db")
		if runtime.GOOS == "windows" {
			return
		}
		for path, want := range map[string]fs.FileMode{dir: 0o700, filepath.Join(dir, "mq.db"): 0o600} {
			info, err := os.Stat(path)
			r.equal("Stat", err, nil)
			r.equal("the mode of "+path, info.Mode().Perm(), want)
		}
	})
}

func TestSaveBackupRefusesAnUnfitDirectoryBeforeItWrites(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		before := r.storeBytes()
		for dir, cause := range map[string]string{
			r.config.DataDir: "never replaces a store",
			r.storePath():    "cannot make the directory",
			"":               "needs the name of a directory",
		} {
			_, err := embedbroker.SaveBackup(r.Context(), dir, func(io.Writer) error { return errors.New("write was called") })
			wantErrorWith(r, err, cause)
		}
		r.equal("Backup", r.broker.Backup(r.Context(), r.config.DataDir), fs.ErrExist)
		r.wantFiles(r.config.DataDir, "mq.db")
		r.equalBytes("the store", r.storeBytes(), before)
	})
}

func TestSaveBackupLeavesAStoreThatAppearsMeanwhile(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		dir := filepath.Join(r.TempDir(), "copy")
		path := filepath.Join(dir, "mq.db")
		_, err := embedbroker.SaveBackup(r.Context(), dir, func(w io.Writer) error {
			return errors.Join(r.broker.WriteBackup(r.Context(), w), os.WriteFile(path, []byte("another's"), 0o600))
		})
		r.equal("SaveBackup", err, fs.ErrExist)
		r.wantFiles(dir, "mq.db")
		r.equal("the file", string(readSample(t, path)), "another's")
	})
}

func TestSaveBackupLeavesNothingAfterAnError(t *testing.T) {
	simulate(t, wire.V5, stored(t), func(r *rig) {
		r.addBulkyJobs(300)
		whole, parent := r.backupBytes(), r.TempDir()
		wantFailure := func(ctx context.Context, write func(io.Writer) error, cause string) {
			r.Helper()
			_, err := embedbroker.SaveBackup(ctx, filepath.Join(parent, "new", "copy"), write)
			wantErrorWith(r, err, cause)
			r.wantFiles(parent)
		}
		page := os.Getpagesize()
		for _, content := range [][]byte{
			nil, whole[:50], whole[:page], whole[:2*page], whole[:len(whole)-page], whole[:len(whole)-1], slices.Concat(whole, whole),
			bytes.Repeat([]byte("not a store\n"), 5000), bytes.ReplaceAll(whole, bulkyJob(200).Payload, bulkyJob(201).Payload),
		} {
			wantFailure(r.Context(), writing(content), "cut short or damaged")
		}
		wantFailure(r.Context(), func(w io.Writer) error { return errors.Join(writing(whole)(w), errors.New("the last step")) }, "the last step")

		ctx, cancel := context.WithCancel(r.Context())
		wantFailure(ctx, func(w io.Writer) error {
			defer cancel()
			return writing(whole)(w)
		}, "context canceled")
	})
}
