package localserver

import (
	"os/exec"
	"syscall"
)

// dieWithParent has the kernel end the server even if the folder's shell is
// killed together with this process.
func dieWithParent(cmd *exec.Cmd, signal syscall.Signal) { cmd.SysProcAttr.Pdeathsig = signal }
