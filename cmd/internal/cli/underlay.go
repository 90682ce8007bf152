package cli

import (
	"fmt"
	"slices"
	"strings"
)

// Underlay fills the grammar again, with words as the weakest layer of options.
// It is for a command without subcommands.
func (c *Context) Underlay(words []Word) error {
	if err := c.parser.underlay(words); err != nil {
		return usageError{err}
	}
	return nil
}

func (p *parser) underlay(words []Word) error {
	if len(words) == 0 {
		return nil
	}
	var layer []setting
	var warnings []string
	err := p.narrowly(words, func() (_ []setting, err error) {
		layer, warnings, err = p.options.readAll(words)
		return layer, err
	})
	for _, warning := range warnings {
		p.ctx.Warnf("%s", warning)
	}
	if err != nil {
		return err
	}
	if err := p.check(layer); err != nil {
		return err
	}
	p.layers = slices.Insert(p.layers, 0, layer)
	return p.apply()
}

// readAll reads words that must all be options and their values.
func (all options) readAll(words []Word) (layer []setting, warnings []string, _ error) {
	for rest := words; len(rest) > 0; {
		word := rest[0]
		if !isOption(word.Text) {
			return nil, warnings, mistake(word.Place, textAt(words, word.Place), fmt.Errorf(
				"%.80q is not an option; quote a value that has spaces, write none around '=', and begin a comment with '#'", word.Text))
		}
		settings, after, err := all.read(rest)
		if err != nil {
			return nil, warnings, mistake(word.Place, word.Text, err)
		}
		if last := rest[len(rest)-len(after)-1]; last.Place != word.Place && isOption(last.Text) {
			warnings = append(warnings, fmt.Sprintf("%s: %s has no value on its line, so it takes %s (%s) for one; give it a value", word.Place, word.Text, last.Text, last.Place))
		}
		layer, rest = append(layer, settings...), after
	}
	return layer, warnings, nil
}

func textAt(words []Word, place string) string {
	var b strings.Builder
	for _, word := range words {
		if word.Place == place {
			b.WriteString(word.Text + " ")
		}
	}
	return b.String()
}
