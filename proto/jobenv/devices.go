package jobenv

import (
	"cmp"
	"strconv"
	"strings"

	"gangway/gres"
	"gangway/proto"
)

// gpusOf returns a share's whole GPUs, and those of which it has shards.
func (p process) gpusOf(share proto.Share) gres.Set {
	if p.node == nil {
		return share.Devices
	}
	return share.GPUs(p.node.Stocks)
}

// visible returns the GPUs that the process may use.
func (p process) visible() gres.Set {
	share := p.shares[p.index]
	gpus := p.gpusOf(share)
	if p.task == nil || !p.task.Spec.BindGPUs || gpus == 0 {
		return gpus
	}
	// Equal runs of GPUs, or of tasks where those are more.
	n := gpus.Len()
	from := p.task.Local * n / share.Tasks
	to := max(from+1, (p.task.Local+1)*n/share.Tasks)
	return gpus.Lowest(to) &^ gpus.Lowest(from)
}

// OwnGPUs returns the GPUs that a task is taken to work on: all that it sees if
// it is bound or alone on its node, and otherwise the one that LOCAL_RANK picks.
func (t Task) OwnGPUs(node Node) gres.Set {
	gpus := process{node: &node, task: &t, shares: t.Shares, index: t.NodeIndex}.visible()
	if gpus == 0 || t.Spec.BindGPUs || len(t.Ranks) == 1 {
		return gpus
	}
	i := t.Local % gpus.Len()
	return gpus.Lowest(i+1) &^ gpus.Lowest(i)
}

func (p process) addGPUs(v *variables) {
	var uuids, cuda, rocr []string
	var simulated, hasAMD, hasOthers bool
	visible := p.visible()
	for i, d := range p.node.Devices {
		names := &cuda
		if d.Vendor == gres.AMD {
			names, hasAMD = &rocr, true
		} else {
			hasOthers = true
		}
		if visible.Has(i) {
			*names = append(*names, cmp.Or(p.node.GPUNames[i], strconv.Itoa(i)))
			uuids, simulated = append(uuids, string(d.UUID)), simulated || d.Simulated
		}
	}
	// Empty means none; unset would mean all. But HIP picks from what ROCr has
	// left by HIP_VISIBLE_DEVICES or else by CUDA's, so that must be unset, or
	// be overridden by one that keeps everything.
	v.setIf("CUDA_VISIBLE_DEVICES", strings.Join(cuda, ","), len(rocr) == 0 || hasOthers)
	v.setIf("ROCR_VISIBLE_DEVICES", strings.Join(rocr, ","), hasAMD)
	v.setIf("HIP_VISIBLE_DEVICES", (^gres.Set(0)).Lowest(len(rocr)).String(), len(rocr) > 0 && hasOthers)
	v.remove("GPU_DEVICE_ORDINAL")
	v.set("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
	v.set("GANGWAY_GPU_UUIDS", strings.Join(uuids, ","))
	v.setIf("GANGWAY_GPUS_SIMULATED", "1", simulated)
}

// stockPrefix begins the name of each variable that describes a stock.
const stockPrefix = "GANGWAY_GRES_"

// holding is what a process has of one kind of stock.
type holding struct {
	count int
	files []string
}

func (p process) stocks() map[gres.Kind]holding {
	counts := p.shares[p.index].Stocks
	if p.node == nil || counts == nil {
		return nil
	}
	held := map[gres.Kind]holding{}
	for i, stock := range p.node.Stocks {
		if n := counts.At(i); n > 0 {
			h := held[stock.Kind]
			if h.count += n; stock.File != "" {
				h.files = append(h.files, stock.File)
			}
			held[stock.Kind] = h
		}
	}
	return held
}

func (p process) addStocks(v *variables) {
	v.remove(stockPrefix)
	for kind, h := range p.stocks() {
		name := stockPrefix + strings.Map(func(r rune) rune {
			if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
				return r
			}
			return '_'
		}, strings.ToUpper(string(kind)))
		v.number(name, h.count, true)
		v.setIf(name+"_FILES", strings.Join(h.files, ","), len(h.files) > 0)
	}
}
