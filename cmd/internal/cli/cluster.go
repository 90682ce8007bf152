package cli

import (
	"fmt"
	"os"
	"strings"

	"gangway/proto/client"
	"gangway/proto/client/contexts"
)

// Clusters is Slurm's -M, for a grammar to embed. Context carries it out.
type Clusters struct {
	Clusters string `short:"M" aliases:"cluster" placeholder:"NAME" help:"Use this context of 'gangway login'. The name of the cluster in use, or all, changes nothing."`
}

// namedContext returns the context that -M names, or "".
func (c *Context) namedContext() contexts.Name {
	if s, given := c.setting("clusters"); given && contexts.Own().Has(contexts.Name(s.value)) {
		return contexts.Name(s.value)
	}
	return ""
}

// target returns where -M or the environment says that the cluster is.
func (c *Context) target() (client.Target, error) {
	if name := c.namedContext(); name != "" {
		return client.InContext(name)
	}
	return c.locate()
}

// Redirected reports whether -M turns to a context that the environment does
// not name, to which the environment's job therefore does not belong.
func (c *Context) Redirected() bool {
	name := c.namedContext()
	return name != "" && string(name) != os.Getenv(client.ContextVariable)
}

// Remote reports whether the cluster is reached with a token. Nothing of this
// host, such as its users, folders and variables, then means anything there.
func (c *Context) Remote() bool {
	target, _ := c.target() // Client says what is wrong
	return target.URL != ""
}

// Environ is the environment for a child that runs commands on the same cluster.
func (c *Context) Environ() []string {
	target, _ := c.target() // likewise
	return append(os.Environ(), target.Environ()...)
}

// Client connects to the cluster.
func (c *Context) Client() (*client.Client, error) {
	target, err := c.target()
	if err != nil {
		return nil, err
	}
	api, err := target.Client()
	if err != nil || c.namedContext() != "" {
		return api, err
	}
	asked, _ := c.setting("clusters")
	for name := range strings.SplitSeq(asked.value, ",") {
		if name == "" || name == "all" || name == "-1" {
			continue
		}
		cluster, err := api.Cluster(c)
		if err != nil {
			return nil, err
		}
		if own := cluster.Settings.ClusterName; name != own {
			return nil, fmt.Errorf("%s: this is the cluster %q, not %q; name one of the contexts that 'gangway context' lists", c.Cite("clusters"), own, name)
		}
	}
	return api, nil
}
