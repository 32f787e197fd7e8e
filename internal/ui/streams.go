package ui

import (
	"bufio"
	"fmt"
	"os"
)

// Streams are a command's standard input, output and error.
type Streams struct {
	Stdin          *os.File
	Stdout, Stderr *Output
}

// Flush writes what out holds. A bufio.Writer keeps its first error, so a command
// that ends with Flush need not check each write.
func Flush(out *bufio.Writer) error {
	if err := out.Flush(); err != nil {
		return fmt.Errorf("cannot write the output: %w", err)
	}
	return nil
}
