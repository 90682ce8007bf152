// Gsub is gangway's gsub alone, for people call it in loops. Without what the
// other commands link, it takes a fifth less time.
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
