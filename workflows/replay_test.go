package workflows_test

import (
	"compress/gzip"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"go.temporal.io/sdk/client"
	sdk "go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/tieout/tieout/worker"
)

// Each directory in testdata holds the histories of real runs of one release. To add one:
//
//	go test ./e2e -run RecordHistories -record "$PWD/workflows/testdata/NAME"
//
// A failure here means that an upgrade would break a run in flight. The cure is workflow.GetVersion.
func TestRecordedHistoriesReplay(t *testing.T) {
	names, err := filepath.Glob("testdata/*/*.json.gz")
	if err != nil || len(names) == 0 {
		t.Fatalf("there are no histories: %v", err)
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			if err := replay(name); err != nil {
				t.Error(err)
			}
		})
	}
}

func replay(name string) error {
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		return err
	}
	history, err := client.HistoryFromJSON(text, client.HistoryJSONOptions{})
	if err != nil {
		return err
	}
	replayer, err := sdk.NewWorkflowReplayerWithOptions(sdk.WorkflowReplayerOptions{DisableDeadlockDetection: true})
	if err != nil {
		return err
	}
	worker.Register(replayer)
	start := history.GetEvents()[0].GetWorkflowExecutionStartedEventAttributes()
	return replayer.ReplayWorkflowHistoryWithOptions(slog.New(slog.DiscardHandler), history, sdk.ReplayWorkflowHistoryOptions{
		OriginalExecution: workflow.Execution{ID: start.GetWorkflowId(), RunID: start.GetOriginalExecutionRunId()},
	})
}
