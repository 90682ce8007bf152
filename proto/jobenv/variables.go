package jobenv

import (
	"slices"
	"strconv"
	"strings"
)

// variables are those that Gangway sets, or removes, for one process.
type variables struct {
	// names are all of them, and entries has NAME=VALUE for those that are set.
	names, entries []string
}

func newVariables() *variables {
	const about = 128
	return &variables{make([]string, 0, about), make([]string, 0, about)}
}

func (v *variables) set(name, value string) { v.setIf(name, value, true) }

func (v *variables) remove(names ...string) { v.names = append(v.names, names...) }

// setIf removes a variable that is not wanted.
func (v *variables) setIf(name, value string, wanted bool) {
	if v.remove(name); wanted {
		v.entries = append(v.entries, name+"="+value)
	}
}

// setOrRemove removes a variable that would be empty.
func (v *variables) setOrRemove(name, value string) { v.setIf(name, value, value != "") }

func (v *variables) number(name string, n int, wanted bool) { v.setIf(name, strconv.Itoa(n), wanted) }

// over lays the variables over an inherited environment.
func (v *variables) over(inherited []string) []string {
	anyStock := slices.Contains(v.names, stockPrefix) // which stands for all such names
	env := make([]string, 0, len(inherited)+len(v.entries))
	for _, entry := range inherited {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(v.names, name) && (!anyStock || !strings.HasPrefix(name, stockPrefix)) {
			env = append(env, entry)
		}
	}
	return append(env, v.entries...)
}

// Lookup returns a variable's value in env, or "".
func Lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if isNamed(entry, name) {
			return entry[min(len(name)+1, len(entry)):]
		}
	}
	return ""
}

// With returns a copy of env with one variable set.
func With(env []string, name, value string) []string {
	others := append(make([]string, 0, len(env)+1), env...)
	return append(slices.DeleteFunc(others, func(entry string) bool { return isNamed(entry, name) }), name+"="+value)
}

func isNamed(entry, name string) bool {
	rest, ok := strings.CutPrefix(entry, name)
	return ok && (rest == "" || rest[0] == '=')
}
