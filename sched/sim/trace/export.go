package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gangway/gres"
	"gangway/proto"
	"gangway/proto/lazy"
)

// ExportCommand writes a cluster's history as a trace.
const ExportCommand = "gacct -aXP -S now-30days -o JobID,User,Account,QOS,Partition,State,Submit,Eligible,ElapsedRaw,Timelimit,AllocTRES"

var exportNeeds = []string{"JobID", "User", "State", "Submit", "ElapsedRaw/Elapsed", "Timelimit", "AllocTRES"}

// readExportedJob reads a line of gacct --parsable2, or of Slurm's sacct.
func (t *Trace) readExportedJob(r *row) {
	if strings.Contains(r.text("JobID"), ".") { // a step
		return
	}
	state, _, _ := strings.Cut(strings.ToUpper(r.text("State")), " ")
	if r.text("AllocTRES") == "" || slices.Contains([]proto.JobState{proto.Pending, proto.Running, proto.Suspended}, proto.JobState(state)) {
		t.Skipped++
		return
	}
	j := Job{
		ID: r.id(r.get("JobID")), User: proto.UserName(r.text("User")),
		Account: r.text("Account"), QOS: r.text("QOS"), Partition: proto.PartitionName(r.text("Partition")),
		Submit: r.date("Submit", r.text("Submit"), t.Zone), Resources: r.tres(r.get("AllocTRES")),
	}
	// What held a job before it was eligible is not the scheduler's doing.
	if eligible := r.text("Eligible"); !slices.Contains([]string{"", "Unknown", "None"}, eligible) {
		j.Submit = max(j.Submit, r.date("Eligible", eligible, t.Zone))
	}
	if name, text := r.get("ElapsedRaw", "Elapsed"); name == "ElapsedRaw" {
		j.Run = r.seconds(name, text)
	} else {
		j.Run = r.clock(name, text)
	}
	if limit := r.text("Timelimit"); !slices.Contains([]string{"", "UNLIMITED", "PARTITION_LIMIT"}, strings.ToUpper(limit)) {
		j.Limit = r.clock("Timelimit", limit)
	}
	if j.Run == 0 { // it ran, for less than the export can show
		j.Run = proto.Second
	}
	t.add(j)
}

var clockText = lazy.Regexp(`^(?:(\d{1,4})-)?(\d{1,5}):(\d\d):(\d\d)$`)

// clock reads [D-]HH:MM:SS to the second, where proto.ParseDuration would round.
func (f *fields) clock(name, text string) (d proto.Duration) {
	parts := clockText().FindStringSubmatch(text)
	if parts == nil {
		f.fail(name, text, errors.New("write HH:MM:SS or D-HH:MM:SS"))
		return 0
	}
	for i, unit := range [...]proto.Duration{proto.Day, proto.Hour, proto.Minute, proto.Second} {
		d += unit * proto.Duration(f.count(name, cmp.Or(parts[i+1], "0")))
	}
	return d
}

// tres asks again for what a job held: cpu=8,gres/gpu=4,mem=16G,node=2.
func (f *fields) tres(name, text string) (r proto.Resources) {
	var memory float64
	gpus, typed := 0, 0
	for term := range strings.SplitSeq(text, ",") {
		switch key, value, _ := strings.Cut(term, "="); {
		case key == "cpu":
			r.Tasks = f.count(name+" cpu", value)
		case key == "node":
			r.MinNodes = f.count(name+" node", value)
		case key == "gres/gpu":
			gpus = f.count(name+" gres/gpu", value)
		case strings.HasPrefix(key, "gres/gpu:"):
			typed += f.count(name+" gres/gpu", value)
		case key == "mem":
			digits := strings.TrimRight(value, "KMGTP")
			unit := strings.Index("KMGTP", cmp.Or(value[len(digits):], "M")) - 1
			memory = min(f.number(name+" mem", digits, 1<<40)*math.Pow(1024, float64(unit)), 1<<40)
		}
	}
	if r.Tasks <= 0 || r.MinNodes <= 0 || memory < 0 || gpus < 0 || typed < 0 {
		f.fail(name, text, errors.New("write what the job held, such as cpu=8,gres/gpu=4,mem=16G,node=2"))
		return r
	}
	r.MaxNodes = r.MinNodes
	if perNode := proto.MiB(memory) / proto.MiB(r.MinNodes); perNode > 0 {
		r.Memory = proto.Memory{Size: perNode, Per: proto.PerNode}
	}
	if gpus = cmp.Or(gpus, typed); gpus > 0 {
		r.GPUs = gres.Request{Kind: gres.GPU, Count: gpus}
	}
	return r
}

// readJSON reads gacct --json, which has each request as it was made.
func (t *Trace) readJSON(text string, local *time.Location) error {
	t.Zone = local
	var document struct{ Jobs []proto.Job }
	if err := json.Unmarshal([]byte(text), &document); err != nil {
		return placeJSON(text, fmt.Errorf("%w; give the whole output of gacct --json, unchanged", err))
	}
	for i := range document.Jobs {
		j := &document.Jobs[i]
		if j.Spec == nil || j.Submitted < earliest || max(j.Submitted, j.Eligible) > latest || j.Spec.TimeLimit < 0 {
			return fmt.Errorf("entry %d of jobs lacks a valid spec or submitted; give the output of gacct --json, unchanged", i+1)
		}
		last := j.Current()
		if last == nil || !j.State.Ended() {
			t.Skipped++
			continue
		}
		var f fields
		job := Job{
			ID: f.id("the id of a job", j.Ref().String()), User: j.Owner.Name, Submit: max(j.Submitted, j.Eligible),
			Run: min(last.Elapsed(j.Ended), maxSeconds*proto.Second), Resources: anywhere(j.Spec.Resources),
			Account: j.Spec.Account, QOS: j.Spec.QOS, Partition: last.Partition, Nice: j.Spec.Nice,
		}
		if f.err != nil {
			return f.err
		}
		if j.Spec.TimeLimit != proto.Unlimited {
			job.Limit = j.Spec.TimeLimit
		}
		t.add(job)
	}
	return nil
}

// placeJSON adds the line to an error that has an offset.
func placeJSON(text string, err error) error {
	var offset int64
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = bad.Offset
	} else if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		offset = bad.Offset
	} else {
		return err
	}
	return lineError{strings.Count(text[:min(int(offset), len(text))], "\n") + 1, err}
}

// anywhere frees a request of node names, features and GPU types, since
// simulated nodes are all alike.
func anywhere(r proto.Resources) proto.Resources {
	if r.MinNodes == 0 {
		r.MinNodes = len(r.Nodes)
	}
	r.Nodes, r.Exclude, r.Constraint, r.GPUs.Type, r.GPUsPerTask.Type = nil, nil, "", "", ""
	for i := range r.PerNode {
		r.PerNode[i].Type = ""
	}
	return r
}
