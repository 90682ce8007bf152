// Package sim declares simulated GPUs, for clusters that have no real ones.
package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"gangway/gres"
)

const spelling = `^(?:([^:]+):)??([0-9]+)(?::([1-9][0-9]{0,6})([mg])(?:i?b)?)?$`

// gibibytes has the memory of well-known types, as it is advertised.
var gibibytes = map[string]int64{
	"t4": 16, "v100": 32, "a10": 24, "a10g": 24, "l4": 24, "a30": 24, "a40": 48, "l40": 48, "l40s": 48, "a6000": 48,
	"a100": 80, "h100": 80, "gh200": 96, "h200": 141, "b200": 180, "rtx3090": 24, "rtx4090": 24, "rtx5090": 32,
	"mi210": 64, "mi300x": 192, "mi325x": 256,
}

const usualGiB = 16

// GPUs returns the simulated GPUs that spec, [TYPE:]COUNT[:SIZE], declares for
// a node. The same node and position always have the same UUID.
func GPUs(node, spec string) ([]gres.Device, error) {
	parts := regexp.MustCompile(spelling).FindStringSubmatch(strings.ToLower(spec))
	if parts == nil || !askable(cmp.Or(parts[1], "sim")) {
		return nil, fmt.Errorf("%q is not a number of simulated GPUs; write [TYPE:]COUNT[:SIZE], such as 4, h100:8 or a100:2:40G", spec)
	}
	count, err := strconv.Atoi(parts[2])
	if err != nil || count > gres.MaxDevices {
		return nil, fmt.Errorf("%s simulated GPUs asked; a node has %d at most", parts[2], gres.MaxDevices)
	}
	typ := cmp.Or(parts[1], "sim")
	memory, _ := strconv.ParseInt(parts[3], 10, 64)
	if parts[4] != "m" {
		memory = cmp.Or(memory, gibibytes[typ], usualGiB) << 10
	}
	devices := make([]gres.Device, count)
	for i := range devices {
		h := sha256.Sum256(fmt.Appendf(nil, "%s/%d", node, i))
		devices[i] = gres.Device{
			Kind: gres.GPU, Type: typ, Model: "Simulated GPU", MemoryMiB: memory, Minor: -1, Simulated: true,
			UUID: gres.UUID(fmt.Sprintf("SIM-%x-%x-%x-%x-%x", h[:4], h[4:6], h[6:8], h[8:10], h[10:16])),
		}
	}
	return devices, nil
}

// askable reports whether a type survives being asked for: "gpu:4" would be read as a count.
func askable(typ string) bool {
	request, _ := gres.ParseRequest("gpu:" + typ)
	return request.Type == typ && gres.ValidName(typ)
}
