package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// The scripts write to one file, which proves that they ran. One gives the time,
// without starting a process, one adds a byte, and one then stays. The gang's
// ranks give their process ids and wait, and once requeued give the time.
const (
	stampScript = "./stamp.sh"
	tallyScript = "./tally.sh"
	gangScript  = "./gang.sh"
	blockScript = "./block.sh"
	rankScript  = "./rank.sh"
	gangSize    = 2
	gangFailed  = "75"
	traceFile   = "trace"
	stampLength = len("1700000000.000000\n")
	tally       = "#!/bin/sh\necho >>" + traceFile + "\n"
	noOutput    = "--output=/dev/null"
)

func writeScripts(dir string) (err error) {
	const stamp = "echo $EPOCHREALTIME >>" + traceFile + "\n"
	for name, text := range map[string]string{
		stampScript: "#!/bin/bash\n" + stamp,
		tallyScript: tally,
		blockScript: tally + "exec sleep 3600\n",
		gangScript:  "#!/bin/sh\n\"$1\" --kill-on-bad-exit " + rankScript + " || exit " + gangFailed + "\n",
		rankScript: fmt.Sprintf("#!/bin/bash\n((SLURM_RESTART_COUNT)) || { printf '%%%dd\\n' $$ >>%s; exec sleep 600; }\n%s",
			stampLength-1, traceFile, stamp),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	return err
}

// awaitTrace returns the trace once scripts have written size bytes.
func (c *cluster) awaitTrace(ctx context.Context, size int) (string, error) {
	path := filepath.Join(c.work, traceFile)
	err := await(ctx, func() (bool, error) {
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		return err == nil && info.Size() >= int64(size), err
	})
	if err != nil {
		return "", err
	}
	trace, err := os.ReadFile(path)
	return string(trace), err
}

// takeTrace waits for scripts to write size bytes and for their jobs to leave
// the queue. It asks the controller nothing until the last script has run.
func (c *cluster) takeTrace(ctx context.Context, size int) (string, error) {
	path := filepath.Join(c.work, traceFile)
	_, err := c.awaitTrace(ctx, size)
	if err == nil {
		err = c.awaitIdle(ctx)
	}
	if err != nil {
		return "", err
	}
	trace, err := os.ReadFile(path)
	if err == nil && len(trace) != size {
		err = fmt.Errorf("the scripts wrote %d bytes, not %d, so some ran twice", len(trace), size)
	}
	return string(trace), errors.Join(err, os.Remove(path))
}
