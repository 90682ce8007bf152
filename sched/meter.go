package sched

import (
	"fmt"
	"math"

	"gangway/proto"
)

// groupKind is the kind of group that a limit binds. It is empty for all of a user's jobs.
type groupKind string

const (
	accountGroup   groupKind = "account"
	qosGroup       groupKind = "QOS"
	partitionGroup groupKind = "partition"
)

// meterKey names a group of jobs, or with a user, that user's part of it.
type meterKey struct {
	kind groupKind
	name string
	user proto.UserName
}

func (k meterKey) String() string {
	switch {
	case k.kind == "":
		return "user " + showName(k.user)
	case k.user == "":
		return fmt.Sprintf("%s %s", k.kind, k.name)
	}
	return fmt.Sprintf("user %s in %s %s", showName(k.user), k.kind, k.name)
}

// meter counts what a group of jobs has, against its limits.
type meter struct {
	meterKey
	limits    proto.Limits
	guarantee int

	runs map[*tenure]struct{}
	used use
	// leaving counts the GPUs of the runs that are stopping, or are about to be told to.
	leaving   microGPUs
	submitted int
	// spent is the GPU-seconds of the period's ended runs. Charged adds those
	// of the running ones, as the pass chargedIn found them.
	spent, charged int64
	chargedIn      uint64
	// pledges are the slots that are held.
	pledges []*slot
	// bay has the classes that its limits hold back, and said the reasons that they share.
	bay  bay
	said map[excess]*Wait
}

// use is what counts against the limits on running at once.
type use struct {
	gpus       microGPUs
	cpus, jobs int
}

func useOf(size proto.Totals) use { return use{gpusOf(size), size.CPUs, 1} }

// microGPUs counts shards as their part of a GPU. It is a whole number, so that
// what a job adds is exactly what it later takes away.
type microGPUs int64

const oneGPU microGPUs = 1e6

// gpusOf rounds down, so that all the shards of a GPU fit in a limit of one.
func gpusOf(size proto.Totals) microGPUs {
	return wholeGPUs(size.GPUs) + microGPUs(size.GPUFraction*float64(oneGPU))
}

func wholeGPUs(n int) microGPUs { return microGPUs(min(n, math.MaxInt32)) * oneGPU }

func (g microGPUs) float() float64 { return float64(g) / float64(oneGPU) }

func (u use) plus(v use) use { return use{u.gpus + v.gpus, u.cpus + v.cpus, u.jobs + v.jobs} }

func (u use) minus(v use) use { return use{u.gpus - v.gpus, u.cpus - v.cpus, u.jobs - v.jobs} }

func (u use) min(v use) use {
	return use{min(u.gpus, v.gpus), min(u.cpus, v.cpus), min(u.jobs, v.jobs)}
}

// gpuSeconds stops far short of overflowing, for a job without a time limit too.
func gpuSeconds(gpus microGPUs, d proto.Duration) int64 {
	const endless = 1 << 50
	if d == proto.Unlimited && gpus > 0 {
		return endless
	}
	return int64(min(gpus.float()*d.Std().Seconds(), endless))
}

func hours(seconds int64) float64 { return float64(seconds) / 3600 }

// limitKey is a limit's name in the policy.
type limitKey string

const (
	gpusLimit     limitKey = "gpus"
	cpusLimit     limitKey = "cpus"
	jobsLimit     limitKey = "jobs"
	gpuHoursLimit limitKey = "gpu_hours"
)

// excess is a limit that a job would pass. Its meter is nil if there is none.
type excess struct {
	*meter
	key                limitKey
	limit, used, asked float64
}

func (m *meter) exceeded(used, asked use) excess {
	for _, l := range [...]struct {
		key               limitKey
		limit             *int
		used, asked, unit float64
	}{
		{jobsLimit, m.limits.Jobs, float64(used.jobs), float64(asked.jobs), 1},
		{gpusLimit, m.limits.GPUs, float64(used.gpus), float64(asked.gpus), float64(oneGPU)},
		{cpusLimit, m.limits.CPUs, float64(used.cpus), float64(asked.cpus), 1},
	} {
		if l.limit != nil && l.asked > 0 && l.used+l.asked > float64(*l.limit)*l.unit {
			return excess{m, l.key, float64(*l.limit), l.used / l.unit, l.asked / l.unit}
		}
	}
	return excess{}
}

func (m *meter) overspent(spent, asked int64) excess {
	if limit := m.limits.GPUHours; limit != nil && asked > 0 && hours(spent+asked) > *limit {
		return excess{m, gpuHoursLimit, *limit, hours(spent), hours(asked)}
	}
	return excess{}
}

// usedAt returns what is running or pledged at t.
func (m *meter) usedAt(now, t proto.Time) use {
	used := m.used
	if t > now {
		for run := range m.runs {
			if run.until <= t {
				used = used.minus(useOf(run.size))
			}
		}
	}
	for _, sl := range m.pledges {
		if sl.from <= t && t < sl.until() {
			used = used.plus(sl.use)
		}
	}
	return used
}

// exceededDuring tries each moment at which the use could rise.
func (m *meter) exceededDuring(now, from, until proto.Time, asked use) excess {
	most := m.used
	for _, sl := range m.pledges {
		most = most.plus(sl.use)
	}
	if m.exceeded(most, asked).meter == nil {
		return excess{}
	}
	x := m.exceeded(m.usedAt(now, from), asked)
	for _, sl := range m.pledges {
		if x.meter == nil && from < sl.from && sl.from < until {
			x = m.exceeded(m.usedAt(now, sl.from), asked)
		}
	}
	return x
}

// committed returns the GPU-seconds that count against m in this period.
func (p *pass) committed(m *meter) int64 {
	if m.chargedIn != p.id {
		m.charged, m.chargedIn = m.spent, p.id
		for run := range m.runs {
			m.charged += run.charge(p.now, p.ledger.start)
		}
	}
	sum := m.charged
	for _, sl := range m.pledges {
		sum += gpuSeconds(sl.use.gpus, sl.limit)
	}
	return sum
}

// excess returns the first limit that keeps a job from running from then, for that long.
func (p *pass) excess(t *terms, asked use, from proto.Time, limit proto.Duration) excess {
	for _, m := range t.meters {
		if x := p.excessOn(m, asked, from, limit); x.meter != nil {
			return x
		}
	}
	return excess{}
}

func (p *pass) excessOn(m *meter, asked use, from proto.Time, limit proto.Duration) excess {
	x := m.exceededDuring(p.now, from, after(from, limit), asked)
	if x.meter == nil && m.limits.GPUHours != nil {
		return m.overspent(p.committed(m), gpuSeconds(asked.gpus, limit))
	}
	return x
}

func (p *pass) allows(sl *slot) bool {
	return p.excess(sl.terms, sl.use, sl.from, sl.limit).meter == nil
}

// limitOn returns what keeps c's jobs from starting now on r, however much is free.
func (p *pass) limitOn(c *class, r *route) excess {
	return p.excess(c.termsOn(r), useOf(r.least), p.now, c.acceptable(r, p.now))
}

// entitled reports whether a job of that size would run on guaranteed GPUs alone.
func (t *terms) entitled(size proto.Totals) bool {
	if t.quota == nil || gpusOf(size) == 0 {
		return false
	}
	gpus := t.quota.used.gpus + gpusOf(size)
	for _, sl := range t.quota.pledges {
		gpus += sl.use.gpus
	}
	return gpus <= wholeGPUs(t.quota.guarantee)
}

// limitReasons has, for each limit, the reasons for an account, for a user's
// part of one, for a QOS or partition, and for a user's part of that.
var limitReasons = map[limitKey][4]proto.Reason{
	gpusLimit:     {proto.ReasonAssocGPUs, proto.ReasonAssocGPUs, proto.ReasonQOSGPUs, proto.ReasonQOSUserGPUs},
	cpusLimit:     {proto.ReasonAssocCPUs, proto.ReasonAssocCPUs, proto.ReasonQOSCPUs, proto.ReasonQOSUserCPUs},
	jobsLimit:     {proto.ReasonAssocJobs, proto.ReasonAssocUserJobs, proto.ReasonQOSJobs, proto.ReasonQOSUserJobs},
	gpuHoursLimit: {proto.ReasonAssocGPUHours, proto.ReasonAssocGPUHours, proto.ReasonQOSGPUHours, proto.ReasonQOSGPUHours},
}

func (k meterKey) isAssociation() bool { return k.kind == "" || k.kind == accountGroup }

func (x excess) reason() proto.Reason {
	i := min(len(x.user), 1)
	if !x.isAssociation() {
		i += 2
	}
	return limitReasons[x.key][i]
}

// rule says the limit: "user alice may have 8 GPUs at once".
func (x excess) rule(period proto.Period) string {
	if x.key == gpuHoursLimit {
		return fmt.Sprintf("%s may use %s GPU-hours a %s", x.meterKey, showNumber(x.limit), period)
	}
	noun := map[limitKey]string{gpusLimit: "GPU", cpusLimit: "CPU", jobsLimit: "running job"}[x.key]
	return fmt.Sprintf("%s may have %s at once", x.meterKey, count(int(x.limit), noun))
}

func (x excess) wait(period proto.Period) *Wait {
	const most = 64
	if x.said[x] == nil {
		if len(x.said) == 0 || len(x.said) == most {
			x.said = map[excess]*Wait{}
		}
		x.said[x] = &Wait{Reason: x.reason(), Detail: fmt.Sprintf("%s, has %s used or promised, and this job needs %s more",
			x.rule(period), showNumber(x.used), showNumber(x.asked))}
	}
	return x.said[x]
}
