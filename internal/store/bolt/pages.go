package bolt

import (
	"encoding/binary"
	"errors"
	"hash/fnv"
	"io"
	"slices"
)

// The parts of bbolt's layout that it follows without checking. A wrong length or link
// among them can make it loop or allocate without end, and no recover catches those.
const (
	pageHeaderSize = 16 // id 8, flags 2, count 2, overflow 4
	branchFlag     = 0x01
	leafFlag       = 0x02
	freelistFlag   = 0x10
	// An element of a branch is offset 4, key size 4, child 8. One of a leaf is flags 4,
	// offset 4, key size 4, value size 4. The offset is from the element to its key.
	elementSize = 16
	longCount   = 0xFFFF
	// A bucket is an element with this flag, whose value is root 8, sequence 8. If the root is
	// zero, the bucket's only leaf follows.
	bucketFlag       = 0x01
	bucketHeaderSize = 16

	metaPages       = 2
	metaPageSizeAt  = 8
	metaRootAt      = 16
	metaFreelistAt  = 32
	metaPageCountAt = 40
	metaCommitAt    = 48
	metaChecksumAt  = 56
)

var order = binary.NativeEndian

// pages reads a bbolt file without bbolt, as it was at one commit.
type pages struct {
	file    io.ReaderAt
	size    uint64 // of one page
	claimed []bool // for each page, whether it is known to be free or to have a use
	buffer  []byte
}

// newPages reads the pages in the first size bytes of a file.
func newPages(f *file, size int64) pages {
	return pages{file: f.os, size: uint64(f.pageSize), claimed: make([]bool, size/f.pageSize)}
}

// claim fails if a page has been claimed before.
func (p *pages) claim(id uint64) error {
	if id >= uint64(len(p.claimed)) || p.claimed[id] {
		return damaged("page %d is out of place", id)
	}
	p.claimed[id] = true
	return nil
}

// readMore adds pages to the buffer.
func (p *pages) readMore(id, count uint64) error {
	start, size := len(p.buffer), int(count*p.size)
	p.buffer = slices.Grow(p.buffer, size)[:start+size]
	_, err := p.file.ReadAt(p.buffer[start:], int64(id*p.size))
	if errors.Is(err, io.EOF) {
		return damaged("it ends before page %d", id+count)
	}
	return err
}

// readStart returns a page without its overflow. It is good until the next read.
func (p *pages) readStart(id uint64) ([]byte, error) {
	p.buffer = p.buffer[:0]
	err := p.readMore(id, 1)
	return p.buffer, err
}

// read returns a page that has been claimed, and claims its overflow. It is good until the next read.
func (p *pages) read(id uint64) ([]byte, error) {
	page, err := p.readStart(id)
	if err != nil {
		return nil, err
	}
	if order.Uint64(page) != id {
		return nil, damaged("page %d has a wrong header", id)
	}
	overflow := uint64(order.Uint32(page[12:]))
	for part := range overflow {
		if err := p.claim(id + 1 + part); err != nil {
			return nil, err
		}
	}
	err = p.readMore(id+1, overflow)
	return p.buffer, err
}

func flagsOf(page []byte) uint16 { return order.Uint16(page[8:]) }
func countOf(page []byte) uint64 { return uint64(order.Uint16(page[10:])) }

func metaChecksum(meta []byte) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write(meta[:metaChecksumAt])
	return sum.Sum64()
}

// checkMeta wants both of the first two pages whole. With one damaged, bbolt would take
// the other, and so perhaps lose the last commit in silence.
func (p *pages) checkMeta(commit uint64) (freelist uint64, err error) {
	for id := range uint64(metaPages) {
		if err := p.claim(id); err != nil {
			return 0, err
		}
		page, err := p.readStart(id)
		if err != nil {
			return 0, err
		}
		meta := page[pageHeaderSize:]
		if metaChecksum(meta) != order.Uint64(meta[metaChecksumAt:]) {
			return 0, damaged("page %d does not match its checksum", id)
		}
		if order.Uint64(meta[metaCommitAt:]) == commit {
			freelist = order.Uint64(meta[metaFreelistAt:])
		}
	}
	return freelist, nil
}

// checkFreelist claims the free pages, and visits them in order.
func (p *pages) checkFreelist(id uint64, visit func(id uint64)) error {
	if err := p.claim(id); err != nil {
		return err
	}
	page, err := p.read(id)
	if err != nil {
		return err
	}
	count, list := countOf(page), page[pageHeaderSize:]
	if count == longCount { // the real count takes the place of the first entry
		count, list = order.Uint64(list), list[8:]
	}
	if flagsOf(page) != freelistFlag || count > uint64(len(list)/8) {
		return damaged("the list of free pages has a wrong header")
	}
	previous := uint64(0)
	for i := range count {
		free := order.Uint64(list[8*i:])
		if free <= previous {
			return damaged("the list of free pages is out of order")
		}
		if err := p.claim(free); err != nil {
			return err
		}
		visit(free)
		previous = free
	}
	return nil
}

// A node is a branch or a leaf, as its parent describes it.
type node struct {
	id    uint64
	first string // its first key, or empty for a root
	limit string // its keys are below this one, unless it is empty
}

// An element is a key in a node, with its value in a leaf or its child in a branch.
type element struct {
	key, value []byte
	flags      uint32
	child      uint64
}

// eachElement checks that a page has the flags that it should, and that its
// elements lie within it, in order, and within the keys that its parent gives it.
func (n *node) eachElement(page []byte, flags uint16, visit func(element) error) error {
	if len(page) < pageHeaderSize || flagsOf(page) != flags {
		return damaged("page %d has a wrong header", n.id)
	}
	count := countOf(page)
	start := pageHeaderSize + count*elementSize
	if count == 0 && (flags == branchFlag || n.first != "") || start > uint64(len(page)) {
		return damaged("page %d has %d elements", n.id, count)
	}
	var previous []byte
	for i := range count {
		at := pageHeaderSize + i*elementSize
		field := func(n uint64) uint64 { return uint64(order.Uint32(page[at+4*n:])) }
		e, offset, keySize, valueSize := element{flags: uint32(field(0))}, field(1), field(2), field(3)
		if flags == branchFlag {
			e, offset, keySize, valueSize = element{child: order.Uint64(page[at+8:])}, field(0), field(1), 0
		}
		end := start + keySize + valueSize
		if at+offset != start || end > uint64(len(page)) {
			return damaged("an element of page %d is out of place", n.id)
		}
		e.key, e.value = page[start:start+keySize], page[start+keySize:end]
		isFirstWrong := i == 0 && n.first != "" && string(e.key) != n.first
		if isFirstWrong || string(e.key) <= string(previous) || n.limit != "" && string(e.key) >= n.limit {
			return damaged("a key of page %d is out of order", n.id)
		}
		if err := visit(e); err != nil {
			return err
		}
		previous, start = e.key, end
	}
	return nil
}

// leavesOf checks the branches of a tree, and returns its leaves in order. All of those are at
// the same depth, so it looks at only the first.
func (p *pages) leavesOf(root uint64) ([]*node, error) {
	if err := p.claim(root); err != nil {
		return nil, err
	}
	for level := []*node{{id: root}}; ; {
		page, err := p.readStart(level[0].id)
		if err != nil || flagsOf(page) != branchFlag {
			return level, err
		}
		var below []*node
		for _, branch := range level {
			children, err := p.childrenOf(branch)
			if err != nil {
				return nil, err
			}
			below = append(below, children...)
		}
		level = below
	}
}

func (p *pages) childrenOf(branch *node) (children []*node, err error) {
	page, err := p.read(branch.id)
	if err != nil {
		return nil, err
	}
	err = branch.eachElement(page, branchFlag, func(e element) error {
		child := &node{id: e.child, first: string(e.key), limit: branch.limit}
		if len(children) > 0 {
			children[len(children)-1].limit = child.first
		}
		children = append(children, child)
		return p.claim(child.id)
	})
	return children, err
}
