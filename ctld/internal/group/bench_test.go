package group

import (
	"strconv"
	"testing"
)

// BenchmarkCommit has one small commit follow another, with three members in one process.
func BenchmarkCommit(b *testing.B) {
	leader := settle(b, trio(b))
	for i := 0; b.Loop(); i++ {
		if err := leader.commit(blobs(strconv.Itoa(i), 1, 500)); err != nil {
			b.Fatal(err)
		}
	}
}
