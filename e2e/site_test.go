package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/history/v1"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

// site is a directory and an environment for commands. Unlike enter, it lets its test run beside others.
type site struct {
	t        *testing.T
	dir      string
	settings []string
	cluster  *testserver.Cluster
	client   client.Client
}

const siteConnections = "data: data\nout: {location: out, writable: true}\n"

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, dir: t.TempDir(), settings: []string{"TIEOUT_STATE=state", "TIEOUT_CONNECTIONS=connections.yaml", "GOMAXPROCS=2"}}
	s.write("connections.yaml", siteConnections)
	must(t, os.Mkdir(s.path("out"), 0o700))
	return s
}

// withCluster gives the site a Temporal server of its own.
func (s *site) withCluster(durable bool) *site {
	s.t.Helper()
	s.cluster = testserver.NewCluster(s.t, durable)
	s.set("TEMPORAL_ADDRESS", s.cluster.Address)
	var err error
	s.client, err = client.DialContext(s.t.Context(), client.Options{HostPort: s.cluster.Address, Logger: slog.New(slog.DiscardHandler)})
	must(s.t, err)
	s.t.Cleanup(s.client.Close)
	return s
}

func (s *site) run(name string, test func(t *testing.T, s *site)) {
	s.t.Run(name, func(t *testing.T) {
		inner := *s
		inner.t, inner.settings = t, slices.Clone(s.settings)
		test(t, &inner)
	})
}

func (s *site) set(name, value string)  { s.settings = append(s.settings, name+"='"+value+"'") }
func (s *site) path(name string) string { return filepath.Join(s.dir, name) }
func (s *site) read(name string) string { return read(s.t, s.path(name)) }
func (s *site) write(name, text string) { write(s.t, s.path(name), text) }

// writeOrders makes @data/a.csv and @data/b.parquet.
func (s *site) writeOrders(n int64) {
	s.write("data/a.csv", asCSV(orders(n, false)))
	s.write("data/b.parquet", asParquet(s.t, orders(n, true)))
}

const bothFiles = "@data/a.csv @data/b.parquet --key id"

func (s *site) start(format string, args ...any) *process {
	s.t.Helper()
	return start(s.t, "cd '%s'; unset ${!TEMPORAL_@} ${!TIEOUT_@}; export %s\n%s", s.dir, strings.Join(s.settings, " "), fmt.Sprintf(format, args...))
}

// do runs a command that must succeed, and returns what it printed.
func (s *site) do(format string, args ...any) string {
	s.t.Helper()
	return s.start(format, args...).exits(0).stdout.String()
}

// watch returns the summary of a run, once it has ended.
func (s *site) watch(run string) schema.Summary {
	s.t.Helper()
	return s.start("tieout show %s --watch --json", run).exits(0).summary()
}

func (s *site) progress(id string) schema.Progress {
	s.t.Helper()
	time.Sleep(50 * time.Millisecond) // This is called in loops, and makes work for a worker.
	run, _, err := starter.Find(s.t.Context(), s.client, id)
	must(s.t, err)
	progress, _ := run.Progress(s.t.Context())
	return progress
}

// histories returns the history of a workflow's latest attempt, then those of its children and their continuations.
func (s *site) histories(id, execution string) []*history.History {
	s.t.Helper()
	all := []*history.History{{}}
	for events := s.client.GetWorkflowHistory(s.t.Context(), id, execution, false, enums.HISTORY_EVENT_FILTER_TYPE_ALL_EVENT); events.HasNext(); {
		event, err := events.Next()
		must(s.t, err)
		all[0].Events = append(all[0].Events, event)
		if child := event.GetChildWorkflowExecutionStartedEventAttributes().GetWorkflowExecution(); child != nil {
			all = append(all, s.histories(child.GetWorkflowId(), child.GetRunId())...)
		} else if next := event.GetWorkflowExecutionContinuedAsNewEventAttributes(); next != nil {
			all = append(all, s.histories(id, next.GetNewExecutionRunId())...)
		}
	}
	return all
}

// daemon is a worker or a server.
type daemon struct {
	*process
	url string
}

func (s *site) worker(flags ...string) *daemon {
	s.t.Helper()
	return serving(s.start("exec tieout worker --listen 127.0.0.1:0 %s", strings.Join(flags, " ")))
}

func serving(p *process) *daemon {
	p.t.Helper()
	d := &daemon{process: p}
	until(p.t, "a process to serve", func() bool {
		if strings.HasPrefix(p.said(), "tieout:") {
			p.t.Fatal(p.said())
		}
		for _, entry := range d.log() {
			if entry.Msg == "Serving." {
				d.url = entry.URL
			}
		}
		return d.url != ""
	})
	return d
}

func (d *daemon) signal(signal os.Signal) { must(d.t, d.cmd.Process.Signal(signal)) }

// task names a task in the logs.
type task struct {
	Run, Step string
	Shard     int
}

type logEntry struct {
	task
	Time       time.Time
	Msg, URL   string
	Read, Rows int64
	Attempt    int
}

const taskStarted, taskDone, taskHandedBack = "The task has started.", "The task is done.", "The task was handed back."

func (d *daemon) log() (all []logEntry) {
	for line := range strings.Lines(d.said()) {
		if entry := (logEntry{}); json.Unmarshal([]byte(line), &entry) == nil {
			all = append(all, entry)
		}
	}
	return all
}

// atWork returns the tasks that the workers have started and not ended.
func atWork(workers ...*daemon) (tasks []task) {
	time.Sleep(20 * time.Millisecond) // This is called in loops.
	for _, w := range workers {
		open := map[task]int{}
		for _, entry := range w.log() {
			if entry.Msg == taskStarted {
				open[entry.task]++
			} else if strings.HasPrefix(entry.Msg, "The task") && entry.Msg != "The task was cut short." && open[entry.task] > 0 {
				open[entry.task]--
			}
		}
		for one, n := range open {
			tasks = append(tasks, slices.Repeat([]task{one}, n)...)
		}
	}
	return tasks
}

// startAfter waits for one of the workers to start a task after a time, and returns that entry of its log.
func startAfter(t *testing.T, wanted task, after time.Time, workers ...*daemon) (found logEntry) {
	t.Helper()
	until(t, fmt.Sprint("another worker to take ", wanted), func() bool {
		time.Sleep(50 * time.Millisecond)
		for _, w := range workers {
			for _, found = range w.log() {
				if found.task == wanted && found.Msg == taskStarted && found.Time.After(after) {
					return true
				}
			}
		}
		return false
	})
	return found
}

func fetch(t *testing.T, c *http.Client, method, url string, headers ...string) (status int, body string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	reply, err := c.Do(request)
	must(t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	must(t, err)
	return reply.StatusCode, string(data)
}

// metric adds up, over the workers, the series that start with a text.
func metric(series string, workers ...*daemon) (sum float64) {
	for _, w := range workers {
		_, page := fetch(w.t, http.DefaultClient, http.MethodGet, w.url+"/metrics")
		for line := range strings.Lines(page) {
			if fields := strings.Fields(line); strings.HasPrefix(line, series) {
				value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
				must(w.t, err)
				sum += value
			}
		}
	}
	return sum
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %.2000s", part, text)
		}
	}
}
