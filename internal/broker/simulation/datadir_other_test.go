//go:build !linux

package simulation

import "testing"

func newDataDir(t *testing.T) string { return t.TempDir() }
