// Package plain makes what programs print fit to be quoted.
package plain

import (
	"strings"
	"unicode"

	"gangway/proto/lazy"
)

// escapes matches a terminal's CSI sequences, such as colours, and its OSC ones, such as links.
var escapes = lazy.Regexp(`\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\a\x1b]*(\a|\x1b\\)`)

// Line makes any bytes into one line of text that a terminal only shows.
func Line(text string) string {
	if strings.Contains(text, "\x1b") {
		text = escapes().ReplaceAllString(text, "")
	}
	return strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}
