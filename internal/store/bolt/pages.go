package bolt

import (
	"encoding/binary"
	"hash/fnv"
	"io"
)

// The parts of bbolt's layout that it follows without checking. A wrong length or link
// among them can make it loop, allocate without end, or fault in a goroutine of its own,
// and no recover catches those.
const (
	pageHeaderSize = 16 // id 8, flags 2, count 2, overflow 4
	branchFlag     = 0x01
	leafFlag       = 0x02
	// An element of a branch is offset 4, key size 4, child 8. One of a leaf is flags 4,
	// offset 4, key size 4, value size 4. The offset is from the element to its key.
	elementSize = 16
	longCount   = 0xFFFF

	metaFreelistAt = 32
	metaCommitAt   = 48
	metaChecksumAt = 56
)

var order = binary.NativeEndian

// pages reads a bbolt file without bbolt.
type pages struct {
	file io.ReaderAt
	size uint64 // of one page
	used []bool
}

func (p *pages) read(id uint64) ([]byte, error) {
	page := make([]byte, p.size)
	_, err := p.file.ReadAt(page, int64(id*p.size))
	return page, err
}

// claim marks a page as used, and fails if it already was. It returns the start of
// the page, and its length with its overflow.
func (p *pages) claim(id uint64) (page []byte, length uint64, err error) {
	if id >= uint64(len(p.used)) {
		return nil, 0, damaged("a link leads past the end")
	}
	page, err = p.read(id)
	if err != nil {
		return nil, 0, err
	}
	span := 1 + uint64(order.Uint32(page[12:]))
	for part := id; part < id+span; part++ {
		if part >= uint64(len(p.used)) || p.used[part] {
			return nil, 0, damaged("page %d is out of place", id)
		}
		p.used[part] = true
	}
	return page, span * p.size, nil
}

// verifyMeta wants both of the first two pages whole. With one damaged, bbolt
// would take the other, and so perhaps lose the last commit in silence.
func (p *pages) verifyMeta(commit uint64) error {
	for id := range uint64(2) {
		page, err := p.read(id)
		if err != nil {
			return err
		}
		meta := page[pageHeaderSize:]
		sum := fnv.New64a()
		_, _ = sum.Write(meta[:metaChecksumAt])
		if sum.Sum64() != order.Uint64(meta[metaChecksumAt:]) {
			return damaged("page %d does not match its checksum", id)
		}
		if order.Uint64(meta[metaCommitAt:]) == commit {
			if err := p.verifyFreelist(order.Uint64(meta[metaFreelistAt:])); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pages) verifyFreelist(id uint64) error {
	page, length, err := p.claim(id)
	if err != nil {
		return err
	}
	count := uint64(order.Uint16(page[10:]))
	room := (length - pageHeaderSize) / 8
	if count == longCount { // the real count takes the place of the first entry
		count = order.Uint64(page[pageHeaderSize:])
		room--
	}
	if count > room {
		return damaged("the list of free pages is too long")
	}
	return nil
}

// verifyTree checks every page of a bucket. The root is zero if the bucket has no page of its own.
func (p *pages) verifyTree(root uint64) error {
	for todo := []uint64{root}; root != 0 && len(todo) > 0; todo = todo[1:] {
		children, err := p.verifyNode(todo[0])
		if err != nil {
			return err
		}
		todo = append(todo, children...)
	}
	return nil
}

// verifyNode checks that every key and value of a branch or a leaf lies within it.
func (p *pages) verifyNode(id uint64) (children []uint64, err error) {
	page, length, err := p.claim(id)
	if err != nil {
		return nil, err
	}
	flags, count := order.Uint16(page[8:]), uint64(order.Uint16(page[10:]))
	switch {
	case order.Uint64(page) != id || flags != branchFlag && flags != leafFlag:
		return nil, damaged("page %d has a wrong header", id)
	case count == 0 && flags == branchFlag, pageHeaderSize+count*elementSize > p.size:
		return nil, damaged("page %d has %d elements", id, count)
	}
	for i := range count {
		at := pageHeaderSize + i*elementSize
		field := func(n uint64) uint64 { return uint64(order.Uint32(page[at+4*n:])) }
		end := at + field(1) + field(2) + field(3)
		if flags == branchFlag {
			end = at + field(0) + field(1)
			children = append(children, order.Uint64(page[at+8:]))
		}
		if end > length {
			return nil, damaged("an element of page %d runs past its end", id)
		}
	}
	return children, nil
}
