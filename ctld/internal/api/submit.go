package api

import (
	"bufio"
	"io"
	"slices"
	"strings"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/rest"
)

// Bounds that keep a job's order within one message.
const (
	maxScript      = 4 << 20
	maxEnvironment = 4 << 20
	maxStrings     = 500_000
)

func (s *Server) submit(c call) error {
	sub, err := readSubmission(c)
	if err != nil {
		return err
	}
	command, warnings, err := s.prepare(c, sub, payload{})
	if err != nil {
		return err
	}
	var result state.Result
	if sub.TestOnly {
		result, err = s.ask(c, command)
	} else {
		result, err = s.Engine.Do(command)
	}
	if err != nil {
		return err
	}
	result.Receipt.Warnings = append(warnings, result.Receipt.Warnings...)
	return reply(c, result.Receipt)
}

const (
	shellScript   = "text/x-shellscript"
	byteOrderMark = "\ufeff"
)

// readSubmission also takes a bare script, which no JSON starts like.
func readSubmission(c call) (proto.Submission, error) {
	if c.Header.Get("Content-Type") == codec.MediaType {
		return rest.Read[proto.Submission](c.Request)
	}
	r, body := *c.Request, bufio.NewReader(c.Body)
	r.Body = io.NopCloser(body)
	start, _ := body.Peek(len(byteOrderMark) + 1)
	if !strings.HasPrefix(strings.TrimPrefix(string(start), byteOrderMark), "#") && r.Header.Get("Content-Type") != shellScript {
		return rest.Read[proto.Submission](&r)
	}
	script, err := rest.ReadText(&r)
	return proto.Submission{Script: script}, err
}

func (s *Server) submitStep(c call) error {
	id, err := proto.ParseJobID(c.PathValue("job"))
	if err != nil {
		return proto.Errorf(proto.Invalid, "%v", err)
	}
	sub, err := rest.Read[proto.StepSubmission](c.Request)
	if err != nil {
		return err
	}
	program := sub.Program
	if len(program.Argv) == 0 || !proto.IsWorkDir(program.WorkDir) {
		return proto.Errorf(proto.Invalid, "a step needs a command, and an absolute working directory")
	}
	paths := []string{program.WorkDir, program.Paths.Stdin, program.Paths.Stdout, program.Paths.Stderr}
	if err := checkStrings("command and its environment", slices.Concat(program.Argv, program.Env, paths)); err != nil {
		return err
	}
	result, err := s.Engine.Do(state.SubmitStep{
		Caller: c.Caller, Key: state.HashKey(c.Name, sub.Key), Job: id, Attempt: sub.Attempt,
		Spec: sub.Spec, Program: state.NewBlob(codec.Marshal(program)),
	})
	if err != nil {
		return err
	}
	step, err := s.step(result.Step)
	if err != nil {
		return err
	}
	return reply(c, step)
}

// checkStrings refuses what could not be passed to a program.
func checkStrings(what string, all []string) error {
	if len(all) > maxStrings {
		return proto.Errorf(proto.TooLarge, "the %s has %d entries; the most is %d", what, len(all), maxStrings)
	}
	size := 0
	for _, text := range all {
		if size += len(text) + 1; strings.Contains(text, "\x00") {
			return proto.Errorf(proto.Invalid, "the %s has a NUL byte in it; remove it", what)
		}
	}
	if size > maxEnvironment {
		return proto.Errorf(proto.TooLarge, "the %s takes %d bytes; the most is %d, so pass less with --export", what, size, maxEnvironment)
	}
	return nil
}

// actionChunk keeps an action on a long queue from holding up the engine.
const actionChunk = 500

func (s *Server) act(c call) error {
	action, err := rest.Read[proto.Action](c.Request)
	if err != nil {
		return err
	}
	refs, swept := action.Jobs.Jobs, len(action.Jobs.Jobs) == 0
	if swept {
		if len(action.Jobs.Query().Encode()) == 0 {
			return proto.Errorf(proto.Invalid, "no jobs are selected; give ids or a filter")
		}
		refs = s.sweep(c, action.Jobs)
	}
	s.auditAction(c, action, refs)
	var total proto.ActionResult
	for first := true; first || len(refs) > 0; first = false { // even with no jobs, so that the action is checked
		n := min(len(refs), actionChunk)
		action.Jobs.Jobs, refs = refs[:n], refs[n:]
		result, err := s.Engine.Do(state.Act{Caller: c.Caller, Action: action, Swept: swept})
		if err != nil {
			return err
		}
		total.Done, total.Refused = total.Done+result.Action.Done, append(total.Refused, result.Action.Refused...)
	}
	return reply(c, total)
}

// sweep lists the jobs and whole arrays that have a record matching f. The
// machine matches again, since tasks may start meanwhile. The newest come
// first, so that ending a running job does not start one that is about to go.
func (s *Server) sweep(c call, f proto.JobFilter) (refs []proto.JobRef) {
	seen := map[proto.JobID]bool{}
	for j := range s.Engine.View().Matching(f, 0) {
		if c.Controls(&j.Job) && !seen[j.Root()] {
			seen[j.Root()], refs = true, append(refs, proto.JobRef{ID: j.Root()})
		}
	}
	slices.Reverse(refs)
	return refs
}
