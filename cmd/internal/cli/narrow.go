package cli

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// mentions are all that one run's words and variables could mean as options.
// They err on the side of more: a script's arguments are among them.
type mentions struct {
	// beginnings are of long names, squashed.
	beginnings []string
	letters    string
	// variables lack their prefix.
	variables []string
}

func (m *mentions) addWords(words []Word) {
	for _, word := range words {
		if long, found := strings.CutPrefix(word.Text, "--"); found && long != "" {
			name, _, _ := strings.Cut(long, "=")
			m.beginnings = append(m.beginnings, squash(name))
		} else if isOption(word.Text) {
			m.letters += word.Text[1:]
		}
	}
}

func (m *mentions) addVariables(environ, prefixes []string) {
	for _, variable := range environ {
		for _, prefix := range prefixes {
			if rest, found := strings.CutPrefix(variable, prefix); found {
				name, _, _ := strings.Cut(rest, "=")
				m.variables = append(m.variables, name)
			}
		}
	}
}

// squash makes a field's name and the option's that kong derives from it alike.
func squash(name string) string { return strings.ToLower(strings.ReplaceAll(name, "-", "")) }

// concern reports whether a field of a grammar could take part in the run.
func (m *mentions) concern(field reflect.StructField) bool {
	if hasTag(field, "arg", "default", "required", "negatable") || slices.Contains(m.variables, field.Tag.Get("var")) {
		return true
	}
	for name := range strings.SplitSeq(field.Name+","+field.Tag.Get("name")+","+field.Tag.Get("aliases")+","+field.Tag.Get("short"), ",") {
		if len(name) == 1 && strings.Contains(m.letters, name) {
			return true
		}
		if name = squash(name); slices.ContainsFunc(m.beginnings, func(b string) bool { return strings.HasPrefix(name, b) }) {
			return true
		}
	}
	return false
}

func hasTag(field reflect.StructField, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		if !strings.Contains(string(field.Tag), key+`:"`) { // which is far quicker than Lookup
			return false
		}
		_, has := field.Tag.Lookup(key)
		return has
	})
}

// narrowed stands in for a grammar, with only the fields that a run concerns.
// Kong takes longer to model all of gsub's options than the job takes to submit.
type narrowed struct {
	fields []reflect.StructField
	// originals are the grammar's own fields, and standIn has one for each.
	originals []reflect.Value
	standIn   reflect.Value
}

// narrow returns nil for a grammar with subcommands or prefixes.
func narrow(grammar Runner, m *mentions) *narrowed {
	n := new(narrowed)
	if !n.gather(reflect.ValueOf(grammar).Elem(), m) {
		return nil
	}
	n.standIn = reflect.New(reflect.StructOf(n.fields))
	return n
}

func (n *narrowed) gather(grammar reflect.Value, m *mentions) (flat bool) {
	for field, value := range grammar.Fields() {
		switch {
		case hasTag(field, "cmd", "prefix"):
			return false
		case field.Anonymous || hasTag(field, "embed"):
			if value.Kind() != reflect.Struct || !n.gather(value, m) {
				return false
			}
		case field.IsExported() && m.concern(field):
			if hasTag(field, "name") { // two embedded structs may then have it
				field.Name += strconv.Itoa(len(n.fields))
			}
			n.fields, n.originals = append(n.fields, field), append(n.originals, value)
		}
	}
	return true
}

// handBack gives the grammar what was parsed.
func (n *narrowed) handBack() {
	for i, original := range n.originals {
		original.Set(n.standIn.Elem().Field(i))
	}
}
