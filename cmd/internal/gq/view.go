package gq

import (
	"cmp"
	"slices"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/proto"
)

// view is a set of default columns and their order, Slurm's and ours.
type view struct{ slurmFormat, slurmOrder, ourFields, ourOrder string }

var (
	shortView = view{
		"%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R", "P,t,-Q",
		"JobArrayID Partition Name UserName State TimeUsed TimeLimit NumNodes GPUs Outlook", "Stage,-Q",
	}
	longView = view{
		"%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R", "P,t,-Q",
		"JobArrayID Partition Name UserName State TimeUsed TimeLimit NumNodes NumCPUs Memory GPUs StartTime ReasonList Detail", "Stage,-Q",
	}
	startView = view{
		"%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R", "S",
		"JobArrayID Partition Name UserName StartTime NumNodes GPUs Reason Detail", "S,-Q",
	}
	stateView = view{"%.18i %.2t", "i", "JobArrayID State", "i"}
	stepsView = view{
		"%.15i %.8j %.9P %.8u %.9M %N", "P",
		"StepID StepName Partition UserName StepState TimeUsed NumTasks GPUs Nodes", "i",
	}
)

// arrange returns the layout and the order that the options ask for.
func arrange[R any](ctx *cli.Context, o *options, fields table.Fields[R], v view) (layout table.Layout[R], order table.Order[R], err error) {
	switch {
	case o.Letters != "" || o.Fields != "":
		layout, err = listing.Custom(ctx, fields, o.Letters, o.Fields)
	case ctx.Slurm:
		layout, err = fields.ParseLetters(v.slurmFormat)
	default:
		layout = fields.Fit(v.ourFields)
	}
	if err != nil {
		return layout, nil, err
	}
	layout.NoHeader, layout.Palette = o.NoHeader, ctx.Palette()
	keys := v.ourOrder
	if ctx.Slurm {
		keys = v.slurmOrder
	}
	if order, err = fields.ParseOrder(cmp.Or(o.Sort, keys) + ",i"); err != nil { // ties go by id
		err = cli.Usagef("%s: %w", ctx.Cite("sort"), err)
	}
	return layout, order, err
}

// jobView returns the function that prints the jobs once.
func (q *queue) jobView(ctx *cli.Context) (func() error, error) {
	v := shortView
	switch {
	case q.Start:
		v = startView
	case q.OnlyJobState:
		v = stateView
	case q.Long:
		v = longView
	}
	layout, order, err := arrange(ctx, q.options, q.jobFields(), v)
	if q.JSON {
		return func() error {
			jobs, err := q.collect(q.API.Jobs)
			if err != nil {
				return err
			}
			return listing.WriteJSON(q.Stdout, listing.Jobs{Jobs: order.Sort(jobs)})
		}, err
	}
	return func() error {
		sheet := layout.Sheet(order)
		if err := q.fetch(q.API.ScanJobs, sheet.Add); err != nil {
			return err
		}
		return sheet.Write(q.Stdout)
	}, err
}

// stepView returns the function that prints the steps once.
func (q *queue) stepView(ctx *cli.Context) (func() error, error) {
	// The variables describe jobs, whose fields are not those of steps.
	for name, value := range map[string]*string{"format": &q.Letters, "Format": &q.Fields, "sort": &q.Sort} {
		if variable, _ := ctx.Given(name); variable != "" {
			*value = ""
		}
	}
	layout, order, err := arrange(ctx, q.options, q.stepFields(), stepsView)
	return func() error {
		jobs, err := q.collect(q.API.JobsWithSteps)
		if err != nil {
			return err
		}
		var steps []step
		for _, j := range jobs {
			j.Steps = slices.DeleteFunc(j.Steps, func(s proto.Step) bool { return s.State.Ended() || !q.targets.Allow(&j.Job, &s) })
			for i := range j.Steps {
				steps = append(steps, step{&j.Steps[i], &j.Job})
			}
		}
		if q.JSON {
			jobs = slices.DeleteFunc(jobs, func(j *proto.Listed) bool { return len(j.Steps) == 0 })
			return listing.WriteJSON(q.Stdout, listing.Jobs{Jobs: jobs})
		}
		return layout.Write(q.Stdout, order.Sort(steps))
	}, err
}
