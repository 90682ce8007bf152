package link

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"

	"gangway/proto/codec"
)

// Packed is an order's Job or Step, compressed. A gang's assignment lists all
// its nodes and goes to each, so the bytes grow with the square of its size.
// But the list is repetitive, and one Packed serves every node.
type Packed []byte

type assignments struct {
	Job  *Assignment     `cbor:"1,keyasint,omitempty"`
	Step *StepAssignment `cbor:"2,keyasint,omitempty"`
}

// Pack returns what may take the place of the order's Job and Step.
func (o *Order) Pack() Packed {
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed) // fails only for a bad level, and a buffer takes every write
	_ = codec.Write(w, assignments{o.Job, o.Step})
	_ = w.Close()
	return packed.Bytes()
}

// Unpack puts back the Job or Step of an order that has them Packed.
func (o *Order) Unpack() error {
	if o.Packed == nil {
		return nil
	}
	a, err := codec.NewReader[assignments](flate.NewReader(bytes.NewReader(o.Packed))).Next()
	if err != nil {
		return fmt.Errorf("unpacking the order for %s: %w", o.Ref, err)
	}
	o.Job, o.Step, o.Packed = a.Job, a.Step, nil
	return nil
}

// Write sends orders or reports in one write, so that they share packets.
func Write[T Order | Report](w io.Writer, messages ...T) error {
	var frames bytes.Buffer
	for i := range messages {
		_ = codec.Write(&frames, &messages[i]) // a buffer takes every write
	}
	_, err := w.Write(frames.Bytes())
	return err
}
