package testbed

import "syscall"

// childAttributes keep a server from outliving a test process that panics or is killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
