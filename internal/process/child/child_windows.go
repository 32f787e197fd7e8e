package child

import (
	"os/exec"
	"syscall"
)

func shell(line string) *exec.Cmd {
	command := exec.Command("cmd.exe")
	// cmd.exe does not undo the quoting that Go would give an argument.
	command.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /s /c "` + line + `"`}
	return command
}

// Ctrl-C, the only source of SIGINT here, reaches every process on the console.
func (p *Process) getsCtrlC() bool { return true }

// Windows has no signals to send, and no process groups of this kind.
func (p *Process) signal(syscall.Signal) { _ = p.command.Process.Kill() }
