package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"gangway/proto/suggest"
)

// Foreign declares options of Slurm that Gangway does not carry out. They are
// not in the grammar, so they cost no start-up time. An option that the
// grammar does have is passed over, so that commands can share a table.
type Foreign struct {
	// Options are separated by spaces. "-L/--licenses=" takes a value,
	// "--propagate[=]" may take one, and "--reboot" takes none.
	Options string
	// Why completes "--reboot has no effect: " or "--reboot is not supported: ".
	Why string
	// Refused makes the options errors. Otherwise they are warned about.
	Refused bool
	// Ours marks options of another of our commands, which Slurm lacks.
	Ours bool
}

// Arity says whether an option takes a value.
type Arity int

// The arities. An optional value must be attached: --nice=5, -K0.
const (
	NoValue Arity = iota
	RequiredValue
	OptionalValue
)

// Option is one option of a command.
type Option struct {
	// Names are the long names, without dashes. The first is the main one.
	Names                    []string
	Short                    rune
	Arity                    Arity
	Placeholder, Help, Group string

	// One of flag and foreign is set, or neither for --help and its kin.
	flag    *kong.Flag
	foreign *Foreign
}

// Name is the main long name.
func (o *Option) Name() string { return o.Names[0] }

// Synopsis is how the option is written: -t, --time=TIME.
func (o *Option) Synopsis() string {
	text := "--" + strings.Join(o.Names, ", --") + [...]string{"", "=" + o.Placeholder, "[=" + o.Placeholder + "]"}[o.Arity]
	if o.Short != 0 {
		return fmt.Sprintf("-%c, %s", o.Short, text)
	}
	return text
}

// Choices are the values that the option takes, if they are few.
func (o *Option) Choices() []string {
	switch {
	case o.flag != nil && o.flag.Enum != "":
		return slices.DeleteFunc(o.flag.EnumSlice(), func(choice string) bool { return choice == "" })
	case strings.Contains(o.Placeholder, "|") && o.Placeholder == strings.ToLower(o.Placeholder):
		return strings.Split(o.Placeholder, "|")
	}
	return nil
}

// variable is the name of the option's variable, without a prefix.
func (o *Option) variable() string {
	switch {
	case o.foreign != nil:
		return strings.ToUpper(strings.ReplaceAll(o.Name(), "-", "_"))
	case o.flag != nil && o.Name() == o.flag.Name:
		return o.flag.Tag.Get("var")
	}
	return ""
}

func (o *Option) ours() bool {
	return o.flag != nil && o.flag.Tag.Has("ours") || o.foreign != nil && o.foreign.Ours
}

// same goes by name, as layers may have been read with different models of the grammar.
func (o *Option) same(other *Option) bool {
	return o.flag != nil && other.flag != nil && o.flag.Name == other.flag.Name
}

// excludes reports whether o and other are different options of one xor group.
func (o *Option) excludes(other *Option) bool {
	return o.flag != nil && other.flag != nil && !o.same(other) &&
		slices.ContainsFunc(o.flag.Xor, func(group string) bool { return slices.Contains(other.flag.Xor, group) })
}

// options are all those that may be given at one point of a command line.
type options []*Option

func optionsOf(node *kong.Node, foreign []Foreign) options {
	if node.DefaultCmd != nil && node.DefaultCmd.Tag.Default == "withargs" {
		node = node.DefaultCmd
	}
	var all options
	for _, flag := range slices.Concat(node.AllFlags(false)...) {
		all = append(all, fromFlag(flag))
		if negation := flag.Tag.Negatable; negation != "" {
			if negation == "_" { // kong's mark for the usual spelling
				negation = "no-" + flag.Name
			}
			all = append(all, &Option{Names: []string{negation}, Help: "The opposite of --" + flag.Name + ".", flag: flag})
		}
	}
	for i := range foreign {
		for spelling := range strings.FieldsSeq(foreign[i].Options) {
			all.offer(fromSpelling(spelling, &foreign[i]))
		}
	}
	all.offer(&Option{Names: []string{"help"}, Short: 'h', Help: "Show this help."})
	all.offer(&Option{Names: []string{"usage"}, Help: "Show the options in brief."})
	all.offer(&Option{Names: []string{"version"}, Short: 'V', Help: "Show the version."})
	return all
}

func fromFlag(flag *kong.Flag) *Option {
	o := &Option{
		Names: append([]string{flag.Name}, flag.Aliases...), Short: flag.Short, Arity: RequiredValue,
		Placeholder: cmp.Or(flag.PlaceHolder, strings.ToUpper(flag.Name)), Help: flag.Help, Group: flag.Tag.Group, flag: flag,
	}
	switch {
	case flag.Tag.Has("implied"):
		o.Arity = OptionalValue
	case flag.IsBool() || flag.IsCounter():
		o.Arity = NoValue
	}
	return o
}

func fromSpelling(spelling string, foreign *Foreign) *Option {
	o := &Option{foreign: foreign, Placeholder: "VALUE"}
	if short, long, found := strings.Cut(spelling, "/"); found {
		o.Short, spelling = rune(short[1]), long
	}
	switch {
	case strings.HasSuffix(spelling, "[=]"):
		o.Arity = OptionalValue
	case strings.HasSuffix(spelling, "="):
		o.Arity = RequiredValue
	}
	o.Names = []string{strings.Trim(spelling, "-[=]")}
	return o
}

// offer adds o, with whichever of its names are still free.
func (all *options) offer(o *Option) {
	if all.named(o.Name()) != nil {
		return
	}
	if all.lettered(o.Short) != nil {
		o.Short = 0
	}
	*all = append(*all, o)
}

func (all options) named(name string) *Option {
	return all.first(func(o *Option) bool { return slices.Contains(o.Names, name) })
}

func (all options) lettered(letter rune) *Option {
	return all.first(func(o *Option) bool {
		return letter != 0 && (o.Short == letter || slices.Contains(o.Names, string(letter)))
	})
}

func (all options) first(match func(*Option) bool) *Option {
	if i := slices.IndexFunc(all, match); i >= 0 {
		return all[i]
	}
	return nil
}

// abbreviated finds the option that name is, or is the only beginning of.
func (all options) abbreviated(name string) (*Option, error) {
	if o := all.named(name); o != nil {
		return o, nil
	}
	var begun options
	var matches []string
	for _, o := range all {
		if i := slices.IndexFunc(o.Names, func(long string) bool { return strings.HasPrefix(long, name) }); i >= 0 && name != "" {
			begun, matches = append(begun, o), append(matches, "--"+o.Names[i])
		}
	}
	if len(begun) > 1 { // what Slurm takes for --requeue must not become ambiguous here
		begun = slices.DeleteFunc(begun, (*Option).ours)
	}
	switch {
	case matches == nil:
		return nil, unknownOption{"--" + name, all.nearest(name)}
	case len(begun) == 1:
		return begun[0], nil
	}
	slices.Sort(matches)
	return nil, fmt.Errorf("--%s is ambiguous; write one of %s", name, strings.Join(matches, ", "))
}

// nearest returns the long name that a misspelt one may stand for, or "".
func (all options) nearest(name string) string {
	var names []string
	for _, o := range all {
		names = append(names, o.Names...)
	}
	if nearest, found := suggest.Nearest(name, names); found {
		return nearest
	}
	// Other batch systems' names often end in ours: --walltime, --num-nodes.
	if i := slices.IndexFunc(names, func(n string) bool { return len(n) > 2 && strings.HasSuffix(name, n) }); i >= 0 {
		return names[i]
	}
	return ""
}

type unknownOption struct{ typed, nearest string }

func (e unknownOption) Error() string {
	if e.nearest != "" {
		return fmt.Sprintf("unknown option %s; did you mean --%s?", e.typed, e.nearest)
	}
	return fmt.Sprintf("unknown option %s; --help lists the options", e.typed)
}
