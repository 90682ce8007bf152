// Package cli is what the user commands share: parsing, help, errors and the
// connection to the cluster.
//
// A grammar is a kong struct, but words are read as getopt_long reads them:
// long options may be abbreviated, options and arguments may mix, and integers
// are decimal. Three tags are added to kong's:
//
//	implied:"100"    the value is optional, and this is what the bare option means
//	var:"TIMELIMIT"  the variable that sets the option, after a Command.Prefixes
//	ours:""          Slurm lacks the option, so it gives way in abbreviations
//
// Options come in layers: directives, then variables, then the command line. A
// later layer replaces an earlier one's setting of the same option, and of the
// others in its xor group.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"gangway/proto"
	"gangway/proto/client"
)

// slurmVersion is the Slurm whose behaviour we follow. Clients parse it.
const slurmVersion = "24.11.5"

// Command describes one user command.
type Command struct {
	// Name is ours, and SlurmName is the one that it also answers to, if any.
	// A command may have only a SlurmName.
	Name, SlurmName string
	// Unlinked marks a subcommand of gangway itself, which gets no link.
	Unlinked bool
	// Summary is one line. Description is paragraphs for --help and the man page.
	Summary, Description string
	Examples             []Example
	// New returns an empty kong grammar. It is called only for the chosen command.
	New func() Runner
	// Foreign lists Slurm's options that the grammar lacks.
	Foreign []Foreign
	// Prefixes begin the variables that set options, weakest first.
	Prefixes []string
	// SlurmUsageStatus is the exit status of a usage error under Slurm's
	// name, if that is not 1.
	SlurmUsageStatus int
}

// Example is a command line and what it does.
type Example struct{ Line, Does string }

// Runner is a parsed command line.
type Runner interface {
	Run(*Context) error
}

// Context is the world that a command runs in.
type Context struct {
	context.Context
	// Name is what the command was called, and Slurm is true if that is
	// Slurm's name for it.
	Name  string
	Slurm bool
	// Args are the arguments as typed.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Subcommand names the chosen kong subcommand, such as "show job".
	Subcommand string

	parser *parser
	// locate looks only once, as it reads files in a home that may be far away.
	locate func() (client.Target, error)
}

// Warnf writes a warning, on one line of standard error.
func (c *Context) Warnf(format string, args ...any) { c.Notef("warning: "+format, args...) }

// Notef writes a line of progress to standard error.
func (c *Context) Notef(format string, args ...any) {
	fmt.Fprintf(c.Stderr, "%s: %s\n", c.Name, Text(fmt.Sprintf(format, args...)))
}

// Status is an error that ends a command with that exit status, silently.
type Status int

func (s Status) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command under the given name, and returns its exit status.
func (c *Command) Main(name string, args []string) int {
	return c.Run(&Context{
		Context: context.Background(), Name: name, Slurm: name == c.SlurmName, Args: args,
		Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr,
	})
}

// Run parses ctx.Args, runs the command, and returns its exit status.
func (c *Command) Run(ctx *Context) int {
	err := c.run(ctx)
	if status, ok := errors.AsType[Status](err); ok || err == nil {
		return int(status)
	}
	ctx.Notef("error: %v", err)
	if _, usage := errors.AsType[usageError](err); usage && ctx.Slurm {
		return cmp.Or(c.SlurmUsageStatus, 1)
	}
	return 1
}

func (c *Command) run(ctx *Context) error {
	runner := c.New()
	ctx.locate = sync.OnceValues(client.Locate)
	ctx.parser = &parser{command: c, ctx: ctx, grammar: runner}
	asked, err := ctx.parser.parse()
	switch {
	case err != nil:
		return usageError{err}
	case asked == nil:
		return runner.Run(ctx)
	}
	page := ctx.parser.page(ctx.parser.node)
	text := page.Help(ctx.Palette())
	switch {
	case asked.Name() == "usage":
		text = page.usage()
	case asked.Name() == "version" && ctx.Slurm:
		text = "slurm " + slurmVersion + "\n"
	case asked.Name() == "version":
		text = "gangway " + proto.Version + "\n"
	}
	_, err = io.WriteString(ctx.Stdout, text)
	return err
}

// usageError is a mistake in options, as opposed to a failure to carry them out.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usagef returns an error that counts as a mistake in the options.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }
