package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
)

// FirstLine runs a line in the shell, with more environment, and returns the first line of its
// output, which may have up to limit bytes. The command gets no input, since mq's may hold messages.
func FirstLine(line string, env []string, limit int) (string, error) {
	command := shell(line)
	if runtime.GOOS != "windows" {
		command.SysProcAttr = nil // In mq's own process group, it can ask on the terminal.
	}
	output := &head{room: limit + len("\r\n")}
	command.Env = append(os.Environ(), env...)
	command.Stdout, command.Stderr = output, os.Stderr
	command.WaitDelay = outputWait
	err := command.Run()
	first, _, _ := strings.Cut(output.String(), "\n")
	first = strings.TrimSuffix(first, "\r")
	switch {
	case len(first) > limit:
		return "", fmt.Errorf("its first line is over %d bytes", limit)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return "", err
	}
	return first, nil
}

// A head keeps the start of an output. It fails if no line has ended there, which stops an endless one.
type head struct {
	strings.Builder
	room int
}

func (h *head) Write(p []byte) (int, error) {
	kept := min(len(p), h.room-h.Len())
	h.Builder.Write(p[:kept])
	if kept < len(p) && !strings.Contains(h.String(), "\n") {
		return kept, io.ErrShortWrite
	}
	return len(p), nil
}
