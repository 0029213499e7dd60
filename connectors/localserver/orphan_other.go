//go:build !linux

package localserver

import (
	"os/exec"
	"syscall"
)

// dieWithParent has no help from the kernel here: the folder's shell alone does it.
func dieWithParent(*exec.Cmd, syscall.Signal) {}
