package journal_test

import (
	"errors"
	"maps"
	"slices"
	"testing"
	"testing/synctest"

	"example.com/mq/internal/broker/journal"
	"example.com/mq/internal/store"
	"example.com/mq/internal/store/storetest"
)

func wantGroups(t *testing.T, backend store.Backend, want ...string) {
	t.Helper()
	contents, err := backend.Load()
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, n := range slices.Sorted(maps.Keys(contents.Groups)) {
		got = append(got, contents.Groups[n].Filter)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the groups are %q, want %q", got, want)
	}
}

func restored(t *testing.T, backup journal.Backup) store.Backend {
	t.Helper()
	if backup.Err != nil {
		t.Fatal(backup.Err)
	}
	backend, err := storetest.RestoreMemory(t, backup)()
	if err != nil {
		t.Fatal(err)
	}
	return backend
}

func TestBackupIsOfTheMomentOfItsRequestWithinABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := &storetest.Memory{}
		j := start(t, backend)
		var answer <-chan journal.Backup
		j.locked(func() {
			before := j.AddGroup("before")
			answer = j.RequestBackup(t.Context())
			j.RemoveGroup(before)
			j.AddGroup("after")
		})
		wantGroups(t, restored(t, <-answer), "before")
		synctest.Wait()
		wantGroups(t, backend, "after")
	})
}

// A failingOnce back end fails the commit during which it is given an error.
type failingOnce struct {
	*storetest.Memory
	results chan error
}

func (f failingOnce) Commit(batch store.Batch) error {
	if err := <-f.results; err != nil {
		return err
	}
	return f.Memory.Commit(batch)
}

func TestBackupSkipsNoCommitThatHasFailed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		backend := failingOnce{&storetest.Memory{}, make(chan error)}
		errFull := errors.New("the disk is full")
		j := start(t, backend)
		j.locked(func() { j.AddGroup("first") })
		synctest.Wait()
		var answer <-chan journal.Backup
		j.locked(func() {
			j.AddGroup("second")
			answer = j.RequestBackup(t.Context())
		})
		backend.results <- errFull
		close(backend.results)
		backup := <-answer
		if !errors.Is(backup.Unstored, errFull) {
			t.Errorf("Unstored is %v, want %v", backup.Unstored, errFull)
		}
		wantGroups(t, restored(t, backup))
		synctest.Wait()
		wantGroups(t, backend, "first", "second")
	})
}
