package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// dieWithParent has the kernel signal cmd if the test binary is killed.
func dieWithParent(cmd *exec.Cmd, signal syscall.Signal) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = signal
}

// unprivileged returns the attributes for a program that refuses to run as
// root, and gives dir to the user that it will run as.
func unprivileged(dir string) (syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return syscall.SysProcAttr{}, nil
	}
	account, err := user.Lookup("nobody")
	if err != nil {
		return syscall.SysProcAttr{}, fmt.Errorf("find a user other than root: %w", err)
	}
	uid, err := strconv.Atoi(account.Uid)
	if err != nil {
		return syscall.SysProcAttr{}, err
	}
	gid, err := strconv.Atoi(account.Gid)
	if err != nil {
		return syscall.SysProcAttr{}, err
	}
	credential := &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
	return syscall.SysProcAttr{Credential: credential}, os.Chown(dir, uid, gid)
}
