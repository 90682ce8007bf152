package store

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dgraph-io/badger/v4"
	"github.com/fxamacker/cbor/v2"

	"gangway/ctld/internal/state"
	"gangway/proto"
	"gangway/proto/codec"
	"gangway/sched"
)

// testdata has a store of each format, as real daemons wrote it, and what it
// holds. One that has been released is never written again: see docs/operations.md.

var update = flag.Bool("update", false, "rewrite what the golden stores are expected to hold")

// recordTypes has the type of each table's records.
var recordTypes = map[table]reflect.Type{
	versionKey: reflect.TypeFor[int](), intentKey: reflect.TypeFor[int64](), intentPieces: reflect.TypeFor[[]change](),
	siteKey: reflect.TypeFor[state.Site](), lastIDKey: reflect.TypeFor[proto.JobID](), feedKey: reflect.TypeFor[state.Feed](),
	tokens: reflect.TypeFor[state.Token](), nodes: reflect.TypeFor[state.Node](), submissionKeys: reflect.TypeFor[state.Key](),
	usage: reflect.TypeFor[sched.Record](), liveJobs: reflect.TypeFor[state.Job](), endedJobs: reflect.TypeFor[state.Job](),
	events: reflect.TypeFor[proto.Event](), steps: reflect.TypeFor[state.Step](), news: reflect.TypeFor[[]state.News](),
	blobs: reflect.TypeFor[[]byte](), blobOwners: reflect.TypeFor[struct{}](), auditLog: reflect.TypeFor[proto.AuditEntry](),
	byEnd: reflect.TypeFor[proto.JobID](), byUser: reflect.TypeFor[proto.JobID](), byArray: reflect.TypeFor[proto.JobID](),
	partialKey: reflect.TypeFor[bool](), seatKey: reflect.TypeFor[Seat](), markKey: reflect.TypeFor[Mark](),
	logStateKey: reflect.TypeFor[LogState](), logEntries: nil, // Raft's own encoding
}

// fleeting tables have records only in the middle of a write.
var fleeting = []table{intentKey, intentPieces, partialKey}

func goldenPath(format int, ext string) string {
	return fmt.Sprintf("testdata/format-%d.%s", format, ext)
}

func openGolden(t *testing.T, format int) *Store {
	t.Helper()
	packed, err := os.ReadFile(goldenPath(format, "tar.gz"))
	check(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	check(t, err)
	dir := t.TempDir()
	for files := tar.NewReader(unpacked); ; {
		file, err := files.Next()
		if errors.Is(err, io.EOF) {
			return open(t, dir)
		}
		check(t, err)
		data, err := io.ReadAll(files)
		check(t, errors.Join(err, os.WriteFile(filepath.Join(dir, filepath.Base(file.Name)), data, 0o600)))
	}
}

func allRecords(t *testing.T, s *Store) (all []change) {
	t.Helper()
	check(t, s.db.View(func(txn *badger.Txn) error {
		return scan(txn, nil, nil, func(item *badger.Item) (bool, error) {
			value, err := item.ValueCopy(nil)
			all = append(all, change{item.KeyCopy(nil), value})
			return true, err
		})
	}))
	return all
}

// opaque reports whether a struct has an encoding of its own.
func opaque(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

// spell writes out a value with its fields' names, leaving out what is zero,
// and calling no method that could print it otherwise in another release or zone.
func spell(v reflect.Value) string {
	var parts []string
	switch kind := v.Kind(); {
	case kind == reflect.Pointer:
		return spell(v.Elem())
	case opaque(v.Type()):
		text, _ := cbor.Diagnose(codec.Marshal(v.Interface()))
		return text
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				parts = append(parts, field.Name+":"+spell(value))
			}
		}
	case kind == reflect.Map:
		for k, value := range v.Seq2() {
			parts = append(parts, spell(k)+":"+spell(value))
		}
		slices.Sort(parts)
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem() == reflect.TypeFor[byte]():
		return fmt.Sprintf("<%d bytes, %.6x>", v.Len(), sha256.Sum256(codec.Marshal(v.Interface())))
	case kind == reflect.Slice || kind == reflect.Array:
		for _, value := range v.Seq2() {
			parts = append(parts, spell(value))
		}
	default:
		return fmt.Sprintf("%#v", v)
	}
	return "{" + strings.Join(parts, " ") + "}"
}

// spellRecord fails if a part of the record is not read, since writing it again would then lose that.
func spellRecord(t *testing.T, what string, data []byte, as reflect.Type) string {
	t.Helper()
	if as == nil {
		return what + " " + spell(reflect.ValueOf(data))
	}
	record := reflect.New(as)
	var stored, rewritten any
	check(t, errors.Join(codec.Unmarshal(data, record.Interface()), codec.Unmarshal(data, &stored)))
	if check(t, codec.Unmarshal(codec.Marshal(record.Interface()), &rewritten)); !within(stored, rewritten) {
		t.Errorf("%s is no longer read whole:\nstored %.2000v\nread   %.2000v", what, fmt.Sprint(stored), fmt.Sprint(rewritten))
	}
	return what + " " + spell(record)
}

// within reports whether one decoded CBOR item has all that another has.
func within(part, whole any) bool {
	switch part := part.(type) {
	case map[any]any:
		whole, _ := whole.(map[any]any)
		for k := range part {
			if !within(part[k], whole[k]) {
				return false
			}
		}
		return true
	case []any:
		whole, _ := whole.([]any)
		return slices.EqualFunc(part, whole, within)
	}
	return reflect.DeepEqual(part, whole) || whole == nil && reflect.ValueOf(part).IsZero()
}

// contents reads every record by its type, and then those that other records lead to.
func contents(t *testing.T, s *Store) (lines []string) {
	for _, r := range allRecords(t, s) {
		as, known := recordTypes[table(r.Key[0])]
		if !known {
			t.Fatalf("the table %c is no longer read", r.Key[0])
		}
		lines = append(lines, spellRecord(t, fmt.Sprintf("%c %x", r.Key[0], r.Key[1:]), r.Value, as))
	}
	blob := func(what string, d state.Digest, as reflect.Type) {
		data, err := s.Blob(d)
		if check(t, err); data != nil {
			lines = append(lines, spellRecord(t, what, data, as))
		}
	}
	saved, err := s.Load()
	check(t, err)
	jobs := live(t, s)
	for j, err := range s.EndedSince("", 0) {
		check(t, err)
		if jobs = append(jobs, j); !slices.Contains(ids(t, s.EndedSince(j.Owner.Name, j.Ended)), j.ID) || !j.IsArray() && s.EndedJob(j.Ref()).ID != j.ID {
			t.Errorf("the indexes do not lead to job %s", j.Ref())
		}
	}
	for _, j := range jobs {
		log, logErr := s.Events(j.ID)
		all, err := s.Steps(j)
		check(t, errors.Join(logErr, err))
		lines = append(lines, fmt.Sprintf("job %d has %d events and %d steps", j.ID, len(log), len(all)))
		blob(fmt.Sprint("the script of ", j.ID), j.Script, nil)
		blob(fmt.Sprint("the environment of ", j.ID), j.Env, reflect.TypeFor[[]string]())
		for _, step := range all {
			blob(fmt.Sprint("the program of ", step.StepRef), step.Program, reflect.TypeFor[proto.Program]())
		}
	}
	group, err := s.ReadLog()
	check(t, err)
	lines = append(lines, fmt.Sprintf("loaded: %d tokens, %d nodes, %d jobs, %d steps, %d keys, %d usages, %d entries of the group's log",
		len(saved.Tokens), len(saved.Nodes), len(live(t, s)), len(saved.Steps), len(saved.Keys), len(saved.Usage), len(group.Entries)))
	if start(t, s); s.Unreadable() > 0 {
		t.Errorf("set aside: %+v", s.Status().SetAside)
	}
	return lines
}

// start does to a store what a controller does as it starts.
func start(t *testing.T, s *Store) *state.View {
	t.Helper()
	saved, err := s.Load()
	check(t, err)
	m := state.Restore(proto.Now(), saved, s)
	m.Schedule(proto.Now())
	b := m.Drain()
	check(t, s.Commit(b))
	return b.View
}

// listFields notes the key and the kind of each field that a type can store,
// which guards those too that no record of a golden store has.
func listFields(t reflect.Type, fields map[string]bool) {
	if kind := t.Kind(); kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Array || kind == reflect.Map {
		listFields(t.Elem(), fields)
	} else if kind == reflect.Struct {
		for field := range t.Fields() {
			number, _, _ := strings.Cut(field.Tag.Get("cbor"), ",")
			line := fmt.Sprintf("%s.%s %s %s", t, field.Name, number, field.Type.Kind())
			if field.IsExported() && number != "-" && !fields[line] {
				fields[line] = true
				listFields(field.Type, fields)
			}
		}
	}
}

// expect fails for each expected line that is not among the given ones.
func expect(t *testing.T, path string, lines []string) (want []string) {
	t.Helper()
	if *update {
		check(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(path)
	check(t, err)
	want = strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	for _, line := range want {
		if !slices.Contains(lines, line) {
			t.Errorf("this line of %s no longer holds; -update shows what does:\n%.1000s", path, line)
		}
	}
	return want
}

func TestGoldenStoresOpenWhole(t *testing.T) {
	for format := 1; format <= formatVersion; format++ {
		lines := contents(t, openGolden(t, format))
		if want := expect(t, goldenPath(format, "records"), lines); len(want) != len(lines) {
			t.Errorf("format %d gives %d lines, want %d", format, len(lines), len(want))
		}
	}
}

func TestGoldenFieldsKeepTheirKeys(t *testing.T) {
	fields := map[string]bool{}
	for _, as := range append(slices.Collect(maps.Values(recordTypes)), reflect.TypeFor[proto.Program](), reflect.TypeFor[piece]()) {
		if as != nil {
			listFields(as, fields)
		}
	}
	expect(t, "testdata/fields", slices.Sorted(maps.Keys(fields)))
}

func TestGoldenStoreHasEveryTable(t *testing.T) {
	used, declared := tablesInUse(t, openGolden(t, formatVersion)), 0
	sources, _ := filepath.Glob("*.go")
	for _, path := range sources {
		source, err := os.ReadFile(path)
		check(t, err)
		for _, m := range regexp.MustCompile(`(\w+) +table = '(.)'`).FindAllStringSubmatch(string(source), -1) {
			if declared++; !strings.Contains(used, m[2]) && !slices.Contains(fleeting, table(m[2][0])) {
				t.Errorf("the golden store has no record in %s; a new table needs a new format, and a store of that", m[1])
			}
		}
	}
	if declared != len(recordTypes) {
		t.Errorf("%d tables are declared, and recordTypes has %d", declared, len(recordTypes))
	}
}
