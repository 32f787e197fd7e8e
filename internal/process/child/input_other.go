//go:build unix && !linux

package child

import "os"

func growPipe(*os.File, int) int { return minPipeCapacity }

func anonymousFile() (*os.File, error) {
	file, err := os.CreateTemp("", "mq-payload-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
