package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/files"
	"github.com/tieout/tieout/internal/testserver"
)

func upload(t *testing.T, url, data string) {
	t.Helper()
	must(t, files.Publish(t.Context(), source.Location{URL: url}, func(w io.Writer) error {
		_, err := io.WriteString(w, data)
		return err
	}))
}

const longRows = 24_000

// longRun makes the inputs of a run of many shards, with the right side on S3, and returns its command and the
// differences of a calm run. Once the run named long has a checkpoint, trouble answers its reads, until calm is called.
func longRun(t *testing.T, trouble http.HandlerFunc) (command, differences string, calm func()) {
	t.Helper()
	lake := testserver.S3(t)
	enter(t)
	write(t, "left.csv", asCSV(orders(longRows, false)))
	for i, rows := range slices.Collect(slices.Chunk(orders(longRows, true), 2000)) {
		upload(t, lake+"/part-"+strconv.Itoa(i)+".parquet", asParquet(t, rows))
	}
	command = "tieout diff left.csv " + lake + "/ --key id --shards 12 --json"
	checkOrders(t, start(t, "%s --out calm.jsonl", command).exits(1).summary(), longRows)

	checkpoints, err := filepath.Abs("state/runs/long/" + checkpointGlob)
	must(t, err)
	var calmed atomic.Bool
	testserver.InterceptS3(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if found, _ := filepath.Glob(checkpoints); len(found) > 0 && !calmed.Load() {
			trouble(w, r)
		} else {
			server.ServeHTTP(w, r)
		}
	})
	return command + " --run-id long --out out.jsonl", read(t, "calm.jsonl"), func() { calmed.Store(true) }
}

const checkpointGlob = "scratch/cancel/*/[0-9]*"

// stalledRun is a long run that is stuck, with a checkpoint in the store.
type stalledRun struct {
	*process
	command, differences string
	calm                 func()
}

func stalled(t *testing.T) stalledRun {
	t.Helper()
	var stuck atomic.Bool
	command, differences, calm := longRun(t, func(_ http.ResponseWriter, r *http.Request) {
		stuck.Store(true)
		<-r.Context().Done()
	})
	p := start(t, "exec %s", command)
	until(t, "a checkpoint", stuck.Load)
	return stalledRun{p, command, differences, calm}
}

// end sends a signal, and clears the way for the next attempt.
func (r stalledRun) end(signal os.Signal, status int) *process {
	r.t.Helper()
	must(r.t, r.cmd.Process.Signal(signal))
	defer r.calm()
	return r.exits(status)
}

func checkResumed(t *testing.T, p *process, differences string) {
	t.Helper()
	summary := p.exits(1).summary()
	checkOrders(t, summary, longRows)
	if summary.Shards.Resumed == 0 || summary.Shards.Failed > 0 {
		t.Errorf("shards: %+v", summary.Shards)
	}
	if read(t, "out.jsonl") != differences {
		t.Error("the differences are not those of a calm run")
	}
	absent(t, "state/runs/long/scratch")
}

func TestKillThenTheSameCommand(t *testing.T) {
	run := stalled(t)
	run.end(os.Kill, -1)
	if names, _ := filepath.Glob("*"); !slices.Equal(names, []string{"calm.jsonl", "left.csv", "state"}) {
		t.Errorf("the killed run left %v", names)
	}
	start(t, "%s --ignore note", run.command).exits(2).says(`the job has changed .* ignore`)
	checkResumed(t, start(t, "%s --memory 256MiB", run.command), run.differences)
	start(t, "%s", run.command).exits(2).says(`run long is already finished`)
}

func TestASignalPrintsTheCommandThatResumes(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			run := stalled(t)
			resume := run.end(signal, 128+int(signal)).says(`stopped; resume with: (tieout resume long .*)`)
			absent(t, "out.jsonl")
			checkResumed(t, start(t, "cd /; unset TIEOUT_STATE; %s --json", resume), run.differences)
		})
	}
}

func TestAResumeRefusesAChangedFile(t *testing.T) {
	run := stalled(t)
	run.end(os.Kill, -1)
	write(t, "left.csv", asCSV(orders(longRows, true)))
	start(t, "%s", run.command).exits(2).says(`left: .*changed`)
}

func TestFailedShardsLeaveARunThatResumes(t *testing.T) {
	command, differences, calm := longRun(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	p := start(t, "AWS_MAX_ATTEMPTS=1 %s", command).exits(3)
	resume := p.says(`right: .* shards failed; resume with: (tieout resume long .*)`)
	if s := p.summary(); s.Status != "incomplete" || s.Shards.Failed == 0 || s.Shards.Failed == s.Shards.Total || s.Added+s.Removed > 0 {
		t.Errorf("got %+v", s)
	}
	absent(t, "out.jsonl")
	calm()
	checkResumed(t, start(t, "%s --json", resume), differences)
}

func TestCtrlCWhileSpoolingLeavesNothing(t *testing.T) {
	enter(t)
	write(t, "a.csv", "id\n1\n")
	spools := func() int {
		found, _ := filepath.Glob(os.Getenv("TMPDIR") + "/tieout-*")
		return len(found)
	}
	p := start(t, "mkfifo pipe; exec tieout diff a.csv pipe")
	until(t, "the spool", func() bool { return spools() > 0 })
	must(t, p.cmd.Process.Signal(os.Interrupt))
	p.exits(130).says(`stopped; the run had not begun`)
	if spools() > 0 {
		t.Error("the spool was left behind")
	}
}

func TestManyRunsAtOnceShareAStoreAndOpenNoPort(t *testing.T) {
	if listening := listeners(t, stalled(t).cmd.Process.Pid); len(listening) > 0 {
		t.Errorf("the embedded server listens: %v", listening)
	}
	write(t, "a.csv", "id\n1\n")
	var others []*process
	for range 8 {
		others = append(others, start(t, "tieout diff a.csv a.csv"))
	}
	for _, other := range others {
		other.exits(0)
	}
}

// listeners returns the listening TCP sockets of a process, as Linux describes them.
func listeners(t *testing.T, pid int) (lines []string) {
	t.Helper()
	proc := "/proc/" + strconv.Itoa(pid)
	descriptors, err := os.ReadDir(proc + "/fd")
	if err != nil {
		t.Skip(err)
	}
	var open []string
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(proc + "/fd/" + descriptor.Name())
		open = append(open, target)
	}
	tables, _ := filepath.Glob(proc + "/net/tcp*")
	for _, table := range tables {
		for line := range strings.Lines(read(t, table)) {
			if fields := strings.Fields(line); fields[3] == "0A" && slices.Contains(open, "socket:["+fields[9]+"]") {
				lines = append(lines, line)
			}
		}
	}
	return lines
}
