// Gsub is gangway's gsub alone, which starts in half the time: people call it in loops.
package main

import (
	"os"
	"path/filepath"

	"gangway/cmd/internal/gsub"
)

func main() {
	name := gsub.Command.Name
	if filepath.Base(os.Args[0]) == gsub.Command.SlurmName {
		name = gsub.Command.SlurmName
	}
	os.Exit(gsub.Command.Main(name, os.Args[1:]))
}
