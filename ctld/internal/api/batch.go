package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/fxamacker/cbor/v2"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/proto/rest"
)

// A batch enters the engine in chunks, and only so many chunks at a time, which
// bounds how long a commit keeps others waiting.
const (
	batchChunk   = 250
	chunksAtOnce = 2
)

// batchSubmission is a proto.BatchSubmission whose jobs are counted before they
// are decoded, since three bytes of a request make a struct of a kilobyte.
type batchSubmission struct {
	Key    string      `cbor:"1,keyasint" json:"key"`
	Script string      `cbor:"2,keyasint" json:"script"`
	Env    []string    `cbor:"3,keyasint" json:"env"`
	Jobs   submissions `cbor:"4,keyasint" json:"jobs"`
}

type submissions struct {
	all     []proto.Submission
	tooMany bool
}

func (s *submissions) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return errors.New("jobs must be a list")
	}
	for *s = (submissions{}); decoder.More() && !s.tooMany; s.tooMany = len(s.all) > proto.MaxBatch {
		s.all = append(s.all, proto.Submission{})
		if err := decoder.Decode(&s.all[len(s.all)-1]); err != nil {
			return fmt.Errorf("jobs[%d]: %w", len(s.all)-1, err)
		}
	}
	return nil
}

func (s *submissions) UnmarshalCBOR(data []byte) error {
	var raw []cbor.RawMessage
	err := codec.Unmarshal(data, &raw)
	if s.tooMany = len(raw) > proto.MaxBatch; s.tooMany || err != nil {
		return err
	}
	return codec.Unmarshal(data, &s.all)
}

func (s *Server) submitBatch(c call) error {
	batch, err := rest.Read[batchSubmission](c.Request)
	switch {
	case err != nil:
		return err
	case batch.Jobs.tooMany:
		return proto.Errorf(proto.TooLarge, "a batch may have %d jobs; send several, or submit an array", proto.MaxBatch)
	case len(batch.Jobs.all) == 0:
		return proto.Errorf(proto.Invalid, "the batch has no jobs; list them under jobs")
	}
	shared, err := newPayload(batch.Script, batch.Env)
	if err != nil {
		return err
	}
	results := make([]proto.BatchResult, len(batch.Jobs.all))
	var commands state.SubmitEach
	var places []int // of the commands, in results
	for i, sub := range batch.Jobs.all {
		command, warnings, err := s.prepare(c, sub, shared)
		if sub.TestOnly {
			err = proto.Errorf(proto.Invalid, "a batch cannot have test_only; send that job by itself")
		}
		if results[i].Error = proto.AsError(err); err != nil {
			continue
		}
		if sub.Key == "" && batch.Key != "" {
			command.Key = state.HashKey(c.Name, batch.Key+"\x00"+strconv.Itoa(i))
		}
		results[i].Warnings, commands, places = warnings, append(commands, command), append(places, i)
	}
	for chunk := range slices.Chunk(commands, batchChunk) {
		each := s.submitChunk(chunk)
		for k, result := range each {
			if result.Error == nil {
				result.Warnings = append(results[places[k]].Warnings, result.Warnings...)
			}
			results[places[k]] = result
		}
		places = places[len(each):]
	}
	return reply(c, proto.BatchReceipt{Results: results})
}

// submitChunk gives a failure of the whole to each job, so that the caller still
// learns of the jobs in the chunks before.
func (s *Server) submitChunk(chunk state.SubmitEach) []proto.BatchResult {
	s.batching <- struct{}{}
	defer func() { <-s.batching }()
	result, err := s.Engine.Do(chunk)
	if err != nil {
		return slices.Repeat([]proto.BatchResult{{Error: proto.AsError(err)}}, len(chunk))
	}
	return result.Each
}
