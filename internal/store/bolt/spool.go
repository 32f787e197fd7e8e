package bolt

import (
	"fmt"
	"io"
	"os"
)

// spoolMemory is how much a spool keeps in memory. That much works on a full disk too.
var spoolMemory int64 = 64 << 20

// A spool has a slot for each page that a snapshot has put aside. Those that do not fit in memory go
// to a file, which cannot get larger than the snapshot: no page is put aside twice.
type spool struct {
	path     string // of the store
	pageSize int64

	memory    [][]byte
	freeSlots []place  // in memory
	file      *os.File // nil until it is needed
	fileSlots int64
	buffer    []byte
}

func (s *spool) memorySlots() int64 { return spoolMemory / s.pageSize }

// keep copies a page from a file.
func (s *spool) keep(from io.ReaderAt, id int64) (place, error) {
	if len(s.freeSlots) == 0 && int64(len(s.memory)) < s.memorySlots() {
		s.freeSlots = append(s.freeSlots, firstSlot+place(len(s.memory)))
		s.memory = append(s.memory, make([]byte, s.pageSize))
	}
	if len(s.freeSlots) == 0 {
		return s.keepInFile(from, id)
	}
	last := len(s.freeSlots) - 1
	slot := s.freeSlots[last]
	s.freeSlots = s.freeSlots[:last]
	_, err := from.ReadAt(s.memory[slot-firstSlot], id*s.pageSize)
	return slot, err
}

func (s *spool) keepInFile(from io.ReaderAt, id int64) (slot place, err error) {
	if s.file == nil {
		s.buffer = make([]byte, s.pageSize)
		s.file, err = createDraftFile(s.path)
	}
	if err != nil {
		return nowhere, errSpool(err)
	}
	if _, err := from.ReadAt(s.buffer, id*s.pageSize); err != nil {
		return nowhere, err
	}
	if _, err := s.file.WriteAt(s.buffer, s.fileSlots*s.pageSize); err != nil {
		return nowhere, errSpool(err)
	}
	slot = firstSlot + place(s.memorySlots()+s.fileSlots)
	s.fileSlots++
	return slot, nil
}

func errSpool(err error) error {
	return fmt.Errorf("it changed by over %d MiB ahead of the copy, and there is no room to keep more (%w); "+
		"free some room, or try again with the subscribers stopped", spoolMemory>>20, err)
}

func (s *spool) read(page []byte, slot place) error {
	index := int64(slot - firstSlot)
	if index < s.memorySlots() {
		copy(page, s.memory[index])
		return nil
	}
	_, err := s.file.ReadAt(page, (index-s.memorySlots())*s.pageSize)
	return err
}

// free does nothing unless the place is a slot in memory.
func (s *spool) free(slot place) {
	if slot >= firstSlot && int(slot-firstSlot) < len(s.memory) {
		s.freeSlots = append(s.freeSlots, slot)
	}
}

func (s *spool) remove() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
