package cli

import (
	"fmt"
	"strings"
)

// Parse reads args and then directives, and returns the grammar, what was said
// about them, and how many options kong was given. With whole, that is all.
func (c *Command) Parse(args []string, directives []Word, whole bool) (_ Runner, said string, modelled int) {
	var stderr strings.Builder
	p := &parser{command: c, ctx: &Context{Args: args, Stderr: &stderr}, grammar: c.New()}
	if whole {
		p.mentions.beginnings = []string{""}
	}
	asked, err := p.parse()
	if asked == nil && err == nil {
		err = p.underlay(directives)
	}
	return p.grammar, fmt.Sprint(stderr.String(), asked != nil, err), len(p.kong.Model.Flags)
}
