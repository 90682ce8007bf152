// Package config reads the daemons' TOML files, as people save them, and says
// where and how to fix a mistake.
package config

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"unicode/utf16"

	"github.com/pelletier/go-toml/v2"

	"gangway/cmd/internal/cli"
	"gangway/proto/lazy"
)

const maxSize = 1 << 20

// Load reads the file at path over the defaults in into, a pointer to a struct
// with toml tags. A field that is an encoding.TextUnmarshaler always gets its
// value as text, even a bare number. The error for a file that does not exist
// wraps fs.ErrNotExist.
func Load(path string, into any) error {
	text, err := Read(path)
	if err != nil {
		return err
	}
	if m := decode(text, into); m != nil {
		return fmt.Errorf("%s:%d: %s", path, m.line, cli.Text(m.message))
	}
	return nil
}

// Read returns the text of a configuration file, as UTF-8 with LF line ends.
func Read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration: %w", err)
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("%s is over %d MiB; check that it is the configuration file", path, maxSize>>20)
	}
	return plain(data), nil
}

// mistake is what is wrong on one line.
type mistake struct {
	line    int
	message string
}

func decode(text []byte, into any) *mistake {
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		return explain(text, reflect.TypeOf(into), err)
	}
	checked, m := check(text, reflect.TypeOf(into))
	if m != nil {
		return m
	}
	if err := toml.NewDecoder(bytes.NewReader(checked)).DisallowUnknownFields().Decode(into); err != nil {
		return explain(checked, reflect.TypeOf(into), err)
	}
	return nil
}

// plain returns data as UTF-8 with LF line ends and no byte-order mark.
func plain(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case len(data) < 2:
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		order = binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		order = binary.BigEndian
	}
	text := string(data)
	if order != nil && len(data)%2 == 0 {
		units := make([]uint16, len(data)/2)
		for i := range units {
			units[i] = order.Uint16(data[2*i:])
		}
		text = string(utf16.Decode(units))
	}
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff")))
}

var (
	unquoted  = lazy.Regexp(`^\s*([\w.-]+)\s*=\s*([^\s"'#\[{][^"'#]*?)\s*(#.*)?$`)
	noEquals  = lazy.Regexp(`^\s*([\w.-]+)(\s*:|\s+[^\s=.])`)
	noValue   = lazy.Regexp(`^\s*([\w.-]+)\s*=\s*(#.*)?$`)
	bareItems = lazy.Regexp(`^\s*([\w.-]+)\s*=\s*\[\s*[A-Za-z]`)
)

// explain turns go-toml's complaint into its likely cause.
func explain(text []byte, root reflect.Type, err error) *mistake {
	m := &mistake{1, strings.TrimPrefix(err.Error(), "toml: ")}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		m.line, _ = e.Position()
	}
	lines := strings.Split(string(text), "\n")
	line := lines[m.line-1]
	// advise offers a mended line, unless that would be refused in its turn.
	advise := func(cause, mended string) *mistake {
		_, next := check([]byte(strings.Join(append(lines[:m.line-1], mended), "\n")), root)
		return cmp.Or(next, &mistake{m.line, cause + "; write " + mended})
	}
	if toml.Unmarshal([]byte(line), new(map[string]any)) == nil {
		if strings.Contains(m.message, "already") {
			m.message += "; keep one of the two"
		}
		return m // the line is sound by itself, so it is not to be blamed
	}
	code, _, _ := strings.Cut(line, "#")
	if cause := cli.Lookalike(code); cause != "" {
		m.message = "this line has " + cause
	} else if strings.ToValidUTF8(line, "") != line {
		m.message = "this line is not UTF-8; save the file as UTF-8"
	} else if f := unquoted().FindStringSubmatch(line); f != nil && (strings.EqualFold(f[2], "true") || strings.EqualFold(f[2], "false")) {
		return advise(f[2]+" must be in lower case", f[1]+" = "+strings.ToLower(f[2]))
	} else if f != nil {
		return advise("the value "+f[2]+" needs quotes", fmt.Sprintf("%s = %q", f[1], f[2]))
	} else if f := noValue().FindStringSubmatch(line); f != nil {
		m.message = fmt.Sprintf("%s has no value; give it one, or remove the line", f[1])
	} else if f := bareItems().FindStringSubmatch(line); f != nil {
		return advise("the items of a list need quotes", f[1]+` = ["a", "b"]`)
	} else if f := noEquals().FindStringSubmatch(line); f != nil {
		m.message = fmt.Sprintf("there is no '=' after %s; write %[1]s = VALUE, or begin a comment with '#'", f[1])
	} else {
		m.message += `; a line is key = "value", [table], [[table]] or a # comment`
	}
	return m
}
