//go:build unix && !linux

package child

import "syscall"

// dieWithParent does nothing, since only Linux has a signal for it. The guard still kills the jobs.
func dieWithParent(*syscall.SysProcAttr) {}
