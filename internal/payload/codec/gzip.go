package codec

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"sync"

	"example.com/mq/internal/payload/jsonvalue"
)

// Each of these holds tens or hundreds of kilobytes, which is too much to make for every message.
var (
	gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}
	gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

// isGzip looks for the two magic bytes and the only method, deflate (RFC 1952, 2.3.1).
func isGzip(payload []byte) bool { return bytes.HasPrefix(payload, []byte{0x1f, 0x8b, 8}) }

func decompress(payload []byte) ([]byte, error) {
	if !isGzip(payload) {
		return nil, errors.New("it does not start as gzip does")
	}
	reader := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(reader)
	var content []byte
	err := reader.Reset(bytes.NewReader(payload))
	if err == nil {
		content, err = jsonvalue.ReadAll(reader, 0)
	}
	if err != nil && !jsonvalue.IsPastLimit(err) {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return content, err
}

func compress(content []byte) []byte {
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	var payload bytes.Buffer
	writer.Reset(&payload)
	_, _ = writer.Write(content) // a bytes.Buffer takes everything
	_ = writer.Close()
	return payload.Bytes()
}
