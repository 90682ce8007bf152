package cgroups

import (
	"time"

	"gangway/proto"
)

// Memory is a group's use of memory. What the kernel does not say is zero.
type Memory struct {
	// Peak includes the page cache. On v2, Linux keeps it since 5.19.
	Limit, Peak proto.MiB
}

// MemoryUse reads the group's limit and peak.
func (g Group) MemoryUse() Memory {
	if g.Unified == "" {
		return Memory{Limit: mebibytes(Number(g.Memory, "memory.limit_in_bytes")), Peak: mebibytes(Number(g.Memory, "memory.max_usage_in_bytes"))}
	}
	m := Memory{Limit: mebibytes(Number(g.Unified, "memory.max")), Peak: mebibytes(Number(g.Unified, "memory.peak"))}
	if m.Peak == 0 && entry(g.Unified, "memory.events", "max") > 0 {
		m.Peak = m.Limit
	}
	return m
}

// MemoryKills counts the processes that the kernel has killed for want of memory.
func (g Group) MemoryKills() int {
	if g.Unified == "" {
		return int(entry(g.Memory, "memory.oom_control", "oom_kill"))
	}
	return int(entry(g.Unified, "memory.events", "oom_kill"))
}

func mebibytes(bytes int64) proto.MiB { return proto.MiB((bytes + 1<<20 - 1) >> 20) }

// CPUTime is what all its processes, past and present, have used.
func (g Group) CPUTime() proto.Duration {
	if g.Unified != "" {
		return proto.Duration(time.Duration(entry(g.Unified, "cpu.stat", "usage_usec")) * time.Microsecond)
	}
	return proto.Duration(Number(g.CPUAcct, "cpuacct.usage"))
}
