// Package pipe notices when the reader of a command's output has gone.
package pipe
