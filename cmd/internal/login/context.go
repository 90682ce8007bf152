package login

import (
	"fmt"

	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/short"
	"gangway/proto/client"
	"gangway/proto/client/contexts"
)

// Context is 'gangway context'.
var Context = &cli.Command{
	Name: "context", Unlinked: true,
	Summary: "List the clusters that you have logged in to, or choose one.",
	Description: `A command uses the first of: -M NAME, GANGWAY_URL, GANGWAY_CONTEXT, GANGWAY_SOCKET, the chosen context,
and a cluster on this host. The name local stands for no context.`,
	Examples: []cli.Example{
		{Line: "gangway context", Does: "List the contexts, with a star at the one in use."},
		{Line: "gangway context lab", Does: "Use lab from now on."},
		{Line: "GANGWAY_CONTEXT=cloud gq", Does: "Use another for one command."},
	},
	New: func() cli.Runner { return new(choice) },
}

type choice struct {
	Name *contexts.Name `arg:"" optional:"" placeholder:"NAME" help:"The context to use from now on."`
}

func (c *choice) Run(ctx *cli.Context) error {
	if c.Name != nil {
		return choose(ctx, contexts.Own(), *c.Name)
	}
	return list(ctx, contexts.Own())
}

func choose(ctx *cli.Context, folder contexts.Folder, name contexts.Name) error {
	if err := folder.Choose(name); err != nil {
		return err
	}
	target, _ := client.Locate() // even one that fails says what chose it
	if target.Source != "" && target.Name != name && (name != contexts.Local || target.URL != "") {
		ctx.Warnf("%s is set, and wins over the chosen context; unset it to use %s", target.Source, name)
	}
	return nil
}

func list(ctx *cli.Context, folder contexts.Folder) error {
	used, _ := client.Locate() // there may be no cluster at all
	var rows []contexts.Context
	for _, name := range folder.Names() {
		saved, err := folder.Load(name)
		if err != nil {
			ctx.Warnf("%v", err)
		}
		rows = append(rows, contexts.Context{Name: name, URL: saved.URL})
	}
	switch {
	case used.Socket != "":
		used.Name = contexts.Local
		rows = append(rows, contexts.Context{Name: used.Name, URL: used.Socket})
	case used.Name == "" && used.URL != "":
		used.Name = "$" + client.URLVariable
		rows = append(rows, used.Context)
	case rows == nil:
		_, err := fmt.Fprintln(ctx.Stdout, "You have no contexts; 'gangway login URL' adds one")
		return err
	}
	layout := table.Fields[contexts.Context]{
		{Name: "Used", Value: func(c contexts.Context) string {
			if c.Name == used.Name {
				return "*"
			}
			return ""
		}},
		{Name: "Name", Value: func(c contexts.Context) string { return string(c.Name) }},
		{Name: "Address", Value: func(c contexts.Context) string { return c.URL }},
	}.Fit("all")
	layout.Palette = ctx.Palette()
	return short.Write(ctx.Stdout, layout, rows)
}
