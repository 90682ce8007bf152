package client

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"gangway/proto"
	"gangway/proto/jobenv"
)

// The variables that tell a command where its cluster is.
const (
	SocketVariable  = "GANGWAY_SOCKET"
	URLVariable     = "GANGWAY_URL"
	TokenVariable   = "GANGWAY_TOKEN"
	CAFileVariable  = "GANGWAY_CA_FILE"
	ContextVariable = "GANGWAY_CONTEXT"
	TimeoutVariable = "GANGWAY_TIMEOUT"
)

// Where the daemons listen on an installed host.
const (
	ControllerSocket = "/run/gangway/gctld.sock"
	NodeSocket       = "/run/gangway/gnoded.sock"
)

const (
	// defaultPatience covers a restart of the controller, yet answers a person soon.
	defaultPatience = 3 * proto.Second
	// jobPatience is for commands in jobs, where nobody is there to try again.
	jobPatience = 10 * proto.Minute
)

// Client returns a client for t, with the patience that the environment asks for.
func (t Target) Client() (*Client, error) {
	c, err := t.dial()
	if err != nil {
		return nil, err
	}
	if os.Getenv(jobenv.JobVariable) != "" {
		c.patience = jobPatience
	}
	c.onNode = os.Getenv(jobenv.SpoolVariable) != ""
	if text := os.Getenv(TimeoutVariable); text != "" {
		timeout, err := time.ParseDuration(text)
		if err != nil {
			return nil, fmt.Errorf("%s=%q is not a length of time; write one such as 30s or 5m", TimeoutVariable, text)
		}
		c.patience = proto.Duration(timeout)
	}
	return c, nil
}

// Remote reports whether c calls with a token, and so from a host that need
// not be the cluster's.
func (c *Client) Remote() bool { return c.token != "" }

// PersonalDir is where 'gangway up' keeps a cluster unless told otherwise.
func PersonalDir() string {
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return filepath.Join(state, "gangway")
	}
	return filepath.Join(os.Getenv("HOME"), ".local", "state", "gangway")
}

// PersonalSocket is the controller's socket in a folder of 'gangway up'.
func PersonalSocket(dir string) string { return filepath.Join(dir, "run", "gctld.sock") }
