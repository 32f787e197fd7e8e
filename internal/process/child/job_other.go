//go:build unix && !linux

package child

import "syscall"

// dieWithParent leaves it all to the guard.
func dieWithParent(*syscall.SysProcAttr) {}
