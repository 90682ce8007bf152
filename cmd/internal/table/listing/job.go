package listing

import (
	"cmp"
	"iter"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"gangway/cmd/internal/cli"
	"gangway/gres"
	"gangway/proto"
)

// IDOrder is a number that sorts as a job's id reads, with an array's tasks together.
func IDOrder(j *proto.Job) int64 {
	ref := j.Ref()
	order := int64(ref.ID) * (proto.MaxIndex + 1)
	if !ref.Tasks.IsZero() {
		order += int64(ref.Tasks.Min())
	}
	return order
}

// SortByID sorts jobs by IDOrder.
func SortByID(jobs []*proto.Listed) {
	slices.SortFunc(jobs, func(a, b *proto.Listed) int { return cmp.Compare(IDOrder(&a.Job), IDOrder(&b.Job)) })
}

// Tasks yields a record of its own for each task that j stands for.
func Tasks(j *proto.Listed) iter.Seq[*proto.Listed] {
	return func(yield func(*proto.Listed) bool) {
		if j.Array.Tasks.Len() <= 1 {
			yield(j)
			return
		}
		for i := range j.Array.Tasks.All() {
			task := *j
			if task.Array.Tasks = proto.SingleIndex(i); !yield(&task) {
				return
			}
		}
	}
}

// SplitArrays gives each task a record of its own.
func SplitArrays(jobs []*proto.Listed) []*proto.Listed {
	split := make([]*proto.Listed, 0, len(jobs))
	for _, j := range jobs {
		split = slices.AppendSeq(split, Tasks(j))
	}
	return split
}

// GPUs counts devices for a column of GPUs: h100:8, 8 for any type, or shard:2.
func GPUs(devices []gres.Request) string {
	var words []string
	for _, d := range devices {
		switch d.Kind {
		case gres.GPU:
			words = append(words, strings.TrimPrefix(d.Type+":", ":")+strconv.Itoa(d.Count))
		case gres.Shard:
			words = append(words, d.String())
		}
	}
	return strings.Join(words, ",")
}

// StateStyle is the colour of a job's state.
func StateStyle(state proto.JobState) cli.Style {
	switch state {
	case proto.Running:
		return cli.Green
	case proto.Pending, proto.Suspended, proto.Requeued, proto.Preempted:
		return cli.Yellow
	case proto.Completed, proto.Completing, proto.Cancelled:
		return ""
	}
	return cli.Red
}

// Groups remembers the names of groups.
type Groups map[int]string

// Name returns a group's name on this host, or else its number.
func (groups Groups) Name(gid int) string {
	if _, known := groups[gid]; !known {
		groups[gid] = strconv.Itoa(gid)
		if group, err := user.LookupGroupId(groups[gid]); err == nil {
			groups[gid] = group.Name
		}
	}
	return groups[gid]
}
