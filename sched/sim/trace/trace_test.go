package trace

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"gangway/gres"
	"gangway/proto"
)

const (
	swf = `; Made up.
1 20 -1 100 4 -1 -1 8 60 -1 1 7 3 -1 -1 -1 -1 -1
2 10 -1 50.9 4 -1 -1 -1 -1 -1 1 -1 -1 -1 -1 -1 -1 -1
3 30 -1 0 4 -1 -1 4 60 -1 1 7 3 -1 -1 -1 -1 -1
4 40 -1 9 -1 -1 -1 -1 60 -1 1 7 3 -1 -1 -1 -1 -1
`
	philly = `timestamp,duration,num_gpus,gpu_time,cluster
2017-10-09 07:01:55,66.0,16,1056.0,aa
2017-09-30 23:59:59,0.0,1,0.0,aa
2017-09-30 23:59:59,2951.5,1,2951.5,bb
`
	export = `JobID|User|Account|QOS|Partition|State|Submit|Eligible|ElapsedRaw|Timelimit|AllocTRES
7_1|ann|ml|high|gpu|TIMEOUT|2026-01-02T10:00:00|2026-01-02T10:05:00|95|00:01:30|billing=8,cpu=8,gres/gpu:h100=4,gres/gpu=4,mem=1.50G,node=2
7_1.batch||ml|||COMPLETED|2026-01-02T10:05:00|2026-01-02T10:05:00|95||cpu=4,mem=1G,node=1
8|bob|||gpu|CANCELLED by 0|2026-01-02T09:00:00|Unknown|0|UNLIMITED|cpu=1,node=1
9|bob|||gpu|RUNNING|2026-01-02T11:00:00|2026-01-02T11:00:00|5|1-00:00:00|cpu=1,node=1
10|bob|||gpu|CANCELLED|2026-01-02T11:00:00||0|1-00:00:00|
`
)

func read(text string) (*Trace, error) { return Read("t", strings.NewReader(text), time.UTC) }

func at(text string) proto.Time {
	t, _ := parseDate(text, time.UTC)
	return t
}

func gpus(n int) gres.Request { return gres.Request{Kind: gres.GPU, Count: n} }

func exportedJSON() string {
	submitted := at("2026-01-02 10:00:00")
	spec := &proto.JobSpec{Account: "ml", Nice: 5, TimeLimit: proto.Unlimited, Resources: proto.Resources{
		Nodes: []proto.NodeName{"a", "b"}, Constraint: "ib", PerNode: []gres.Request{{Kind: gres.GPU, Type: "h100", Count: 2}},
	}}
	attempts := []proto.Attempt{
		{Number: 1, Started: submitted, Ended: submitted + 1e6},
		{Number: 2, Partition: "gpu", Started: submitted + 2e6, Ended: submitted + 9e6, SuspendedFor: proto.Second},
	}
	data, _ := json.MarshalIndent(map[string][]proto.Listed{"jobs": {
		{Job: proto.Job{ID: 4, Owner: proto.User{Name: "ann"}, Spec: spec, State: proto.Completed, Submitted: submitted, Ended: submitted + 9e6, Attempts: attempts}},
		{Job: proto.Job{ID: 5, Spec: spec, State: proto.Pending, Submitted: submitted}},
	}}, "", " ")
	return string(data)
}

func TestFormats(t *testing.T) {
	const s = proto.Second
	for text, want := range map[string]Trace{
		swf: {Skipped: 2, Origin: swfOrigin, Jobs: []Job{
			{ID: "2", User: "unknown", Submit: swfOrigin.Add(10 * s), Run: 50 * s, Limit: 50 * s, Resources: proto.Resources{Tasks: 4}},
			{ID: "1", User: "u7", Account: "g3", Submit: swfOrigin.Add(20 * s), Run: 60 * s, Limit: 60 * s, Resources: proto.Resources{Tasks: 8}},
		}},
		philly: {Skipped: 1, Zone: time.UTC, Jobs: []Job{
			{ID: "3", User: "bb", Account: "bb", Submit: at("2017-09-30 23:59:59"), Run: 2951*s + s/2, Resources: proto.Resources{GPUs: gpus(1)}},
			{ID: "1", User: "aa", Account: "aa", Submit: at("2017-10-09 07:01:55"), Run: 66 * s, Resources: proto.Resources{GPUs: gpus(16)}},
		}},
		export: {Skipped: 2, Zone: time.UTC, Jobs: []Job{
			{ID: "8", User: "bob", Partition: "gpu", Submit: at("2026-01-02 09:00:00"), Run: s, Resources: proto.Resources{Tasks: 1, MinNodes: 1, MaxNodes: 1}},
			{
				ID: "7_1", User: "ann", Account: "ml", QOS: "high", Partition: "gpu", Submit: at("2026-01-02 10:05:00"), Run: 90 * s, Limit: 90 * s,
				Resources: proto.Resources{Tasks: 8, MinNodes: 2, MaxNodes: 2, GPUs: gpus(4), Memory: proto.Memory{Size: 768, Per: proto.PerNode}},
			},
		}},
		exportedJSON(): {Skipped: 1, Zone: time.UTC, Jobs: []Job{{
			ID: "4", User: "ann", Account: "ml", Partition: "gpu", Nice: 5, Submit: at("2026-01-02 10:00:00"), Run: 6 * s,
			Resources: proto.Resources{MinNodes: 2, PerNode: []gres.Request{gpus(2)}},
		}}},
	} {
		for name, saved := range savedAs(text) {
			if got, err := read(saved); err != nil || !reflect.DeepEqual(*got, want) {
				t.Errorf("%.10q, %s:\n got %+v, %v\nwant %+v", text, name, got, err, want)
			}
		}
	}
}

func savedAs(text string) map[string]string {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	fmt.Fprint(w, text)
	w.Close()
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	forms := map[string]string{
		"plain": text, "gzip": zipped.String(), "UTF-16": string(wide), "blank lines": strings.ReplaceAll(text, "\n", "\n\n"),
		"Windows": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"), "no last newline": strings.TrimSpace(text),
	}
	if text == philly {
		forms["spreadsheet"] = "Our jobs;;\n" + strings.ReplaceAll(text, ",", "; ") + ";;;;\n"
		forms["tabs"] = strings.ReplaceAll(text, ",", "\t")
	}
	if text == export {
		forms["quoted"] = `"` + strings.NewReplacer("|", `"|"`, "\n", "\"\n\"").Replace(text) + `"`
	}
	return forms
}

func TestMistakesGetTheirLineAndFix(t *testing.T) {
	for _, test := range []struct{ text, old, with, want string }{
		{"", "", "", "t: no job in it ran to an end"},
		{"PK\x03\x04\x00", "", "", "t: it is not text; unpack it"},
		{"\x1f\x8b\x08", "", "", "t: cannot unpack it"},
		{"a,b\n", "", "", "t:1: a job in SWF has 18 fields, and this line has 1; give SWF, a table"},
		{swf, "3 30 -1", "3 30", "t:4: a job in SWF has 18 fields, and this line has 17; write -1"},
		{swf, "50.9", "NaN", `t:3: the run time (field 4) is "NaN": write a plain number`},
		{swf, "50.9", "1e30", `t:3: the run time (field 4) is "1e30": the most is`},
		{swf, "1 20", "1 -1", `t:2: the submit time (field 2) is "-1": write the seconds`},
		{swf, "1 20", "=1 20", `t:2: the job number (field 1) is "=1": write a job's number`},
		{philly, "num_gpus", "cards", "t:1: the header has no column num_gpus; write timestamp,"},
		{philly, "gpu_time", "duration", `t:1: the header has the column "duration" twice`},
		{philly, "2017-10-09", "09/10/2017", `t:2: timestamp is "09/10/2017 07:01:55": write a date`},
		{philly, "2951.5,1", "2951.5,0.5", `t:4: num_gpus is "0.5": write a whole number`},
		{philly, "2951.5,1", "2,951.5,1", "t:4: the header has 5 columns, and this line has 6"},
		{philly, "bb", `"bb`, "t:4: extraneous or missing"},
		{export, "|AllocTRES", "", "t:1: the header has no column AllocTRES; export with: gacct"},
		{export, "00:01:30", "90", `t:2: Timelimit is "90": write HH:MM:SS`},
		{export, "cpu=1,node=1", "cpu=1", `t:4: AllocTRES is "cpu=1": write what the job held`},
		{exportedJSON(), `"id": 4`, `"id": "4"`, "t:4: json: cannot unmarshal"},
		{`{"jobs":[{}]}`, "", "", "t: entry 1 of jobs lacks"},
	} {
		if _, err := read(strings.Replace(test.text, test.old, test.with, 1)); err == nil || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestPeriods(t *testing.T) {
	dated, _ := read(philly)
	for text, want := range map[string]proto.Time{
		"2017-10": at("2017-10-01 00:00:00"), "1s": at("2017-10-01 00:00:00"), "0s": dated.Jobs[0].Submit, "2017": 0, "1-12": 0, "unlimited": 0,
	} {
		if got, err := dated.ParseTime(text); got != want || (err == nil) != (want != 0) {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	if dated.Keep(dated.Jobs[0].Submit, dated.Jobs[1].Submit); len(dated.Jobs) != 1 || dated.Jobs[0].ID != "3" {
		t.Errorf("kept %+v", dated.Jobs)
	}
	undated, _ := read(swf)
	if _, err := undated.ParseTime("2000-01-01"); err == nil {
		t.Error("SWF took a date")
	}
	if undated.Hasten(2); undated.Jobs[1].Submit != swfOrigin.Add(15*proto.Second) {
		t.Errorf("hastened to %+v", undated.Jobs)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{swf, philly, export, exportedJSON()} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := read(text)
		if err != nil {
			return
		}
		previous := earliest
		for _, j := range got.Jobs {
			if j.Run <= 0 || j.Limit != 0 && j.Run > j.Limit || j.Submit < previous || j.User == "" || !jobID().MatchString(j.ID) {
				t.Fatalf("got %+v", j)
			}
			previous = j.Submit
		}
	})
}
