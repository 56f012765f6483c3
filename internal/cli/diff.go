package cli

import (
	"github.com/spf13/cobra"

	"github.com/tieout/tieout/schema"
)

func (a *app) diff() *cobra.Command {
	var request request
	cmd := &cobra.Command{
		Use:   "diff LEFT RIGHT",
		Short: "Compare two datasets",
		Long: `Compare two datasets. Each is a file (CSV, Parquet, JSON, XML, Excel, SQLite), a directory, a quoted glob,
- for standard input, s3://bucket/prefix/, postgres://user@host/db#table, mysql://user@host/db#table,
an https:// API, or a @connection. After a # comes the table, the sheet, or the path within a document.

Exit status: 0 equal, 1 different, 2 error, 3 incomplete.`,
		Example: `  tieout diff old.csv new.parquet --key id --out differences.csv
  tieout diff 'postgres://app@db/shop#orders' s3://lake/orders/ --tolerance amount=0.01
  tieout diff -f job.yaml --param day=yesterday --json`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			flags := cmd.Flags()
			if request.job, request.file, err = readJob(flags, args); err != nil {
				return err
			} else if err := override(flags, "timezone", flags.GetString, &request.job.Timezone); err != nil {
				return err
			}
			if !flags.Changed("run-id") {
				request.id = schema.NewRunID()
			}
			return a.run(cmd.Context(), request)
		},
	}
	flags := cmd.Flags()
	request.addFlags(flags)
	flags.BoolVar(&request.dry, "dry-run", false, "show what would happen: the first rows, the pairing of columns, the key, the shards and the SQL")
	flags.StringVar(&request.id, "run-id", "", "name the run, or resume the unfinished run of this `ID`")
	flags.String("timezone", "", "the `zone` of times that carry none, and of today (default UTC)")
	addJobFlags(flags)
	return cmd
}
