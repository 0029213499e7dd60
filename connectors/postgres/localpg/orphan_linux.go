package localpg

import (
	"os/exec"
	"syscall"
)

// dieWithParent has the kernel shut the server down even if the janitor is
// killed together with this process.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr.Pdeathsig = syscall.SIGQUIT }
