//go:build !linux

package testbed

import "syscall"

// childAttributes are the defaults, since only Linux can tie a child's life to its parent's.
func childAttributes() *syscall.SysProcAttr { return nil }
