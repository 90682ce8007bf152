// Command gctld is Gangway's controller.
package main

import (
	"gangway/cmd/internal/daemon"
	"gangway/ctld"
	"gangway/ctld/config"
	"gangway/proto/client"
)

func main() {
	daemon.Program[config.Config]{
		Name: "gctld", Description: "Gangway's controller: it keeps the queue and decides what runs where.",
		Defaults: config.Default, Run: ctld.Run,
		Check: func(c *config.Config) error { _, err := c.Command(); return err },
		Complete: func(c *config.Config) error {
			return daemon.Locate(&c.StateDir, &c.Socket, "controller", client.ControllerSocket)
		},
	}.Main()
}
