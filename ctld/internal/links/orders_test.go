package links

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/link"
)

// gangOrders returns the orders that assign a job, and then a step, to so many nodes.
func gangOrders(nodes int, script, env, program state.Digest) (orders []state.Order) {
	job, step := new(link.Assignment), new(link.StepAssignment)
	for i := range nodes {
		step.Step.Shares = append(step.Step.Shares, proto.Share{Node: proto.NodeName(fmt.Sprintf("gpu%04d", i)), Tasks: 8, CPUs: 64, Memory: 1 << 19, Devices: 0xff})
		job.Peers = append(job.Peers, fmt.Sprintf("10.1.%d.%d:7818", i/250, i%250))
	}
	job.Job.Attempts = []proto.Attempt{{Shares: step.Step.Shares}}
	for _, share := range step.Step.Shares {
		orders = append(orders,
			state.Order{Node: share.Node, Order: link.Order{Want: link.Prepared, Job: job}},
			state.Order{Node: share.Node, Order: link.Order{Want: link.Prepared, Step: step}, Program: program})
	}
	orders[0].Script, orders[0].Env = script, env
	return orders
}

func TestAGangsNodesGetTheSameWhetherOrNotItIsPacked(t *testing.T) {
	script, env := state.NewBlob([]byte("#!/bin/sh")), state.NewBlob(codec.Marshal([]string{"SECRET=1"}))
	program := state.NewBlob(codec.Marshal(proto.Program{Env: []string{"A=1"}}))
	stored := map[state.Digest][]byte{script.Digest: script.Data, env.Digest: env.Data, program.Digest: program.Data}
	plain := blobs(func(d state.Digest) ([]byte, error) { return stored[d], nil })
	for _, nodes := range []int{2, largeGang, 200} {
		reads, sent, unpacked := 0, 0, 0
		p := newPacker(func(d state.Digest) ([]byte, error) { reads++; return stored[d], nil })
		for i, o := range gangOrders(nodes, script.Digest, env.Digest, program.Digest) {
			got, err := p.blobs.wireForm(p.prepare(o))
			want, _ := plain.complete(o)
			sent, unpacked = sent+len(codec.Marshal(got)), unpacked+len(codec.Marshal(want))
			if err := errors.Join(err, got.Unpack()); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("order %d of %d nodes: %v\n got %+v\nwant %+v", i, nodes, err, got, want)
			}
			if got.Job != nil && (got.Job.Env != nil) != (i == 0) || got.Step != nil && got.Step.Program.Env == nil {
				t.Fatalf("order %d of %d nodes has the wrong content: %+v", i, nodes, got)
			}
		}
		if nodes == 200 && (reads > 5 || sent > unpacked/5) {
			t.Errorf("%d reads of the store, and %d bytes in place of %d", reads, sent, unpacked)
		}
	}
}

func TestEveryNodeOfAGangHearsOfABlobThatCannotBeRead(t *testing.T) {
	broken := errors.New("the disk is broken")
	p := newPacker(func(state.Digest) ([]byte, error) { return nil, broken })
	for _, o := range gangOrders(largeGang, state.Digest{1}, state.Digest{2}, state.Digest{3}) {
		if _, err := p.blobs.wireForm(p.prepare(o)); !errors.Is(err, broken) {
			t.Fatalf("%s: %v", o.Node, err)
		}
	}
}
