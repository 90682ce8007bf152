package plain

import "testing"

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		"\x1b[1;31mValueError\x1b[0m: é":            "ValueError: é",
		"\x1b]8;;file:///a\x1b\\a.py\x1b]8;;\a, up": "a.py, up",
		"a\tb\nc\xffd\x1b":                          "a b c d ",
	} {
		if got := Line(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}
