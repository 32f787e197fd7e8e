package bolt_test

import (
	"math/rand/v2"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"example.com/mq/internal/store"
	"example.com/mq/internal/store/bolt"
	"example.com/mq/internal/store/storetest"
)

func (r *rig) wantSizeBelow(size int64) {
	r.Helper()
	if got := r.info().Size(); got >= size {
		r.Fatalf("the file has %d bytes, want fewer than %d", got, size)
	}
}

func (r *rig) drain(queue store.Number) {
	r.Helper()
	for r.removePage(queue, mebibyte) > 0 {
		r.commit()
		r.step()
	}
	r.tidy()
}

func TestSpaceComesBack(t *testing.T) {
	for name, c := range map[string]struct {
		size  int
		empty func(*rig)
	}{
		"a drain":                   {7000, func(r *rig) { r.drain(1) }},
		"a drain of large messages": {50_000, func(r *rig) { r.drain(1) }},
		"a drop and a restart": {7000, func(r *rig) {
			r.batch.DropQueue(1)
			r.commit()
			r.step()
			r.restart()
			r.tidy()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			bolt.TreatEveryFileAsLarge(t)
			r := open(t, t.TempDir())
			r.fill(1, 16<<20/c.size, c.size)
			r.fill(2, 1000, 2000)
			r.restart()
			c.empty(r)
			r.wantSizeBelow(8 << 20)
			wantOnlyTheStore(t, r.dir)
			r.restart()
			r.wantWaiting(2, 1000)
			r.tidy()
		})
	}
}

func TestFileThatIsNotCompactedUsesItsSpaceAgain(t *testing.T) {
	bolt.RenameOnlyClosedFiles(t)
	r := open(t, t.TempDir())
	r.fill(1, 6000, 2000)
	before := r.info()
	r.drain(1)
	r.fill(1, 6000, 2000)
	r.wantSizeBelow(before.Size() * 4 / 3)
	wantEqual(t, "whether it is the same file", os.SameFile(before, r.info()), true)
	r.restart()
	r.wantWaiting(1, 6000)
}

func TestLoadThatComesInBurstsIsNotCompactedEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := open(t, t.TempDir())
		for burst := range 3 {
			r.fill(1, 1000, 6000)
			before := r.info()
			r.drain(1)
			wantEqual(t, "whether the file was replaced", !os.SameFile(before, r.info()), burst == 0)
		}
		time.Sleep(time.Minute)
		r.tidy()
		r.wantSizeBelow(1 << 20)
	})
}

func TestCompactionKeepsTheCommitsMadeMeanwhile(t *testing.T) {
	r := open(t, t.TempDir())
	var model storetest.Memory
	commit := func() {
		batch := r.batch.Take()
		must(t, r.Commit(batch))
		must(t, model.Commit(batch))
	}
	const queues = 20
	r.add(queues, 5000, 2000)
	r.add(1, 2500, 2000)
	commit()
	r.batch.DropQueue(queues)
	commit()
	random := rand.New(rand.NewPCG(1, 0))
	var record store.Number
	before := r.info()
	for round := 0; os.SameFile(before, r.info()); round++ {
		if round == 100 {
			t.Fatal("the file was not replaced")
		}
		r.batch.Delete(store.KindGroup, record)
		record = r.batch.Add(&store.Group{Filter: "g"})
		shared := job(0, 600)
		for queue := store.Number(1); queue < queues; queue++ {
			after := []store.Number{0, store.Number(random.Uint64N(uint64(record)))}[random.IntN(2)]
			page, _, err := r.Read(queue, after, store.Limit{Bytes: random.IntN(50_000)})
			must(t, err)
			for _, d := range page {
				r.batch.SetState(queue, d.Number, store.State{Taken: true})
				if random.IntN(4) > 0 {
					r.batch.RemoveDelivery(queue, d.Number)
				}
			}
			r.batch.AddDelivery(queue, shared, store.State{})
		}
		commit()
		r.step()
	}
	r.restart()
	want, _ := model.Load()
	wantEqual(t, "contents", r.contents, want)
	wantEqual(t, "shared bytes", r.SharedBytes(), model.SharedBytes())
	for queue := store.Number(1); queue < queues; queue++ {
		all := store.Limit{Bytes: 1 << 30}
		got, _, err := r.Read(queue, 0, all)
		must(t, err)
		want, _, _ := model.Read(queue, 0, all)
		wantEqual(t, "page", got, want)
	}
}

// bbolt writes a whole leaf again to add to it, so even a new copy of large values has many free pages.
func TestCompactionThatGainsNothingIsNotRepeated(t *testing.T) {
	r := open(t, t.TempDir())
	for range 5 {
		r.batch.Add(&store.Retained{Message: job(0, 1<<20)})
		r.commit()
	}
	compactions := 0
	for range 20 {
		r.removePage(1, mebibyte)
		r.fill(1, 1, 64)
		before := r.info()
		r.step()
		if !os.SameFile(before, r.info()) {
			compactions++
		}
	}
	wantEqual(t, "compactions", compactions, 1)
}
