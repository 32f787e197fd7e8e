package storetest_test

import (
	"testing"

	"example.com/mq/internal/store/storetest"
)

func TestMemoryKeepsTheContract(t *testing.T) {
	storetest.Run(t, func(*testing.T) storetest.Opener { return new(storetest.Memory).Open }, storetest.RestoreMemory)
}
