package starter_test

import (
	"context"
	"fmt"
	"log"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/contrib/envconfig"

	"github.com/tieout/tieout/schema"
	"github.com/tieout/tieout/starter"
)

// dial connects as TEMPORAL_ADDRESS and Temporal's other settings say.
func dial() client.Client {
	c, err := client.Dial(envconfig.MustLoadDefaultClientOptions())
	if err != nil {
		log.Fatal(err)
	}
	return c
}

var orders = schema.Job{
	Left:  schema.Side{Location: "@data/a.csv"},
	Right: schema.Side{Location: "@data/b.parquet"},
	Key:   []string{"id"},
}

// Start a run, and wait for its summary.
func Example() {
	ctx, c := context.Background(), dial()
	defer c.Close()
	run, err := starter.Diff(ctx, c, schema.NewRunID(), orders)
	if err != nil {
		log.Fatal(err)
	}
	summary, err := run.Wait(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Status, "with", summary.Changed, "changed rows")
}

// Slow down a run that was started elsewhere.
func ExampleRun_Tune() {
	ctx, c := context.Background(), dial()
	defer c.Close()
	run, _, err := starter.Find(ctx, c, "orders-1")
	if err != nil {
		log.Fatal(err)
	}
	pace, err := run.Tune(ctx, schema.Tuning{Concurrency: new(2), RowsPerSecond: new(int64(500))})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pace)
}

// Run a job every night.
func ExampleAddSchedule() {
	ctx, c := context.Background(), dial()
	defer c.Close()
	nightly := starter.Schedule{ID: "orders", Cron: "30 2 * * *", Timezone: "Europe/Paris"}
	if err := starter.AddSchedule(ctx, c, nightly, orders); err != nil {
		log.Fatal(err)
	}
	added, err := starter.FindSchedule(ctx, c, "orders")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(added.Title, "at", added.Cron)
}
