package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// parser reads layers of words and hands kong one plain command line.
type parser struct {
	command *Command
	ctx     *Context
	grammar Runner
	// kong models narrowed, or the whole grammar if that is nil.
	kong     *kong.Kong
	narrowed *narrowed
	mentions mentions
	// node is the subcommand that has been reached, and options are its own.
	node    *kong.Node
	options options

	// layers are in order of strength. The command line is not among them.
	layers [][]setting
	// typed are the command line's settings, and line is all of it, respelt.
	typed []setting
	line  []string
}

func (p *parser) model(n *narrowed) {
	var grammar any = p.grammar
	if p.narrowed = n; n != nil {
		grammar = n.standIn.Interface()
	}
	p.kong = kong.Must(grammar, append(mappers(), kong.NoDefaultHelp(), kong.WithHyphenPrefixedParameters(true))...)
	p.enter(p.kong.Model.Node)
}

// narrowly has read go through words with no more of the grammar than they
// concern. That is enough if they only set its options. Help, a mistake or a
// foreign option must be seen against all the others, and so is read again.
func (p *parser) narrowly(words []Word, read func() ([]setting, error)) error {
	p.mentions.addWords(words)
	if n := narrow(p.grammar, &p.mentions); n != nil {
		p.model(n)
		if settings, err := read(); err == nil && !slices.ContainsFunc(settings, func(s setting) bool { return s.flag == nil }) {
			return nil
		}
	}
	p.model(nil)
	_, err := read()
	return err
}

func (p *parser) enter(node *kong.Node) {
	p.node, p.options = node, optionsOf(node, p.command.Foreign)
}

// parse fills the grammar, unless --help or one of its kin was asked for.
func (p *parser) parse() (asked *Option, err error) {
	words := make([]Word, len(p.ctx.Args))
	for i, arg := range p.ctx.Args {
		words[i].Text = arg
	}
	p.mentions.addVariables(os.Environ(), p.command.Prefixes)
	err = p.narrowly(words, func() ([]setting, error) {
		p.readVariables()
		asked, err = p.readLine(words)
		return append(slices.Concat(p.layers...), p.typed...), err
	})
	if asked != nil || err != nil {
		return asked, err
	}
	for _, layer := range append(slices.Clip(p.layers), p.typed) {
		if err := p.check(layer); err != nil {
			return nil, err
		}
	}
	return nil, p.apply()
}

func (p *parser) readVariables() {
	if p.layers = nil; p.mentions.variables == nil {
		return
	}
	for _, prefix := range p.command.Prefixes {
		p.layers = append(p.layers, p.options.variables(prefix))
	}
}

// readLine moves the command line's options ahead of its arguments.
func (p *parser) readLine(words []Word) (asked *Option, err error) {
	p.typed, p.line = nil, nil
	var arguments []string
	for len(words) > 0 && words[0].Text != "--" && !p.node.Passthrough {
		text := words[0].Text
		if isOption(text) {
			settings, rest, err := p.options.read(words)
			if _, unknown := errors.AsType[unknownOption](err); unknown && p.passthrough(len(arguments)) == kong.PassThroughModeAll {
				break
			}
			if err != nil {
				return nil, mistake("", text, err)
			}
			p.typed, words = append(p.typed, settings...), rest
			for _, s := range settings {
				if s.flag != nil {
					p.line = append(p.line, s.String())
				} else if s.foreign == nil {
					return s.Option, nil
				}
			}
			continue
		}
		if resemblesOption(text) {
			return nil, mistake("", text, fmt.Errorf("%q is not an option", text))
		}
		if child := p.child(text); child != nil && len(arguments) == len(p.node.Positional) {
			p.line, arguments, words = slices.Concat(p.line, arguments, []string{text}), nil, words[1:]
			p.ctx.Subcommand = strings.TrimSpace(p.ctx.Subcommand + " " + child.Name)
			p.enter(child)
			continue
		}
		if p.passthrough(len(arguments)) != kong.PassThroughModeNone {
			break
		}
		arguments, words = append(arguments, text), words[1:]
	}
	rest := p.ctx.Args[len(p.ctx.Args)-len(words):]
	if len(rest) > 0 && rest[0] == "--" && p.passthrough(len(arguments)) == kong.PassThroughModeNone {
		p.line, rest = append(p.line, "--"), rest[1:] // kong would end a list of arguments at it
	}
	p.line = slices.Concat(p.line, arguments, rest)
	return nil, nil
}

func (p *parser) child(name string) *kong.Node {
	for _, child := range p.node.Children {
		if child.Name == name || slices.Contains(child.Aliases, name) {
			return child
		}
	}
	return nil
}

// passthrough returns the mode of the argument at that position.
func (p *parser) passthrough(position int) kong.PassthroughMode {
	if arguments := cmp.Or(p.node.DefaultCmd, p.node).Positional; position < len(arguments) {
		return arguments[position].PassthroughMode
	}
	return kong.PassThroughModeNone
}

// variables returns the settings that the environment makes under a prefix.
func (all options) variables(prefix string) (layer []setting) {
	for _, o := range all {
		if o.variable() == "" {
			continue
		}
		s := setting{Option: o, place: prefix + o.variable()}
		s.value, s.valued = os.LookupEnv(s.place)
		switch n, err := strconv.Atoi(s.value); {
		case !s.valued, s.value == "" && o.Arity == RequiredValue:
			continue
		case o.Arity == NoValue && (s.value == "" || err == nil && n != 0):
			s.valued = false
		case s.value == "" && o.flag != nil:
			s.value = o.flag.Tag.Get("implied")
		}
		layer = append(layer, s)
	}
	return layer
}

// check finds what is wrong in one layer while it can still say where.
func (p *parser) check(layer []setting) error {
	for i, s := range layer {
		switch {
		case s.foreign != nil && s.foreign.Refused:
			return errors.New(at(s.place, fmt.Sprintf("--%s is not supported: %s", s.Name(), s.foreign.Why)))
		case s.foreign != nil:
			p.ctx.Warnf("%s", at(s.place, fmt.Sprintf("--%s has no effect: %s", s.Name(), s.foreign.Why)))
			continue
		case s.flag == nil:
			return errors.New(at(s.place, fmt.Sprintf("--%s belongs on the command line; remove it here", s.Name())))
		}
		if err := s.decode(); err != nil {
			return mistake(s.place, s.value, fmt.Errorf("--%s: %w", s.Name(), err))
		}
		if j := slices.IndexFunc(layer[:i], func(earlier setting) bool { return s.excludes(earlier.Option) }); j >= 0 {
			return errors.New(at(s.place, fmt.Sprintf("--%s conflicts with %s; keep one of them", s.Name(), layer[j].cite())))
		}
		if cause := pastedInto(s.value); cause != "" {
			p.ctx.Warnf("%s", at(s.place, fmt.Sprintf("the value of --%s is taken as written, but it has %s", s.Name(), cause)))
		}
	}
	return nil
}

func (s setting) cite() string {
	if s.place == "" {
		return "--" + s.Name()
	}
	return fmt.Sprintf("--%s (%s)", s.Name(), s.place)
}

// decode tries the value on a scratch field.
func (s setting) decode() error {
	if !s.valued {
		return nil
	}
	if s.flag.Enum != "" && s.flag.Target.Kind() == reflect.String && !s.flag.EnumMap()[s.value] {
		return fmt.Errorf("%q is not one of %s", s.value, strings.Join(s.Choices(), ", "))
	}
	scan, scratch := kong.ScanAsType(kong.FlagValueToken, s.value), reflect.New(s.flag.Target.Type()).Elem()
	if scratch.Kind() == reflect.Pointer {
		scratch.Set(reflect.New(scratch.Type().Elem()))
	}
	err := s.flag.Mapper.Decode(&kong.DecodeContext{Value: s.flag.Value, Scan: scan}, scratch)
	if err != nil && s.flag.Target.Kind() == reflect.Bool && s.Arity == NoValue {
		return fmt.Errorf("it takes no value, but was given %q", s.value)
	}
	return err
}

// inForce returns the settings below the command line that nothing replaces.
func (p *parser) inForce() (kept []setting) {
	for _, layer := range slices.Backward(p.layers) {
		stronger := slices.Concat(kept, p.typed)
		kept = append(slices.DeleteFunc(slices.Clone(layer), func(s setting) bool {
			return s.flag == nil || slices.ContainsFunc(stronger, func(t setting) bool { return s.same(t.Option) || s.excludes(t.Option) })
		}), kept...)
	}
	return kept
}

func (p *parser) apply() error {
	var line []string
	for _, s := range p.inForce() {
		line = append(line, s.String())
	}
	_, err := p.kong.Parse(append(line, p.line...))
	if p.narrowed != nil {
		p.narrowed.handBack()
	}
	for _, arg := range p.kong.Model.Positional {
		if err != nil && err.Error() == `expected "<`+arg.Name+`>"` {
			return fmt.Errorf("%s is missing; give %s", strings.ToUpper(arg.Name), strings.ToLower(strings.TrimSuffix(arg.Help, ".")))
		}
	}
	return err
}

// Given reports whether the option of that long name is set, and where: the
// place is empty for the command line.
func (c *Context) Given(name string) (place string, given bool) {
	s, given := c.setting(name)
	return s.place, given
}

// setting returns the strongest setting of the option of that long name.
func (c *Context) setting(name string) (setting, bool) {
	for _, s := range slices.Backward(append(c.parser.inForce(), c.parser.typed...)) {
		if s.Name() == name {
			return s, true
		}
	}
	return setting{}, false
}

// Cite names an option for a message: "--nodes", or "job.sh:3: --nodes".
func (c *Context) Cite(name string) string {
	place, _ := c.Given(name)
	return at(place, "--"+name)
}
