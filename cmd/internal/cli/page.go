package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// Page is all that there is to say about a command under one of its names.
// Help, man pages and completion are made from it.
type Page struct {
	Name, Summary, Description string
	// Synopsis is what follows the name on a command line.
	Synopsis    string
	Options     []*Option
	Subcommands []Page
	Sections    []Section
	Examples    []Example
}

// Section is a titled list of terms.
type Section struct {
	Title   string
	Entries []Entry
	// Reference marks a section that is for the man page alone.
	Reference bool
}

// Entry is a term and its meaning.
type Entry struct{ Term, Text string }

// Page describes the command under the given name.
func (c *Command) Page(name string) Page {
	p := &parser{command: c, ctx: &Context{Name: name, Slurm: name == c.SlurmName}, grammar: c.New()}
	p.model(nil)
	return p.page(p.node)
}

func (p *parser) page(node *kong.Node) Page {
	c := p.command
	page := Page{Name: p.ctx.Name, Summary: c.Summary, Description: strings.TrimSpace(c.Description), Examples: c.Examples, Synopsis: "[OPTIONS]"}
	if node.Parent != nil {
		page.Summary, page.Description, page.Examples = node.Help, node.Detail, nil
		page.Name += commandPath(node)
	} else if p.ctx.Slurm && c.Name != "" {
		page.Description = strings.TrimSpace(page.Description + "\n\n" + c.SlurmName + " is Gangway's " + c.Name + " under Slurm's name, with Slurm's defaults and output.")
	}
	for _, argument := range node.Positional {
		page.Synopsis += " " + synopsisOf(argument)
		if argument.Help != "" {
			page.add("Arguments", Entry{placeholderOf(argument), argument.Help})
		}
	}
	for _, child := range node.Children {
		if !child.Hidden {
			page.Subcommands = append(page.Subcommands, p.page(child))
			page.add("Commands", Entry{child.Name, child.Help})
		}
	}
	if page.Subcommands != nil {
		page.Synopsis += " COMMAND"
	}
	page.addOptions(optionsOf(node, c.Foreign), c.Prefixes)
	return page
}

func commandPath(node *kong.Node) string {
	if node.Parent == nil {
		return ""
	}
	return commandPath(node.Parent) + " " + node.Name
}

func placeholderOf(argument *kong.Positional) string {
	return cmp.Or(argument.Tag.PlaceHolder, strings.ToUpper(argument.Name))
}

func synopsisOf(argument *kong.Positional) string {
	text := placeholderOf(argument)
	if argument.IsCumulative() && !strings.Contains(text, "...") {
		text += "..."
	}
	if !argument.Required {
		return "[" + text + "]"
	}
	return text
}

func (page *Page) addOptions(all options, prefixes []string) {
	variables := Section{Title: "Environment", Reference: true}
	foreign := map[*Foreign][]string{}
	var reasons []*Foreign
	for _, o := range all {
		if o.foreign != nil {
			reasons = append(reasons, o.foreign)
			foreign[o.foreign] = append(foreign[o.foreign], "--"+o.Name())
			continue
		}
		if o.flag != nil && o.flag.Hidden {
			continue
		}
		page.Options = append(page.Options, o)
		page.add(cmp.Or(o.Group, "Options"), Entry{o.Synopsis(), o.Help})
		if suffix := o.variable(); suffix != "" && prefixes != nil {
			variables.Entries = append(variables.Entries, Entry{strings.Join(prefixes, suffix+", ") + suffix, "Sets --" + o.Name() + "."})
		}
	}
	absent := Section{Title: "Options that are not carried out", Reference: true}
	for _, f := range slices.Compact(reasons) {
		verdict := "Accepted with a warning, and without effect: "
		if f.Refused {
			verdict = "Refused: "
		}
		absent.Entries = append(absent.Entries, Entry{strings.Join(foreign[f], ", "), verdict + f.Why + "."})
	}
	page.Sections = slices.DeleteFunc(append(page.Sections, variables, absent), func(s Section) bool { return s.Entries == nil })
}

func (page *Page) add(title string, entry Entry) {
	i := slices.IndexFunc(page.Sections, func(s Section) bool { return s.Title == title })
	if i < 0 {
		i, page.Sections = len(page.Sections), append(page.Sections, Section{Title: title})
	}
	page.Sections[i].Entries = append(page.Sections[i].Entries, entry)
}
