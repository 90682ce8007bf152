// Package table prints rows in columns, in the layouts of squeue, sinfo and
// sacct or fitted to their content. Every value passes through cli.Text.
package table

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"gangway/cmd/internal/cli"
	"gangway/proto/suggest"
)

// Field is one thing that can be shown of a row.
type Field[R any] struct {
	// Name is the field's word in -O and in sacct's lists, and Code is its
	// letter in -o. Either may be missing.
	Name string
	Code byte
	// Header heads the column, if the name does not.
	Header string
	// Width is the default in sacct's lists. It is negative to align left.
	Width int
	Value func(R) string
	// Rows sort by Quantity or else with Compare, where the order of the values
	// as text would not do.
	Quantity func(R) int64
	Compare  func(a, b R) int
	// Numeric fields align right in a fitted table.
	Numeric bool
	// Style, if set, colours the value in a fitted table.
	Style func(R) cli.Style
}

// Number returns a field that shows and sorts by a whole number.
func Number[R any, N ~int | ~int64](name string, code byte, header string, value func(R) N) Field[R] {
	return Ordered(name, code, header, value, func(n N) string { return strconv.FormatInt(int64(n), 10) })
}

// Ordered returns a field that sorts by a quantity and shows it as text.
func Ordered[R any, K ~int | ~int64](name string, code byte, header string, key func(R) K, text func(K) string) Field[R] {
	return Field[R]{
		Name: name, Code: code, Header: header, Numeric: true,
		Value:    func(r R) string { return text(key(r)) },
		Quantity: func(r R) int64 { return int64(key(r)) },
	}
}

// Text returns a field that shows and sorts by its text.
func Text[R any](name string, code byte, header string, value func(R) string) Field[R] {
	return Field[R]{Name: name, Code: code, Header: header, Value: value}
}

// Constant returns a field that is the same for every row.
func Constant[R any](name string, code byte, header, value string) Field[R] {
	return Text(name, code, header, func(R) string { return value })
}

// Fields are all that a listing can show.
type Fields[R any] []Field[R]

// Names returns the names of the fields that have one.
func (fields Fields[R]) Names() []string {
	var names []string
	for _, f := range fields {
		if f.Name != "" {
			names = append(names, f.Name)
		}
	}
	return names
}

// named finds a field by its name, in any case, or else, as Slurm does, the
// first whose name begins that way.
func (fields Fields[R]) named(name string) (*Field[R], error) {
	var begun *Field[R]
	for i := range fields {
		switch f := &fields[i]; {
		case name == "" || len(f.Name) < len(name) || !strings.EqualFold(f.Name[:len(name)], name):
		case len(f.Name) == len(name):
			return f, nil
		case begun == nil:
			begun = f
		}
	}
	if begun != nil {
		return begun, nil
	}
	if near, ok := suggest.Nearest(name, fields.Names()); ok {
		return nil, fmt.Errorf("there is no field %q; did you mean %s?", name, near)
	}
	return nil, fmt.Errorf("there is no field %q; --helpformat lists the fields", name)
}

func (fields Fields[R]) coded(code string) (*Field[R], error) {
	for i := range fields {
		if f := &fields[i]; f.Code != 0 && code == string(rune(f.Code)) {
			return f, nil
		}
	}
	return nil, fmt.Errorf("there is no field %q; write %%[.][WIDTH]LETTER, such as %%.10N; --helpformat lists the letters", "%"+code)
}

func (f *Field[R]) header() string { return cmp.Or(f.Header, f.Name) }

// Catalogue lists the fields for --helpformat, each with its letter and header.
func (fields Fields[R]) Catalogue() string {
	var b strings.Builder
	for _, f := range fields {
		code := ""
		if f.Code != 0 {
			code = "%" + string(rune(f.Code))
		}
		fmt.Fprintf(&b, "%-3s %-18s %s\n", code, f.Name, f.header())
	}
	return b.String()
}
