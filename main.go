// Tieout proves that two datasets agree, and shows exactly where they don't.
package main

import (
	"os"

	"github.com/tieout/tieout/internal/cli"
	_ "github.com/tieout/tieout/internal/memory/early"
)

func main() { os.Exit(cli.Main()) }
