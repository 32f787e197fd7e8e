//go:build unix

package child

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func shell(line string) *exec.Cmd {
	command := exec.Command("/bin/sh", "-c", line)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command
}

// getsCtrlC reports whether standard input is a terminal whose foreground job has the command.
func (p *Process) getsCtrlC() bool {
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	group, _ := unix.Getpgid(p.command.Process.Pid)
	return err == nil && foreground == group
}

func (p *Process) signal(s syscall.Signal) {
	if p.grouped {
		_ = syscall.Kill(-p.command.Process.Pid, s)
	} else {
		_ = p.command.Process.Signal(s)
	}
}
