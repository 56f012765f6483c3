// Package e2e tests the tieout command as whole processes. It is the one test binary that links the Temporal server.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tieout/tieout/internal/cli"
	"github.com/tieout/tieout/schema"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tieout": func() { os.Exit(cli.Main()) }})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("TIEOUT_STATE", filepath.Join(env.WorkDir, "state"))
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS PROGRAM ARGUMENTS runs a program that must end with that status.
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(statusOf(ts.Exec(args[1], args[2:]...))); got != args[0] {
					ts.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
	})
}

func statusOf(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enter moves a test into an empty directory, with a store of its own and none of the user's settings.
func enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "TEMPORAL_") || strings.HasPrefix(name, "TIEOUT_") {
			t.Setenv(name, "")
			must(t, os.Unsetenv(name))
		}
	}
	t.Setenv("TIEOUT_STATE", "state")
	t.Setenv("TMPDIR", t.TempDir())
	t.Setenv("GOMAXPROCS", "2")
}

// process is a running command line.
type process struct {
	t      *testing.T
	cmd    *exec.Cmd
	stdout bytes.Buffer
	// stderr is a file, so that it can be read while the process runs.
	stderr *os.File
}

// start has a shell run a command line. The process is that of its last command.
func start(t *testing.T, format string, args ...any) *process {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	p := &process{t: t, cmd: exec.CommandContext(ctx, "bash", "-c", fmt.Sprintf(format, args...))}
	var err error
	p.stderr, err = os.Create(filepath.Join(t.TempDir(), "stderr"))
	must(t, err)
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, p.stderr
	must(t, p.cmd.Start())
	t.Cleanup(func() {
		cancel()
		_ = p.cmd.Wait()
		_ = p.stderr.Close()
	})
	return p
}

func (p *process) said() string { return read(p.t, p.stderr.Name()) }

func (p *process) exits(status int) *process {
	p.t.Helper()
	if got := statusOf(p.cmd.Wait()); got != status {
		p.t.Fatalf("%s\nexited with %d, want %d\n%s%s", p.cmd.Args[2], got, status, &p.stdout, p.said())
	}
	return p
}

// says checks that stderr is one line that fits a pattern, and returns the pattern's last group.
func (p *process) says(pattern string) string {
	p.t.Helper()
	match := regexp.MustCompile(`^tieout: ` + pattern).FindStringSubmatch(p.said())
	if match == nil || strings.Count(p.said(), "\n") != 1 {
		p.t.Fatalf("%s\nsaid %q, want one line of /%s/", p.cmd.Args[2], p.said(), pattern)
	}
	return match[len(match)-1]
}

func (p *process) summary() (summary schema.Summary) {
	p.t.Helper()
	must(p.t, json.Unmarshal(p.stdout.Bytes(), &summary))
	return summary
}

// until waits for something that another process gives no signal of.
func until(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(name)
	must(t, err)
	return string(data)
}

func write(t *testing.T, name, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(name), 0o700))
	must(t, os.WriteFile(name, []byte(text), 0o600))
}

func absent(t *testing.T, name string) {
	t.Helper()
	if _, err := os.Stat(name); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s should not exist: %v", name, err)
	}
}

type order struct {
	ID     int64  `parquet:"id"`
	Amount int64  `parquet:"amount"`
	Note   string `parquet:"note"`
}

// orders returns rows 1 to n, for n a multiple of 1,000. In the copy, of each thousand two are changed and one is
// missing, and one row is added at the end.
func orders(n int64, copied bool) (rows []order) {
	for id := int64(1); id <= n; id++ {
		row := order{id, id * 7 % 1000, fmt.Sprint("private note ", id)}
		if copied && id%500 == 1 {
			row.Amount++
		}
		if copied && id == n {
			row.ID = n + 1
		}
		if !copied || id%1000 != 0 || id == n {
			rows = append(rows, row)
		}
	}
	return rows
}

// ordersSQL makes a table of orders(n, false).
func ordersSQL(n int64) string {
	return fmt.Sprintf(`create table orders (id bigint primary key, amount bigint, note text);
		insert into orders select i, i * 7 %% 1000, 'private note ' || i from generate_series(1, %d) i; analyze`, n)
}

func checkOrders(t *testing.T, s schema.Summary, n int64) {
	t.Helper()
	got, want := [4]int64{s.Equal, s.Changed, s.Removed, s.Added}, [4]int64{n - 3*n/1000, n / 500, n / 1000, 1}
	if got != want || s.Status != schema.Different {
		t.Errorf("equal, changed, removed and added are %v, want %v: %+v", got, want, s)
	}
}

func asParquet[Row any](t *testing.T, rows []Row) string {
	t.Helper()
	var file bytes.Buffer
	must(t, parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(1000), parquet.Compression(&parquet.Snappy)))
	return file.String()
}

func asCSV(rows []order) string {
	file := bytes.NewBufferString("id,amount,note\n")
	for _, row := range rows {
		fmt.Fprintf(file, "%d,%d,%s\n", row.ID, row.Amount, row.Note)
	}
	return file.String()
}
