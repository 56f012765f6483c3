// Withpostgres runs a command beside a PostgreSQL server of its own, whose URL is in CASES_POSTGRES.
package main

import (
	"log"
	"os"
	"os/exec"

	"github.com/tieout/tieout/internal/testserver"
)

func main() {
	url, stop, err := testserver.StartPostgres("")
	if err != nil {
		log.Fatal(err)
	}
	cmd := exec.Command(os.Args[1], os.Args[2:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "CASES_POSTGRES="+url), os.Stdout, os.Stderr
	err = cmd.Run()
	stop()
	if err != nil {
		log.Fatal(err)
	}
}
