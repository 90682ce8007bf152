package proto

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"gangway/proto/lazy"
)

// MaxPath is the longest path that Linux takes.
const MaxPath = 4096

// Home may begin a working directory, and so the paths below it. It stands for
// the home folder of the job's owner, which only the nodes need know.
const Home = "~"

// InHome reports whether a path begins with Home.
func InHome(p string) bool { return p == Home || strings.HasPrefix(p, Home+"/") }

// IsWorkDir reports whether a path means the same from any folder.
func IsWorkDir(p string) bool { return path.IsAbs(p) || InHome(p) }

// Paths names the files of the three standard streams.
type Paths struct {
	Stdin  string `cbor:"1,keyasint,omitempty" json:"stdin,omitzero"`
	Stdout string `cbor:"2,keyasint,omitempty" json:"stdout,omitzero"`
	Stderr string `cbor:"3,keyasint,omitempty" json:"stderr,omitzero"`
}

// Paths returns the absolute paths of a batch job's streams. Until the job
// starts, what is not yet known stays a pattern.
func (j *Job) Paths() Paths {
	if a := j.Current(); a != nil && a.Paths != (Paths{}) {
		return a.Paths
	}
	return j.PathsOn("")
}

// PathsOn is Paths for a job whose first node is node.
func (j *Job) PathsOn(node NodeName) Paths {
	if j.Spec.Kind == InteractiveJob {
		return Paths{}
	}
	prefix, id := "gsub-", "%j"
	if j.Spec.SlurmNames {
		prefix = "slurm-"
	}
	if j.Array.ID != 0 {
		id = "%A_%a"
	}
	stdout := cmp.Or(j.Spec.Stdout, prefix+id+".out")
	patterns := Paths{cmp.Or(j.Spec.Stdin, "/dev/null"), stdout, cmp.Or(j.Spec.Stderr, stdout)}
	return PatternValues{Job: j, Step: BatchStep, Node: node}.Resolve(patterns, j.Spec.WorkDir)
}

// PatternValues are what the % codes of a filename pattern stand for.
type PatternValues struct {
	Job       *Job
	Step      StepID
	Node      NodeName
	NodeIndex int
	Rank      int
}

var patternCode = lazy.Regexp(`%(\d*)(.)`)

// Resolve expands each pattern that is set, and makes it absolute under dir.
func (v PatternValues) Resolve(patterns Paths, dir string) Paths {
	for _, p := range []*string{&patterns.Stdin, &patterns.Stdout, &patterns.Stderr} {
		if *p == "" {
			continue
		}
		if *p = v.Expand(*p); !path.IsAbs(*p) {
			// Not path.Join: cleaning ".." away is wrong beyond a symbolic link.
			*p = strings.TrimSuffix(dir, "/") + "/" + strings.TrimPrefix(*p, "./")
		}
	}
	return patterns
}

// Expand replaces Slurm's % codes. As there, a backslash anywhere turns
// expansion off, and an unknown code stays as it is.
func (v PatternValues) Expand(pattern string) string {
	if strings.Contains(pattern, `\`) {
		return strings.ReplaceAll(pattern, `\`, "")
	}
	grown := 0
	return patternCode().ReplaceAllStringFunc(pattern, func(code string) string {
		if grown > MaxPath {
			return code // it can name no file already, and must not grow without bound
		}
		width, _ := strconv.Atoi(code[1 : len(code)-1])
		value := cmp.Or(v.value(code[len(code)-1], min(width, 10)), code)
		grown += len(value)
		return value
	})
}

// noArrayIndex is what Slurm gives %a outside an array.
const noArrayIndex = 4294967294

// value returns "" for a code that is unknown, or not known yet.
func (v PatternValues) value(code byte, width int) string {
	number := func(n int64) string { return fmt.Sprintf("%0*d", width, n) }
	j := v.Job
	index := int64(noArrayIndex)
	if j.Array.Tasks.Len() == 1 {
		index = int64(j.Array.Tasks.Min())
	} else if j.Array.ID != 0 && (code == 'a' || code == 'b') {
		return ""
	}
	switch code {
	case '%':
		return "%"
	case 'A':
		return number(int64(j.Ref().ID))
	case 'a':
		return number(index)
	case 'b':
		return number(index % 10)
	case 'J':
		if v.Step != BatchStep {
			return number(int64(j.ID)) + "." + v.Step.String()
		}
		return number(int64(j.ID))
	case 'j':
		return number(int64(j.ID))
	case 'N':
		return string(v.Node)
	case 'n':
		return number(int64(v.NodeIndex))
	case 's':
		if v.Step == BatchStep {
			return v.Step.String()
		}
		return number(int64(v.Step))
	case 't':
		return number(int64(v.Rank))
	case 'u':
		return string(j.Owner.Name)
	case 'x':
		return j.Spec.Name
	}
	return ""
}

// PatternVaries reports whether a pattern gives different files to different
// tasks or nodes.
func PatternVaries(pattern string) bool {
	for _, m := range patternCode().FindAllStringSubmatch(pattern, -1) {
		if strings.ContainsAny(m[2], "Nnt") {
			return !strings.Contains(pattern, `\`)
		}
	}
	return false
}
