//go:build !linux

package localpg

import "os/exec"

// dieWithParent has no help from the kernel here: the janitor alone does it.
func dieWithParent(*exec.Cmd) {}
