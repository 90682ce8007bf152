// Package lastwords reads the end of a failed task's standard error, to tell a
// rank that failed by itself from one that only lost a peer.
package lastwords

import (
	"fmt"
	"slices"
	"strings"

	"gangway/proto"
	"gangway/proto/plain"
)

// Words is what the end of a task's standard error says.
type Words struct {
	// Lines are few, short, and valid text without control characters.
	Lines []string
	// At is when the last was written.
	At proto.Time
	// Bereft is true if the first sign of trouble is the loss of a peer.
	Bereft bool
	// Fatal is true if they end with an exception that nothing caught.
	Fatal bool
	// Worker is the one that torchrun says failed, if the task was that.
	Worker *Worker
}

// Worker is one of a launcher's processes, and how it ended.
type Worker struct {
	LocalRank int
	Exit      proto.Exit
}

const (
	maxLines, maxLineSize = 5, 300
	// lookBack reaches over the C++ stack that follows one of NCCL's errors.
	lookBack = 80
	// afterword is how many lines of advice and warnings may follow an exception.
	afterword = 8
)

func read(text string, at proto.Time) Words {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	for i, line := range lines {
		lines[i] = plain.Line(line)
	}
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(unranked(line)) == "" })
	lines, verdict := behindLauncher(lines)
	lines = lines[max(0, len(lines)-lookBack):]

	raised, lost := exceptions(lines), slices.IndexFunc(lines, lostPeer)
	w := Words{At: at, Bereft: lost >= 0, Fatal: verdict != "", Worker: workerOf(verdict)}
	if len(raised) > 0 {
		first, last := raised[0], raised[len(raised)-1]
		// A library's own exception may give its cause only in later lines.
		w.Bereft = w.Bereft && (lost <= first || hasAny(lines[first], libraries))
		w.Fatal = w.Fatal || len(lines)-last <= afterword && !hasAny(lines[last], []string{"signalexception"})
		if verdict != "" { // the workers share a stream, and the first to speak failed first
			lines = lines[:first+1]
		}
	}
	if verdict != "" {
		// Victims end by an exception, an abort or the launcher's TERM. A worker
		// that ended otherwise was silent, and the complaints are its siblings'.
		if w.Bereft && !hasAny(verdict, []string{"exitcode: 1)", "exitcode: -6)", "exitcode: -15)"}) {
			w.Bereft, lines = false, nil
		}
		lines = append(lines, verdict)
	}
	for _, line := range lines[max(0, len(lines)-maxLines):] {
		w.Lines = append(w.Lines, tidy(line))
	}
	return w
}

// behindLauncher drops torchrun's account of a worker's failure, which is long
// and says little, but for the verdict that names the worker and its status.
func behindLauncher(lines []string) (workers []string, verdict string) {
	for i, line := range slices.Backward(lines) {
		if at := strings.Index(line, "failed (exitcode: "); at >= 0 {
			verdict, _, _ = strings.Cut(line[at:], " of binary")
			return slices.DeleteFunc(lines[:i], func(line string) bool { return strings.Contains(line, " closing signal SIG") }), "a worker " + verdict
		}
	}
	return lines, ""
}

// workerOf reads a verdict, in which a negative code is a signal.
func workerOf(verdict string) *Worker {
	const mostSignals = 64
	var code, rank int
	switch _, err := fmt.Sscanf(verdict, "a worker failed (exitcode: %d) local_rank: %d", &code, &rank); {
	case err != nil || rank < 0 || code == 0 || code < -mostSignals || code > 255:
		return nil
	case code < 0:
		return &Worker{rank, proto.Exit{Signal: proto.Signal(-code)}}
	}
	return &Worker{rank, proto.Exit{Code: code}}
}

// unranked drops the "[rank2]: " that PyTorch puts before a traceback's lines.
func unranked(line string) string {
	if _, rest, ok := strings.Cut(line, "]:"); ok && strings.HasPrefix(line, "[rank") {
		return strings.TrimPrefix(rest, " ")
	}
	return line
}

// exceptions returns the position of the line that ends each Python traceback.
func exceptions(lines []string) (found []int) {
	inTraceback := false
	for i, line := range lines {
		switch line = unranked(line); {
		case strings.HasPrefix(line, `  File "`), strings.HasSuffix(line, "Traceback (most recent call last):"):
			inTraceback = true
		case inTraceback && !strings.HasPrefix(line, " "):
			inTraceback, found = false, append(found, i)
		}
	}
	return found
}

var (
	// Any program may lose a connection, so these count only from a library.
	libraries = []string{"gloo", "nccl", "c10d", "tcpstore", "torch.distributed", "btl_tcp"}
	losses    = []string{
		"closed by peer", "closed by remote peer", "reset by peer", "broken pipe", "connection refused", "connection closed",
		"socket closed", "timed out", "failed to recv", "recvvalue failed", "readv failed", "communicator was aborted",
	}
	unmistakable = []string{
		"ncclremoteerror", "remote process exited", "watchdog caught collective operation timeout", "tcpstore server has shut down",
		"rendezvousconnectionerror", "rendezvousclosederror", "distributed service detected fatal errors",
		"peer process has unexpectedly disconnected", "_err_proc_failed", "communication error with rank",
	}
)

func lostPeer(line string) bool {
	// A try that will be repeated is no loss, and may be the last that a quiet rank said for hours.
	return hasAny(line, unmistakable) || hasAny(line, libraries) && hasAny(line, losses) && !hasAny(line, []string{"retrying", "will retry"})
}

func hasAny(line string, phrases []string) bool {
	line = strings.ToLower(line)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
}

func tidy(line string) string {
	if len(line) > maxLineSize {
		line = strings.ToValidUTF8(line[:maxLineSize-len("...")], "") + "..."
	}
	return strings.TrimRight(line, " ")
}
