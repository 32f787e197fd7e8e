package child

import (
	"os"
	"syscall"
)

// A new group does not get the console's Ctrl-C.
func jobAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// HasNoReader is always false: here a closed pipe shows only to a write.
func HasNoReader(*os.File) bool { return false }

// Windows has no #! lines, and its groups cannot be killed as one. So there is
// nothing to check or to guard, and only the job's own process is stopped.

func stopGroup(leader *os.Process) { _ = leader.Kill() }
func checkScript(string) error     { return nil }

type guard struct{}

func startGuard() *guard                  { return nil }
func (*guard) watch(int) (release func()) { return func() {} }
func (*guard) close()                     {}
