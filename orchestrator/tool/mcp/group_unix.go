//go:build unix

package mcp

import (
	"os"
	"syscall"
)

func endGroup(leader *os.Process, force bool) {
	signal := syscall.SIGTERM
	if force {
		signal = syscall.SIGKILL
	}
	_ = syscall.Kill(-leader.Pid, signal) // it fails if all have ended
}
