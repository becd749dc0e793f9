// Larder is a content-addressed artifact cache for GitOps: the service, and the commands that use it.
package main

import (
	"os"

	"github.com/larder-cache/larder/internal/cli"
)

func main() { os.Exit(cli.Main()) }
