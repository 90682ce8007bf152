package attempts

import (
	"os"
	"strings"
	"time"

	"gangway/noded/internal/lease"
	"gangway/proto"
	"gangway/proto/link"
)

// kernel is the real Kernel.
type kernel struct{ boot string }

func thisKernel() kernel {
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, journals still tell
	return kernel{strings.TrimSpace(string(boot))}
}

func (kernel) Now() proto.Time { return proto.Now() }

func (kernel) Uptime() link.Uptime { return lease.Now() }

func (k kernel) Boot() string { return k.boot }

func (kernel) Go(delay time.Duration, f func()) {
	if delay == 0 {
		go f()
	} else {
		time.AfterFunc(delay, f)
	}
}
