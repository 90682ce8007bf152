// Package pack turns a sparse struct into one short string, and back.
//
// It is for holding millions of records in memory: zero fields take no room,
// the collector has no pointers to follow, and the strings of an unpacked
// record are parts of the packed one. The form has no version, so it is never
// stored, and is sent only to a program that has the same Layout.
package pack

import (
	"bytes"
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"unsafe"
)

// Codec packs values of one type.
type Codec[T any] struct{ form }

// For returns T's codec. It panics if that could not keep all of a T. A field
// with the tag pack:"-" is left out.
func For[T any]() Codec[T] { return Codec[T]{formOf(reflect.TypeFor[T]())} }

// Pack returns the packed form of *v.
func (c Codec[T]) Pack(v *T) string {
	return string(c.Append(make([]byte, 0, 512), v))
}

// Append appends the packed form of *v to b.
func (c Codec[T]) Append(b []byte, v *T) []byte { return c.put(b, reflect.ValueOf(v).Elem()) }

// Unpack sets the fields of *into that were not zero when packed, and must be
// zero now. It leaves the others, follows pointers instead of replacing them,
// and uses the capacity of empty slices.
func (c Codec[T]) Unpack(packed string, into *T) { c.get(packed, reflect.ValueOf(into).Elem()) }

// form is how one type is packed. Its get returns what follows the value.
type form struct {
	put func([]byte, reflect.Value) []byte
	get func(string, reflect.Value) (rest string)
}

// opaque is a type that keeps its fields to itself.
type opaque interface {
	encoding.BinaryMarshaler
	encoding.BinaryUnmarshaler
}

func formOf(t reflect.Type) form {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[opaque]()):
		return opaqueForm
	case t.Kind() == reflect.Struct:
		return structForm(t)
	case t.Kind() == reflect.Pointer:
		return pointerForm(t.Elem())
	case t.Kind() == reflect.Slice:
		return sliceForm(t.Elem())
	case t.Kind() == reflect.Array && t.Elem().Kind() == reflect.Uint8:
		return bytesForm
	case t.Kind() == reflect.String:
		return stringForm
	case t.Kind() == reflect.Bool:
		return numberForm(func(v reflect.Value) uint64 { return bit(v.Bool()) }, func(v reflect.Value, n uint64) { v.SetBool(n != 0) })
	case zero.CanInt():
		return numberForm(func(v reflect.Value) uint64 { return uint64(v.Int()) }, func(v reflect.Value, n uint64) { v.SetInt(int64(n)) })
	case zero.CanUint():
		return numberForm(reflect.Value.Uint, reflect.Value.SetUint)
	case zero.CanFloat():
		return numberForm(func(v reflect.Value) uint64 { return math.Float64bits(v.Float()) }, func(v reflect.Value, n uint64) { v.SetFloat(math.Float64frombits(n)) })
	case t.Kind() == reflect.Map:
		return mapForm(t)
	}
	panic(fmt.Sprintf("pack: %s cannot be packed", t))
}

// structForm gives each field that is set its number, from 1, and ends with 0.
func structForm(t reflect.Type) form {
	type field struct {
		form
		from, to uintptr
	}
	fields, zero := make([]field, t.NumField()), make([]byte, t.Size())
	for i := range fields {
		switch f := t.Field(i); {
		case f.Tag.Get("pack") == "-":
		case !f.IsExported() || i >= math.MaxUint8:
			panic(fmt.Sprintf("pack: the field %s of %s cannot be packed", f.Name, t))
		default:
			fields[i] = field{formOf(f.Type), f.Offset, f.Offset + f.Type.Size()}
		}
	}
	return form{
		func(b []byte, v reflect.Value) []byte {
			// Most fields are zero, which their bytes tell far sooner than reflection does.
			memory := unsafe.Slice((*byte)(unsafe.Pointer(v.UnsafeAddr())), len(zero))
			for i := range fields {
				if f := &fields[i]; !bytes.Equal(memory[f.from:f.to], zero[f.from:f.to]) {
					b = f.put(append(b, byte(i+1)), v.Field(i))
				}
			}
			return append(b, 0)
		},
		func(s string, v reflect.Value) string {
			for s[0] != 0 {
				i := int(s[0] - 1)
				s = fields[i].get(s[1:], v.Field(i))
			}
			return s[1:]
		},
	}
}

func pointerForm(to reflect.Type) form {
	target := formOf(to)
	return form{
		func(b []byte, v reflect.Value) []byte {
			if v.IsNil() {
				return append(b, 0)
			}
			return target.put(append(b, 1), v.Elem())
		},
		func(s string, v reflect.Value) string {
			if s[0] == 0 {
				return s[1:]
			}
			if v.IsNil() {
				v.Set(reflect.New(to))
			}
			return target.get(s[1:], v.Elem())
		},
	}
}

func sliceForm(of reflect.Type) form {
	element := formOf(of)
	return form{
		func(b []byte, v reflect.Value) []byte {
			b = binary.AppendUvarint(b, uint64(v.Len()))
			for i := range v.Len() {
				b = element.put(b, v.Index(i))
			}
			return b
		},
		func(s string, v reflect.Value) string {
			n, s := cutNumber(s)
			v.Grow(len(s[:n])) // each takes a byte at least, so damage cannot ask for all memory
			v.SetLen(int(n))
			for i := range int(n) {
				s = element.get(s, v.Index(i))
			}
			return s
		},
	}
}

func mapForm(t reflect.Type) form {
	key, element := formOf(t.Key()), formOf(t.Elem())
	// What is taken from a map has no address, which the other forms need.
	addressable := func(v reflect.Value) reflect.Value {
		c := reflect.New(v.Type()).Elem()
		c.Set(v)
		return c
	}
	return form{
		func(b []byte, v reflect.Value) []byte {
			b = binary.AppendUvarint(b, uint64(v.Len()))
			for k, e := range v.Seq2() {
				b = element.put(key.put(b, addressable(k)), addressable(e))
			}
			return b
		},
		func(s string, v reflect.Value) string {
			n, s := cutNumber(s)
			v.Set(reflect.MakeMap(t))
			for range n {
				k, e := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
				s = element.get(key.get(s, k), e)
				v.SetMapIndex(k, e)
			}
			return s
		},
	}
}

var bytesForm = form{
	func(b []byte, v reflect.Value) []byte { return append(b, v.Bytes()...) },
	func(s string, v reflect.Value) string { return s[copy(v.Bytes(), s):] },
}

var stringForm = form{
	func(b []byte, v reflect.Value) []byte { return appendText(b, v.String()) },
	func(s string, v reflect.Value) string {
		text, s := cutText(s)
		v.SetString(text)
		return s
	},
}

var opaqueForm = form{
	func(b []byte, v reflect.Value) []byte {
		data, err := v.Addr().Interface().(opaque).MarshalBinary()
		if err != nil {
			panic(err)
		}
		return appendText(b, string(data))
	},
	func(s string, v reflect.Value) string {
		text, s := cutText(s)
		if err := v.Addr().Interface().(opaque).UnmarshalBinary([]byte(text)); err != nil {
			panic(err)
		}
		return s
	},
}

func numberForm(read func(reflect.Value) uint64, write func(reflect.Value, uint64)) form {
	return form{
		func(b []byte, v reflect.Value) []byte { return binary.AppendUvarint(b, read(v)) },
		func(s string, v reflect.Value) string {
			n, s := cutNumber(s)
			write(v, n)
			return s
		},
	}
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func cutText(s string) (text, rest string) {
	n, s := cutNumber(s)
	return s[:n], s[n:]
}

// cutNumber is binary.Uvarint for a string.
func cutNumber(s string) (n uint64, rest string) {
	for i := 0; ; i++ {
		if n |= uint64(s[i]&0x7f) << (7 * i); s[i] < 0x80 {
			return n, s[i+1:]
		}
	}
}
