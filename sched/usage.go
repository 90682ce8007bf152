package sched

import (
	"fmt"

	"gangway/proto"
	"gangway/sched/fairshare"
	"gangway/sched/priority"
)

// Record is a piece of the past that must outlive the process. It replaces
// any earlier one with its Key.
type Record struct {
	Key     string            `cbor:"-"`
	Usage   *fairshare.Record `cbor:"1,keyasint,omitempty"`
	History *priority.History `cbor:"2,keyasint,omitempty"`
	Spent   *Spent            `cbor:"3,keyasint,omitempty"`
}

// Spent is the GPU time of the ended runs that started in one period.
type Spent struct {
	User       proto.UserName      `cbor:"1,keyasint"`
	Account    string              `cbor:"2,keyasint,omitempty"`
	QOS        string              `cbor:"3,keyasint,omitempty"`
	Partition  proto.PartitionName `cbor:"4,keyasint"`
	Since      proto.Time          `cbor:"5,keyasint"`
	GPUSeconds int64               `cbor:"6,keyasint"`
}

// ledger holds what has been spent, for the limits on GPU-hours.
type ledger struct {
	spent map[termsKey]Spent
	// start and end bound the period that the meters count, if they are up to date.
	start, end proto.Time
}

// Restore takes back stored records. It comes before any Occupy, which then
// bills each running job for no more than the records leave out.
func (s *Scheduler) Restore(records ...Record) {
	for _, r := range records {
		if r.Usage != nil {
			s.shares.Restore(*r.Usage)
		}
		if r.History != nil {
			s.predictor.Restore(*r.History)
		}
		if x := r.Spent; x != nil {
			s.ledger.spent[termsKey{party{x.User, x.Account, x.QOS}, x.Partition}] = *x
		}
	}
	s.ledger.end, s.changed = 0, true
}

func (s *Scheduler) charge(now proto.Time, t *tenure) (records []Record) {
	ran := max(now.Sub(t.started), 0)
	if usage, ok := s.shares.Stop(t.id, now); ok {
		records = append(records, Record{Key: fmt.Sprintf("usage %q %q", usage.User, usage.Account), Usage: &usage})
	}
	if !t.cut {
		records = append(records, Record{Key: fmt.Sprintf("history %q", t.user), History: new(s.predictor.Observe(t.user, ran))})
	}
	s.turnPeriod(s.clock)
	if seconds := gpuSeconds(gpusOf(t.size), ran); seconds > 0 && t.started >= s.ledger.start {
		k := t.terms.termsKey
		spent := s.ledger.spent[k]
		if spent.Since < s.ledger.start {
			spent = Spent{User: k.user, Account: k.account, QOS: k.qos, Partition: k.partition, Since: t.started}
		}
		spent.GPUSeconds += seconds
		s.ledger.spent[k] = spent
		t.terms.spend(seconds)
		records = append(records, Record{Key: fmt.Sprintf("spent %q %q %q %q", k.user, k.account, k.qos, k.partition), Spent: &spent})
	}
	return records
}

func (t *terms) spend(seconds int64) {
	for _, m := range t.meters {
		m.spent += seconds
	}
}

// turnPeriod makes the meters count the period that holds now.
func (s *Scheduler) turnPeriod(now proto.Time) {
	l := &s.ledger
	if l.start <= now && now < l.end {
		return
	}
	l.start, l.end = s.rules.LimitPeriod.Around(now)
	for _, m := range s.rules.meters {
		m.spent = 0
		s.ease(m)
	}
	for k, spent := range l.spent {
		if spent.Since >= l.start {
			s.rules.termsOf(k.party, k.partition).spend(spent.GPUSeconds)
		}
	}
}

// Shares lists the fair-share tree.
func (s *Scheduler) Shares(now proto.Time) []proto.ShareRow {
	s.turnPeriod(now)
	seconds := map[fairshare.Association]int64{}
	add := func(p party, n int64) {
		p = s.rules.settle(p)
		seconds[fairshare.Association{}] += n
		seconds[p.association()] += n
		for _, a := range s.rules.lineage(p.account) {
			seconds[fairshare.Association{Account: a.Name}] += n
		}
	}
	for k, spent := range s.ledger.spent {
		if spent.Since >= s.ledger.start {
			add(k.party, spent.GPUSeconds)
		}
	}
	for _, t := range s.running {
		add(t.party, t.charge(now, s.ledger.start))
	}
	rows := s.shares.Rows(now)
	for i, row := range rows {
		if row.Account == proto.RootAccount {
			row.Account = ""
		}
		rows[i].GPUHours = hours(seconds[fairshare.Association{Account: row.Account, User: row.User}])
		if a := s.rules.accounts[row.Account]; a != nil && row.User == "" {
			rows[i].GuaranteedGPUs = a.GuaranteedGPUs
		}
	}
	return rows
}
