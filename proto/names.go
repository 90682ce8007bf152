package proto

import (
	"cmp"
	"maps"
	"slices"

	"gangway/proto/lazy"
)

const maxName = 253

var plainName = lazy.Regexp(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`)

// CheckNames refuses a name for a node, a partition or a feature that would not
// survive host lists, constraints and shells.
func CheckNames[S ~string](what string, names ...S) error {
	for _, name := range names {
		if len(name) > maxName || !plainName().MatchString(string(name)) {
			return Errorf(Invalid, "%.80q cannot be a %s name; use letters, digits, '_', '.' and '-'", name, what)
		}
	}
	return nil
}

// CheckNames refuses an inventory with such a name in it.
func (inv *Inventory) CheckNames() error {
	for _, key := range slices.Sorted(maps.Keys(inv.Labels)) {
		if err := CheckNames("label", key, inv.Labels[key]); err != nil {
			return err
		}
	}
	return cmp.Or(CheckNames("feature", inv.Features...), CheckNames("partition", inv.Partitions...), CheckNames("pool", cmp.Or(inv.Pool, "none")))
}
