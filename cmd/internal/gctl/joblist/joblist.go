// Package joblist reads the lists of jobs and steps that gctl and gcancel take.
package joblist

import (
	"strings"

	"gangway/proto"
	"gangway/proto/lazy"
)

var item = lazy.Regexp(`(?:\[[^\]]*\]|[^,\s])+`)

// Split cuts words at the commas and spaces that are outside brackets.
func Split(words ...string) []string {
	var items []string
	for _, word := range words {
		items = append(items, item().FindAllString(word, -1)...)
	}
	return items
}

// ParseStep reads JOB or JOB.STEP. The step is nil if there is none.
func ParseStep(text string) (proto.JobRef, *proto.StepID, error) {
	jobText, stepText, hasStep := strings.Cut(text, ".")
	ref, err := proto.ParseJobRef(jobText)
	if err != nil || !hasStep {
		return ref, nil, err
	}
	step, err := proto.ParseStepID(stepText)
	return ref, &step, err
}
