//go:build !linux

package testenv

import (
	"os/exec"
	"syscall"
)

// dieWithParent does nothing: only Linux can tie a child to its parent.
func dieWithParent(*exec.Cmd, syscall.Signal) {}

// unprivileged keeps the current user: tests run as root only in Linux containers.
func unprivileged(string) (syscall.SysProcAttr, error) { return syscall.SysProcAttr{}, nil }
