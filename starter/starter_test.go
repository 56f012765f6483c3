package starter_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"go.temporal.io/api/taskqueue/v1"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"

	"github.com/tieout/tieout/internal/testserver"
	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

var examples = flag.Bool("examples", false, "run the examples on the cluster at TEMPORAL_ADDRESS, as e2e does")

func TestExamples(t *testing.T) {
	if !*examples {
		t.Skip("it needs workers, and runs with -examples")
	}
	ExampleRun_Tune()
	Example()
	ExampleAddSchedule()
}

func TestSlotsCountsTheWorkersOfEveryPartition(t *testing.T) {
	const workers, slots = 40, 3
	c, err := client.DialContext(t.Context(), client.Options{HostPort: testserver.NewCluster(t, false).Address, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	polling, stop := context.WithTimeout(t.Context(), time.Minute) // Temporal refuses a poll that has no deadline.
	defer stop()
	for i := range workers {
		go func() {
			_, _ = c.WorkflowService().PollWorkflowTaskQueue(polling, &workflowservice.PollWorkflowTaskQueueRequest{
				Namespace: client.DefaultNamespace, TaskQueue: &taskqueue.TaskQueue{Name: schema.TaskQueue},
				Identity: fmt.Sprint(i, schema.WorkerIdentity(slots)),
			})
		}()
	}
	got := 0
	for deadline := time.Now().Add(30 * time.Second); got != workers*slots; time.Sleep(200 * time.Millisecond) {
		if got, err = starter.Slots(t.Context(), c); err != nil || time.Now().After(deadline) {
			t.Fatalf("got %d slots, want %d: %v", got, workers*slots, err)
		}
	}
}
