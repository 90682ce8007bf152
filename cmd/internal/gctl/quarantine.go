package gctl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gangway/cmd/internal/cli"
	columns "gangway/cmd/internal/table"
	"gangway/cmd/internal/table/short"
	"gangway/gres"
	"gangway/proto"
)

// pick is some GPUs of one node. With none, it is the node as a whole.
type pick struct {
	node *proto.Node
	gpus gres.Set
}

// pickGPUs reads UUID or NODES [GPUS] from the start of words.
func (c *call) pickGPUs(words []string) (picks []pick, rest []string, err error) {
	named, err := c.nodesByName()
	if err != nil {
		return nil, nil, err
	}
	for _, n := range named {
		if i := position(n, gres.UUID(words[0])); i >= 0 {
			return []pick{{n, gres.SetOf(i)}}, words[1:], nil
		}
	}
	nodes, err := chooseNodes(named, words[0])
	if err != nil {
		return nil, nil, fmt.Errorf("%w, and 'ginfo --gpus --long' the UUIDs of their GPUs", err)
	}
	if words[0] == "" || nodes == nil {
		return nil, nil, errNoNodes
	}
	for _, n := range nodes {
		p := pick{node: n}
		if len(words) > 1 {
			if p.gpus, err = parseGPUs(n, words[1]); err != nil {
				return nil, nil, err
			}
		}
		picks = append(picks, p)
	}
	return picks, words[min(2, len(words)):], nil
}

func position(n *proto.Node, uuid gres.UUID) int {
	return slices.IndexFunc(n.Devices, func(d gres.Device) bool { return uuid != "" && strings.EqualFold(string(d.UUID), string(uuid)) })
}

// parseGPUs reads "all", or a list of indices, ranges and UUIDs.
func parseGPUs(n *proto.Node, list string) (gpus gres.Set, err error) {
	if len(n.Devices) == 0 {
		return 0, fmt.Errorf("node %s has no GPUs", n.Name)
	}
	if strings.EqualFold(list, "all") {
		return (^gres.Set(0)).Lowest(len(n.Devices)), nil
	}
	for item := range strings.SplitSeq(list, ",") {
		if i := position(n, gres.UUID(item)); i >= 0 {
			gpus |= gres.SetOf(i)
			continue
		}
		indices, err := proto.ParseIndexSet(item)
		if err != nil || indices.Filter(func(i int) bool { return i >= len(n.Devices) }).Len() > 0 {
			return 0, fmt.Errorf("node %s has no GPU %q; write indices from 0 to %d, UUIDs, or all", n.Name, item, len(n.Devices)-1)
		}
		for i := range indices.All() {
			gpus |= gres.SetOf(i)
		}
	}
	return gpus, nil
}

func (c *call) quarantine(words []string) error {
	picks, rest, err := c.pickGPUs(words)
	if err != nil {
		return err
	}
	reason := strings.TrimSpace(strings.Join(rest, " "))
	if reason == "" {
		return cli.Usagef("say why, as in %s quarantine %s overheats", c.Name, strings.TrimSpace(strings.Join(words, " ")))
	}
	return c.changeGPUs(picks, proto.NodeChange{Verb: proto.QuarantineGPUs, Reason: reason})
}

func (c *call) lift(words []string) error {
	picks, rest, err := c.pickGPUs(words)
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return cli.Usagef("%q follows a UUID; write %s lift UUID, or %[2]s lift NODES [GPUS]", rest[0], c.Name)
	}
	if picks = slices.DeleteFunc(picks, func(p pick) bool { return !p.quarantined() }); len(picks) == 0 {
		return fmt.Errorf("%s has no quarantine to lift; '%s show quarantines' lists them", strings.Join(words, " "), c.Name)
	}
	return c.changeGPUs(picks, proto.NodeChange{Verb: proto.LiftGPUs})
}

func (p pick) quarantined() bool {
	return slices.ContainsFunc(p.node.Quarantines, func(q proto.Quarantine) bool {
		i := position(p.node, q.GPU)
		return p.gpus == 0 || i >= 0 && p.gpus.Has(i)
	})
}

// changeGPUs makes one change for each run of nodes with the same GPUs.
func (c *call) changeGPUs(picks []pick, change proto.NodeChange) error {
	for i, p := range picks {
		change.Nodes, change.GPUs = append(change.Nodes, p.node.Name), p.gpus
		if i+1 < len(picks) && picks[i+1].gpus == p.gpus {
			continue
		}
		if err := c.client.ChangeNodes(c, change); err != nil {
			return err
		}
		change.Nodes = nil
	}
	return nil
}

// quarantined is a line of 'show quarantines'.
type quarantined struct {
	Node proto.NodeName `json:"node"`
	// Index is nil for a GPU that the node no longer has.
	Index *int   `json:"index"`
	Type  string `json:"type,omitzero"`
	proto.Quarantine
}

func (c *call) showQuarantines(words []string) error {
	named, err := c.nodesByName()
	if err != nil {
		return err
	}
	nodes, err := chooseNodes(named, strings.Join(words, ","))
	if err != nil {
		return err
	}
	var rows []quarantined
	for _, n := range nodes {
		for _, q := range n.Quarantines {
			row := quarantined{Node: n.Name, Quarantine: q}
			if i := position(n, q.GPU); i >= 0 {
				row.Index, row.Type = &i, n.Devices[i].Type
			}
			rows = append(rows, row)
		}
	}
	switch {
	case c.JSON:
		return printList(c, "quarantines", rows)
	case rows == nil:
		return c.println("No GPU is quarantined")
	}
	layout := columns.Fields[quarantined]{
		{Name: "Node", Value: func(q quarantined) string { return string(q.Node) }},
		{Name: "GPU", Numeric: true, Value: func(q quarantined) string {
			if q.Index == nil {
				return "gone"
			}
			return strconv.Itoa(*q.Index)
		}},
		{Name: "Type", Value: func(q quarantined) string { return q.Type }},
		{Name: "UUID", Value: func(q quarantined) string { return string(q.GPU) }},
		{Name: "Since", Value: func(q quarantined) string { return q.Note.At.String() }},
		{Name: "By", Value: func(q quarantined) string { return string(cmp.Or(q.Note.By, "gctld")) }},
		{Name: "Reason", Value: func(q quarantined) string { return q.Note.Text }},
	}.Fit("all")
	layout.Palette = c.Palette()
	return short.Write(c.Stdout, layout, rows)
}
