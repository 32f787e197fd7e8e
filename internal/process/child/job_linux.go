package child

import "syscall"

// dieWithParent covers the moment before the guard hears of a job. The signal
// comes when the starting thread ends, and Go ends only threads that were locked.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
