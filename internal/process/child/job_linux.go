package child

import "syscall"

// dieWithParent kills a job if mq dies before the guard has been told of it. The signal
// comes when the starting thread ends, and Go ends only threads that were locked.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
