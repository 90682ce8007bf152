package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/program"
)

// mailTimeout is for one run of the mail program.
const mailTimeout = proto.Minute

// mailer runs the mail program as Slurm runs its MailProg.
type mailer struct {
	*Notifier
	program, domain string
}

// deliver gives each message one try. Trying again is the mail system's work,
// and one bad address must not hold up everyone's mail.
func (m mailer) deliver(ctx context.Context, news []state.News, report reporter) (done int, sent bool) {
	switch i := slices.IndexFunc(news, func(n state.News) bool { return len(n.Mail) > 0 }); {
	case i < 0:
		return len(news), false
	case i > 0:
		return i, false
	}
	e := &news[0].ClusterEvent
	for _, occasion := range news[0].Mail {
		err := m.send(ctx, e, occasion)
		if err != nil && ctx.Err() != nil {
			return 0, false
		}
		if err != nil {
			err = fmt.Errorf("the %s mail of job %d: %w", occasion, e.Job.ID, err)
		}
		report(err)
	}
	return 1, true
}

func (m mailer) send(ctx context.Context, e *proto.ClusterEvent, occasion proto.MailType) error {
	view := m.engine.View()
	l := letter{event: e, occasion: occasion, cluster: view.Site.Settings.ClusterName}
	var err error
	if l.job, err = m.find(e.Job.ID); err != nil {
		return err
	}
	if l.job.IsArray() {
		if l.tasks, err = m.sumUp(l.job.ID); err != nil {
			return err
		}
	}
	to, err := proto.ParseMailAddresses(cmp.Or(l.job.Spec.MailUser, string(l.job.Owner.Name)))
	if err != nil {
		return err
	}
	for i, address := range to {
		if m.domain != "" && !strings.Contains(address, "@") {
			to[i] += "@" + m.domain
		}
	}
	return m.run(ctx, l, strings.Join(to, ","))
}

func (m mailer) find(id proto.JobID) (*state.Job, error) {
	for range 2 { // it may be requeued between the two looks
		if j := m.engine.View().Job(id); j != nil {
			return j, nil
		}
		if j, err := m.store.Ended(proto.JobRef{ID: id}); j != nil || err != nil {
			return j, err
		}
	}
	return nil, errors.New("the job is no longer in the history")
}

func (m mailer) sumUp(array proto.JobID) (exits, error) {
	all := exits{least: 255}
	for j, err := range m.store.EndedTasks(array) {
		if err != nil {
			return all, err
		}
		var exit proto.Exit
		if a := j.Current(); a != nil {
			exit = a.Exit
		}
		if !j.IsArray() {
			all.least, all.most, all.signal = min(all.least, exit.Code), max(all.most, exit.Code), max(all.signal, exit.Signal)
		}
	}
	all.least = min(all.least, all.most)
	return all, nil
}

func (m mailer) run(ctx context.Context, l letter, to string) error {
	ctx, cancel := lingering(ctx)
	defer cancel()
	mail := program.Program{
		Path: m.program, Args: []string{"-s", l.subject(), to}, Env: append(program.Inherited(), l.variables()...),
		Input: l.body(), Timeout: mailTimeout,
	}
	if err := mail.Run(ctx); err != nil {
		return fmt.Errorf("%s %w", m.program, err)
	}
	return nil
}
