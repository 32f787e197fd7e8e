package serve

import (
	"io"
	"os"
	"sync"

	"github.com/charmbracelet/x/ansi"
)

// A logFile copies what is written to standard error into a file.
type logFile struct {
	stderr io.Writer

	mu   sync.Mutex
	file *os.File // nil for none
}

// open starts on a file, or on a new one of that name once logrotate has moved the old. An empty path ends the copying.
func (l *logFile) open(path string) (err error) {
	var file *os.File
	if path != "" {
		file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != nil {
		_ = l.file.Close()
	}
	l.file = file
	return nil
}

// Write reports only on standard error, which keeps every line even if the file's disk is full.
func (l *logFile) Write(lines []byte) (int, error) {
	l.mu.Lock()
	if l.file != nil {
		_, _ = l.file.WriteString(ansi.Strip(string(lines)))
	}
	l.mu.Unlock()
	return l.stderr.Write(lines)
}
