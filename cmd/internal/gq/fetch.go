package gq

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table/listing"
	"gangway/proto"
)

// lister is one of the client's ways to list jobs.
type lister func(context.Context, proto.JobFilter) iter.Seq2[*proto.Listed, error]

// fetch passes on each job to show.
func (q *queue) fetch(list lister, show func(job)) error {
	q.now = proto.Now()
	filter := q.filter
	// Our name shows a named job however long ago it ended.
	if q.ended && (q.Slurm || len(q.targets) == 0) {
		filter.EndedSince = q.now.Add(-proto.RecentlyEnded)
	}
	missing, none := slices.Clone(q.targets), true
	for j, err := range list(q, filter) {
		if err != nil {
			return err
		}
		if j.State.Ended() && !q.ended {
			continue
		}
		missing, none = slices.DeleteFunc(missing, func(t listing.Target) bool { return t.Names(&j.Job) }), false
		if !q.Array {
			show(j)
			continue
		}
		for task := range listing.Tasks(j) {
			show(task)
		}
	}
	if none {
		q.ReportStrangers(filter.Users)
	}
	return q.explainMissing(missing)
}

// collect returns the jobs to show, in order of id.
func (q *queue) collect(list lister) ([]job, error) {
	jobs := []job{}
	err := q.fetch(list, func(j job) { jobs = append(jobs, j) })
	listing.SortByID(jobs)
	return jobs, err
}

// explainMissing says why a job that was named is not listed. As in Slurm, it
// fails only for a lone id that is unknown, which scripts take as its end.
func (q *queue) explainMissing(missing listing.Targets) error {
	lone := len(q.targets) == 1
	if q.Slurm && (!lone || q.Steps != "") {
		return nil
	}
	for _, target := range missing {
		ref := target.Job
		if q.Slurm || ref.Tasks.Len() > 1 {
			ref = proto.JobRef{ID: ref.ID}
		}
		j, err := q.API.Job(q, ref)
		unknown := proto.CodeOf(err) == proto.NotFound
		switch {
		case err != nil && !unknown:
			return err
		case q.Slurm && (unknown || j.State.Ended() && q.now.Sub(j.Ended) > proto.RecentlyEnded):
			fmt.Fprintln(q.Stderr, "slurm_load_jobs error: Invalid job id specified")
			return cli.Status(1)
		case unknown && lone:
			return err
		case unknown:
			q.Warnf("%v", err)
		case !q.Slurm && !q.ended && j.State.Ended():
			q.Notef("job %s has ended (%s); see 'gacct -j %[1]s'", ref, j.State)
		}
	}
	return nil
}
