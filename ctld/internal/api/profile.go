package api

import (
	"cmp"
	"net/http"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"

	"gangway/proto"
)

func (*Server) getProfile(c call) error {
	name, seconds := c.PathValue("profile"), c.URL.Query().Get("seconds")
	switch {
	case name == "cpu":
		return profileCPU(c, cmp.Or(seconds, "10"))
	case name != "heap" && name != "goroutine":
		return proto.Errorf(proto.NotFound, "there is no profile %.64q; ask for cpu, heap or goroutine", name)
	case seconds != "":
		return proto.Errorf(proto.Invalid, "only the profile cpu takes seconds; leave that out")
	case name == "heap":
		runtime.GC() // the profile is as of the last collection
	}
	c.w.Header().Set("Content-Type", octets)
	return pprof.Lookup(name).WriteTo(c.w, 0)
}

func profileCPU(c call, length string) error {
	seconds, err := strconv.Atoi(length)
	if err != nil || seconds < 1 || seconds > 600 {
		return proto.Errorf(proto.Invalid, "seconds is %.64q; use 1 to 600", length)
	}
	// The profiler writes only once it is stopped.
	if pprof.StartCPUProfile(c.w) != nil {
		return proto.Errorf(proto.WrongState, "the CPU is being profiled already; try again when that is done")
	}
	defer pprof.StopCPUProfile()
	c.w.Header().Set("Content-Type", octets)
	_ = http.NewResponseController(c.w).Flush() // the wait outlasts a client's for an answer
	select {
	case <-c.Context().Done():
	case <-time.After(time.Duration(seconds) * time.Second):
	}
	return nil
}
