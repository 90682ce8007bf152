package pack

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"reflect"
)

// Layout is the same in two programs of one release only if they pack a T alike.
func (Codec[T]) Layout() string {
	sum := sha256.Sum256(describe(nil, reflect.TypeFor[T]()))
	return hex.EncodeToString(sum[:8])
}

func describe(b []byte, t reflect.Type) []byte {
	switch b = append(b, byte(t.Kind())); t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			if f.Tag.Get("pack") == "-" {
				b = append(b, '-')
			} else {
				b = describe(append(b, f.Name...), f.Type)
			}
		}
		return append(b, 0)
	case reflect.Map:
		return describe(describe(b, t.Key()), t.Elem())
	case reflect.Array:
		return describe(fmt.Append(b, t.Len()), t.Elem())
	case reflect.Pointer, reflect.Slice:
		return describe(b, t.Elem())
	}
	return b
}

// UnpackForeign is Unpack for what another process has sent, which may be damaged.
func (c Codec[T]) UnpackForeign(packed string, into *T) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // the forms leave their checks of bounds to Go
			err = fmt.Errorf("a packed record is damaged: %v", cause)
		}
	}()
	if rest := c.get(packed, reflect.ValueOf(into).Elem()); rest != "" {
		return fmt.Errorf("a packed record has %d bytes too many", len(rest))
	}
	return nil
}
