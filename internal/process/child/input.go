package child

import (
	"io"
	"os"
)

// minPipeCapacity is what a new pipe takes without blocking, on any system.
const minPipeCapacity = 4096

// An input is a job's standard input. All of it is there before the job starts. Were
// it fed while the job runs, mq's death would look to the job like its proper end.
type input struct {
	stdin *os.File
	feed  *os.File // the other end of a pipe, or nil
}

// newInput returns a pipe if one holds the data, and else a file with no name.
func newInput(data []byte) (input, error) {
	stdin, feed, err := os.Pipe()
	if err != nil {
		return input{}, err
	}
	in := input{stdin, feed}
	if len(data) <= minPipeCapacity || len(data) <= growPipe(feed, len(data)) {
		_, _ = feed.Write(data) // this cannot fail or block: the pipe is empty, has room and has a reader
		return in, nil
	}
	in.close()
	file, err := anonymousFile()
	if err != nil {
		return input{}, err
	}
	_, err = file.Write(data)
	if err == nil {
		_, err = file.Seek(0, io.SeekStart)
	}
	if err != nil {
		_ = file.Close()
		return input{}, err
	}
	return input{stdin: file}, nil
}

// close closes mq's ends, so that the job finds the end of a pipe once it has read the data.
func (in input) close() {
	_ = in.stdin.Close()
	if in.feed != nil {
		_ = in.feed.Close()
	}
}
