package bolt

import (
	"cmp"
	"io"
	"math/bits"
	"slices"
)

// A copyCheck is a whole [check] of a backup, in the order of its pages. It does without bbolt,
// which would need the address space to map the copy.
type copyCheck struct {
	check
	leaves []leafOf // those still to check
}

type leafOf struct {
	*node
	tree *tree
}

// metaSize is how much of a backup's start describes the rest.
const metaSize = pageHeaderSize + metaChecksumAt + 8

// startCopyCheck checks all but the leaves of the backlog. firstPage has at least metaSize bytes.
func startCopyCheck(file io.ReaderAt, firstPage []byte, size int64) (*copyCheck, error) {
	const leastPageSize, largestPageSize = 512, 16 << 20
	meta := firstPage[pageHeaderSize:]
	pageSize, count := uint64(order.Uint32(meta[metaPageSizeAt:])), order.Uint64(meta[metaPageCountAt:])
	if pageSize < leastPageSize || pageSize > largestPageSize || bits.OnesCount64(pageSize) != 1 {
		return nil, damaged("it does not start as a store does")
	}
	if count != uint64(size)/pageSize || uint64(size)%pageSize != 0 {
		return nil, damaged("it has %d bytes, and should have %d", size, count*pageSize)
	}
	c := &copyCheck{}
	c.pages = pages{file: file, size: pageSize, claimed: make([]bool, count)}
	c.commit, c.size = int(order.Uint64(meta[metaCommitAt:])), size
	if err := c.start(order.Uint64(meta[metaRootAt:])); err != nil {
		return nil, err
	}
	for _, t := range c.later {
		if t == nil {
			continue
		}
		for _, leaf := range t.leaves {
			c.leaves = append(c.leaves, leafOf{leaf, t})
		}
		t.leaves = nil
	}
	slices.SortFunc(c.leaves, func(a, b leafOf) int { return cmp.Compare(a.id, b.id) })
	return c, nil
}

// upTo checks the leaves that start before an offset. At the end of the file, it also wants nothing missing.
func (c *copyCheck) upTo(end int64) error {
	for len(c.leaves) > 0 && c.leaves[0].id*c.pages.size < uint64(end) {
		leaf := c.leaves[0]
		c.leaves = c.leaves[1:]
		if _, err := c.checkLeaf(leaf.tree, leaf.node, c.checkValue); err != nil {
			return err
		}
	}
	if end < c.size {
		return c.finding
	}
	_, err := c.step(0)
	return err
}
