package bolt

import (
	"cmp"
	"io/fs"
	"os"
	"slices"
	"sort"

	"go.etcd.io/bbolt"
)

// smallFileSize is the size up to which a file is checked whole when it is opened.
var smallFileSize int64 = 32 << 20

// A check goes once through every page that a file had when it was opened. In a large file it
// leaves the leaves of the backlog for later. Each of those is checked before bbolt first uses it,
// so until then it stays as it was.
type check struct {
	pages
	info   fs.FileInfo
	commit int
	size   int64
	header header

	later [bucketCount]*tree
	// Pages that cannot be trusted stop every transaction. A wrong checksum or count is left for
	// step to report, since whoever reads such a value finds out for themselves.
	failure, finding error
}

// A tree is a bucket that is being checked.
type tree struct {
	leaves []*node // those still to check, in order
	lowest *node   // the leaf for a key that is below all
	keys   int     // in the others
}

// checkFile opens a file only for reading.
func checkFile(path string) (*check, error) {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return nil, damaged("it is empty")
	}
	f, err := openBolt(path, true)
	if err != nil {
		return nil, asDamage(err)
	}
	defer f.close()
	info, err := f.os.Stat()
	if err != nil {
		return nil, err
	}
	c := &check{info: info}
	return c, f.transact(false, func(tx *bbolt.Tx) error {
		c.commit, c.size = tx.ID(), tx.Size()
		if info.Size() < c.size {
			return damaged("it has %d of its %d bytes", info.Size(), c.size)
		}
		c.pages = newPages(f, c.size)
		return c.start(uint64(tx.Cursor().Bucket().Root()))
	})
}

// isOf reports whether a file is the one that was checked, without a commit since.
func (c *check) isOf(f *file) (isSame bool) {
	_ = f.transact(false, func(tx *bbolt.Tx) error {
		isSame = tx.ID() == c.commit && f.is(c.info)
		return nil
	})
	return isSame
}

// rest returns the check to go on with in the file as it is open now, or nil if it is done.
func (c *check) rest(f *file) *check {
	if c.later == [bucketCount]*tree{} {
		return nil
	}
	c.file = f.os
	return c
}

func (c *check) start(root uint64) error {
	freelist, err := c.checkMeta(uint64(c.commit))
	if err != nil {
		return err
	}
	buckets, err := c.readBuckets(root)
	if err != nil {
		return err
	}
	if err := c.readHeader(buckets[headerBucket]); err != nil {
		return err
	}
	if err := c.checkFreelist(freelist, func(uint64) {}); err != nil {
		return err
	}
	if c.header.Version < Version {
		return c.checkVersion1(buckets)
	}
	for b := range bucketCount {
		c.later[b], err = c.treeOf(bucketNames[b], buckets[bucketNames[b]], c.checkValue)
		if err != nil {
			return err
		}
	}
	for b := range bucketCount {
		if c.size > smallFileSize && b.growsWithBacklog() {
			return c.finding
		}
		if _, err := c.checkBucket(b, c.size); err != nil {
			return err
		}
	}
	return c.finish()
}

// readBuckets returns the value of each bucket by its name.
func (c *check) readBuckets(root uint64) (map[string][]byte, error) {
	leaves, err := c.leavesOf(root)
	if err != nil {
		return nil, err
	}
	buckets := map[string][]byte{}
	return buckets, c.checkAll(&tree{leaves: leaves}, func(e element) error {
		if e.flags != bucketFlag || len(e.value) < bucketHeaderSize {
			return damaged("a bucket has a wrong header")
		}
		buckets[string(e.key)] = slices.Clone(e.value)
		return nil
	})
}

func (c *check) readHeader(bucket []byte) error {
	var value []byte
	keep := func(e element) error {
		if string(e.key) == headerKey && e.flags == 0 {
			value = slices.Clone(e.value)
		}
		return nil
	}
	if bucket == nil {
		return damaged("it has no header, or is not mq's")
	}
	t, err := c.treeOf(headerBucket, bucket, keep)
	if err == nil {
		err = c.checkAll(t, keep)
	}
	if err == nil {
		c.header, err = decodeHeader(value)
	}
	return err
}

// treeOf checks a bucket's branches. If its only leaf is inline, it visits that at once.
func (c *check) treeOf(name string, bucket []byte, visit func(element) error) (t *tree, err error) {
	if bucket == nil {
		return nil, damaged("it has no %s", name)
	}
	t = &tree{}
	if root := order.Uint64(bucket); root != 0 {
		t.leaves, err = c.leavesOf(root)
		if err == nil {
			t.lowest = t.leaves[0]
		}
		return t, err
	}
	return t, t.visitLeaf(&node{}, bucket[bucketHeaderSize:], visit)
}

func (t *tree) visitLeaf(leaf *node, page []byte, visit func(element) error) error {
	return leaf.eachElement(page, leafFlag, func(e element) error {
		t.keys++
		return visit(e)
	})
}

// checkLeaf returns the size of the leaf.
func (c *check) checkLeaf(t *tree, leaf *node, visit func(element) error) (int64, error) {
	page, err := c.read(leaf.id)
	if err == nil {
		err = t.visitLeaf(leaf, page, visit)
	}
	c.failure = cmp.Or(c.failure, err)
	return int64(len(page)), err
}

func (c *check) checkAll(t *tree, visit func(element) error) error {
	for _, leaf := range t.leaves {
		if _, err := c.checkLeaf(t, leaf, visit); err != nil {
			return err
		}
	}
	return nil
}

func (c *check) checkValue(e element) error {
	if e.flags != 0 {
		return damaged("a record has a wrong header")
	}
	_, err := bodyOf(e.key, e.value)
	c.finding = cmp.Or(c.finding, err)
	return nil
}

func (c *check) checkVersion1(buckets map[string][]byte) error {
	records := 0
	for _, name := range v1Buckets {
		t, err := c.treeOf(name, buckets[name], c.checkValue)
		if err != nil {
			return err
		}
		if err := c.checkAll(t, c.checkValue); err != nil {
			return err
		}
		records += t.keys
	}
	if records != c.header.Records {
		return damaged("it has %d of its %d records", records, c.header.Records)
	}
	return c.finish()
}

// checkBucket checks leaves until it has done some work, in bytes, and returns how much of that is left.
func (c *check) checkBucket(b bucket, work int64) (int64, error) {
	t := c.later[b]
	for ; len(t.leaves) > 0; t.leaves = t.leaves[1:] {
		if work <= 0 {
			return 0, nil
		}
		size, err := c.checkLeaf(t, t.leaves[0], c.checkValue)
		if err != nil {
			return 0, err
		}
		work -= size
	}
	c.later[b] = nil
	if t.keys != c.header.Keys[b] {
		c.finding = cmp.Or(c.finding, damaged("it has %d of its %d records of %s", t.keys, c.header.Keys[b], bucketNames[b]))
	}
	return work, nil
}

// step checks about so many bytes more.
func (c *check) step(work int64) (isDone bool, err error) {
	for b := range bucketCount {
		if c.later[b] == nil || c.failure != nil {
			continue
		}
		work, err = c.checkBucket(b, work)
		if err != nil || c.later[b] != nil {
			return false, cmp.Or(err, c.finding)
		}
	}
	err = c.finish()
	return err == nil, err
}

// finish wants every page either in use or free.
func (c *check) finish() error {
	if id := slices.Index(c.claimed, false); id >= 0 {
		return cmp.Or(c.failure, c.finding, damaged("page %d is lost", id))
	}
	return cmp.Or(c.failure, c.finding)
}

// A reach says which leaves bbolt may use for a key, besides the one that would hold it.
type reach struct{ before, after int }

var (
	oneLeaf    = reach{}
	nextLeaf   = reach{after: 1}            // a cursor moves on to it
	neighbours = reach{before: 1, after: 1} // a deletion merges with one
)

// around checks the leaves within reach of a key. The leaves between the key and the nearest
// that is unchecked may have been deleted, so that one counts as its neighbour.
func (c *check) around(b bucket, key []byte, r reach) error {
	t := c.later[b]
	if t == nil || c.failure != nil {
		return c.failure
	}
	above := sort.Search(len(t.leaves), func(i int) bool { return t.leaves[i].first > string(key) })
	if above == 0 && len(t.leaves) > 0 && t.leaves[0] == t.lowest {
		above = 1
	}
	from := above
	if above > 0 && (t.leaves[above-1].limit == "" || string(key) < t.leaves[above-1].limit) {
		from--
	}
	from, to := max(from-r.before, 0), min(above+r.after, len(t.leaves))
	for _, leaf := range t.leaves[from:to] {
		if _, err := c.checkLeaf(t, leaf, c.checkValue); err != nil {
			return err
		}
	}
	if from < to {
		t.leaves = slices.Delete(t.leaves, from, to)
	}
	return nil
}
