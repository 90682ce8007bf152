// Package gshare is the command that shows the fair-share tree: gshare, or sshare.
package gshare

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"gangway/cmd/internal/accounts"
	"gangway/cmd/internal/cli"
	"gangway/cmd/internal/table"
	"gangway/cmd/internal/table/listing"
	"gangway/cmd/internal/table/short"
	"gangway/proto"
)

// Command is gshare.
var Command = &cli.Command{
	Name: "gshare", SlurmName: "sshare",
	Summary: "Show the fair-share tree of accounts and users.",
	Description: "Each account and user has a TARGET, which is its part of its siblings' shares, and has USED a part of their recent usage. " +
		"Those furthest below their target get the highest FAIRSHARE, from 0 to 1, and so the highest priority.\n\n" +
		"USAGE is in billed hours, which are GPU-hours unless the policy says otherwise. It counts running jobs, and fades with the policy's half-life. " +
		"As sshare, it shows Slurm's columns, and of the users only you unless asked.",
	Examples: []cli.Example{
		{Line: "gshare", Does: "Show the whole tree."},
		{Line: "gshare -A ml -l", Does: "Show one account and all below it, with guarantees and limits."},
		{Line: "sshare -aP -o Account,User,FairShare", Does: "Print chosen fields for a program."},
	},
	New: func() cli.Runner { return new(options) },
	Foreign: []cli.Foreign{
		{Options: "-m/--partition", Why: "shares are the same in every partition"},
		{Options: "-v/--verbose", Why: "there is one level of messages"},
		{Options: "--yaml[=]", Why: "use --json", Refused: true},
	},
}

type options struct {
	Accounts        []string `short:"A" help:"Only these accounts, and all below them."`
	Users           []string `short:"u" xor:"users" help:"Of the users, only these."`
	All             bool     `short:"a" xor:"users" help:"Every user, which gshare shows anyway."`
	OnlyUsers       bool     `short:"U" name:"Users" help:"Leave out the accounts' own lines."`
	cli.Clusters    `embed:""`
	Format          string `short:"o" xor:"format" placeholder:"FIELDS" help:"Columns, such as Account%-30,User,FairShare."`
	Long            bool   `short:"l" xor:"format" help:"Show more columns."`
	JSON            bool   `name:"json" xor:"format,parsable" help:"Print JSON."`
	accounts.Output `embed:""`
	HelpFormat      bool `short:"e" name:"helpformat" help:"List the fields."`
}

func (o *options) Run(ctx *cli.Context) error {
	t := &tree{slurm: ctx.Slurm, indented: !o.OnlyUsers && (ctx.Slurm || !o.Parsable && !o.Parsable2)}
	if o.HelpFormat {
		_, err := io.WriteString(ctx.Stdout, strings.Join(t.fields().Names(), "\n")+"\n")
		return err
	}
	if err := listing.RefuseEmpty(ctx, map[string]int{"accounts": len(o.Accounts), "users": len(o.Users)}); err != nil {
		return err
	}
	layout, err := o.layout(ctx, t)
	if err != nil {
		return err
	}
	q, err := listing.Connect(ctx)
	if err != nil {
		return err
	}
	if err := t.fetch(q); err != nil {
		return err
	}
	rows := o.choose(q, t.rows)
	// Workflow tools ask this to learn which accounts a job may name, and take
	// no answer to mean any.
	if len(t.policy.Accounts) == 0 && o.OnlyUsers && len(layout.Columns) == 1 && layout.Has("Account") {
		rows = nil
	}
	if o.JSON {
		return listing.WriteJSON(ctx.Stdout, map[string][]proto.ShareRow{"shares": rows})
	}
	return short.Write(ctx.Stdout, layout, rows)
}

func (o *options) layout(ctx *cli.Context, t *tree) (table.Layout[proto.ShareRow], error) {
	format := "Account User Shares Target Used Usage FairShare Jobs GPUs"
	switch {
	case ctx.Slurm && o.Long:
		format = "Account User RawShares NormShares RawUsage NormUsage EffectvUsage FairShare LevelFS GrpTRESMins"
	case ctx.Slurm:
		format = "Account User RawShares NormShares RawUsage EffectvUsage FairShare"
	case o.Long:
		format += " Guaranteed GPUHours GPUHourLimit LevelFS"
	}
	layout, err := accounts.Layout(o.Output, t.fields(), cmp.Or(o.Format, format))
	if err != nil {
		return layout, cli.Usagef("%s: %w", ctx.Cite("format"), err)
	}
	if layout.Palette = ctx.Palette(); !ctx.Slurm && layout.Mode == table.Ruled && !strings.Contains(o.Format, "%") {
		layout.Mode = table.Fitted
	}
	return layout, nil
}

// choose returns the rows that the options ask for, and warns of names that
// are not in the tree.
func (o *options) choose(q *listing.Query, all []proto.ShareRow) []proto.ShareRow {
	users := q.Users(o.Users)
	for _, name := range o.Accounts {
		if !slices.ContainsFunc(all, func(r proto.ShareRow) bool { return r.Account == name }) {
			q.Warnf("there is no account %q; gshare shows them all", name)
		}
	}
	for _, name := range users {
		if !slices.ContainsFunc(all, func(r proto.ShareRow) bool { return r.User == name }) {
			q.Warnf("%q is a member of no account, and has no recent usage", name)
		}
	}
	if users == nil && q.Slurm && !o.All {
		users = []proto.UserName{q.Cluster.Caller.Name}
	}
	rows := []proto.ShareRow{}
	inside := -1 // the depth of the chosen account that a row is in, if any
	for _, r := range all {
		if r.Depth <= inside {
			inside = -1
		}
		if inside < 0 && (o.Accounts == nil || slices.Contains(o.Accounts, r.Account)) {
			inside = r.Depth
		}
		wanted := !o.OnlyUsers
		if r.User != "" {
			wanted = users == nil || slices.Contains(users, r.User)
		}
		if inside >= 0 && wanted {
			rows = append(rows, r)
		}
	}
	return rows
}
