package main

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gangway/contrib/internal/harness"
)

func TestEveryMeasureRuns(t *testing.T) {
	o, err := parse(append(strings.Fields("-no-slurm -no-cgroups -repeats 1 -samples 1 -jobs 5 -array 5 -pending 5 -bin"), harness.Bin(t)))
	if err != nil {
		t.Fatal(err)
	}
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	var out strings.Builder
	if err := run(t.Context(), o, &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, m := range (&contest{trials: o.trials()}).rows() {
		if !regexp.MustCompile(regexp.QuoteMeta(m.title) + ` +\| +[0-9.]+ ` + string(m.unit)).MatchString(out.String()) {
			t.Errorf("no figure for %q in:\n%s", m.title, &out)
		}
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

func TestGangwayCannotStandInForSlurm(t *testing.T) {
	t.Setenv("PATH", filepath.Join(harness.Bin(t), "slurm"))
	if _, err := slurmSystems("."); err == nil || !strings.Contains(err.Error(), "sbatch is not on PATH") {
		t.Errorf("got %v", err)
	}
}

func TestGoalsAreAgainstTheBestProfile(t *testing.T) {
	gangway, first, second := new(system), new(system), new(system)
	for _, c := range []struct {
		unit                unit
		ours, first, second []float64
		met                 bool
	}{
		{milliseconds, []float64{900, 9, 10}, []float64{200}, []float64{300}, true},
		{milliseconds, []float64{1, 11, 10, 12}, []float64{200}, nil, false},
		{milliseconds, []float64{10}, []float64{300}, []float64{199}, false},
		{megabytes, []float64{10}, nil, []float64{199}, false},
		{perSecond, []float64{200}, []float64{10}, []float64{9}, true},
		{perSecond, []float64{200}, []float64{10}, []float64{11}, false},
		{milliseconds, []float64{10}, nil, nil, true},
	} {
		contest := contest{gangway: gangway, slurm: []*system{first, second}, trials: []trial{{rows: []row{{
			unit: c.unit, goal: 20, samples: map[*system][]float64{gangway: c.ours, first: c.first, second: c.second},
		}}}}}
		if err := contest.check(); (err == nil) != c.met {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestBadFlags(t *testing.T) {
	for line, want := range map[string]string{
		"-repeats 0":                 "-repeats is 0",
		"-clients -1":                "-clients is -1",
		"bin":                        `"bin" is not a flag`,
		"-no-slurm -slurm-scripts x": "no effect",
		"-no-slurm -profiles fast":   "no effect",
		"-rows array,arary":          `"arary"; choose from start,array`,
		"-profiles slow":             "choose from default",
	} {
		if _, err := parse(strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
