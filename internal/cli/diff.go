package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tieout/tieout/schema"
)

func (a *app) diff() *cobra.Command {
	var (
		file    string
		request request
	)
	cmd := &cobra.Command{
		Use:   "diff LEFT RIGHT",
		Short: "Compare two datasets",
		Long: `Compare two datasets. Each is a CSV or Parquet file, a directory, a quoted glob, - for standard input,
s3://bucket/prefix/, postgres://user@host/db#schema.table, or a @connection.

Exit status: 0 equal, 1 different, 2 error, 3 incomplete.`,
		Example: `  tieout diff old.csv new.parquet --key id --out differences.csv
  tieout diff 'postgres://app@db/shop#orders' s3://lake/orders/ --tolerance amount=0.01
  tieout diff -f job.yaml --json`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if request.job, err = readJob(file, args); err != nil {
				return err
			}
			if err := applyFlags(cmd.Flags(), &request.job); err != nil {
				return err
			}
			if !cmd.Flags().Changed("run-id") {
				request.id = schema.NewRunID()
			}
			return a.run(cmd.Context(), request)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVarP(&file, "file", "f", "", "read the job from a YAML or JSON `file`; flags override it")
	flags.StringSliceP("key", "k", nil, "the `columns` that identify a row (default a primary key, else the whole row)")
	flags.StringSlice("ignore", nil, "`columns` to leave out")
	flags.StringSlice("tolerance", nil, "the largest gap that counts as equal, as `column=0.01` or column=1ms")
	flags.StringSlice("as", nil, "compare a `column=text`, number or time")
	flags.String("timezone", "", "the `zone` of times that carry none (default UTC)")
	flags.Int64("max-rejects", 0, "allow `N` malformed rows, which leave the run incomplete")
	addRunFlags(flags, &request)
	flags.StringVar(&request.id, "run-id", "", "name the run, or resume the unfinished run of this `ID`")
	flags.Int("shards", 0, "cut the work into `N` shards (default by the size of the data)")
	for _, side := range schema.Sides {
		flags.String(side+"-format", "", "the "+side+" side's `format`, csv or parquet (default by extension or content)")
		flags.String(side+"-delimiter", "", "the `character` between its fields")
		flags.String(side+"-encoding", "", "its `charset`, such as windows-1252")
		flags.Int(side+"-header-row", 0, "the `line` that names its columns")
		flags.Int(side+"-skip-footer", 0, "leave out its last `N` rows")
		flags.String(side+"-null", "", "the `text` that it writes for NULL")
	}
	return cmd
}

// addRunFlags adds the flags that may differ between the attempts of a run.
func addRunFlags(flags *pflag.FlagSet, request *request) {
	addOutputFlags(flags, request)
	flags.String("memory", "", "keep the process within this `size` (default 1GiB)")
}

func addOutputFlags(flags *pflag.FlagSet, request *request) {
	flags.StringArrayP("out", "o", nil, "write every difference to a .jsonl, .csv or .parquet `file`; may be repeated")
	flags.String("rejects", "", "write the rejected rows to a .csv or .jsonl `file`")
	flags.BoolVar(&request.json, "json", false, "print the summary as JSON, and nothing else on stdout")
}

func readJob(file string, locations []string) (job schema.Job, err error) {
	if file != "" {
		data, err := os.ReadFile(file)
		if err != nil {
			return job, fmt.Errorf("cannot read the job: %w; check the path after -f", err)
		}
		if job, err = schema.ParseJob(data); err != nil {
			return job, fmt.Errorf("%s: %w", file, err)
		}
	}
	switch {
	case len(locations) == 2:
		job.Left.Location, job.Right.Location = locations[0], locations[1]
	case len(locations) > 2:
		return job, fmt.Errorf("diff takes two locations, but got %d; put a glob in quotes, so that the shell leaves it alone", len(locations))
	case len(locations) == 1 || file == "":
		return job, errors.New("diff needs two locations, or -f and a job file; see `tieout diff --help`")
	}
	return job, nil
}

// applyFlags lays the flags that were given over a job.
func applyFlags(flags *pflag.FlagSet, job *schema.Job) error {
	var tolerances, types []string
	errs := []error{
		override(flags, "key", flags.GetStringSlice, &job.Key),
		override(flags, "ignore", flags.GetStringSlice, &job.Ignore),
		override(flags, "tolerance", flags.GetStringSlice, &tolerances),
		override(flags, "as", flags.GetStringSlice, &types),
		override(flags, "timezone", flags.GetString, &job.Timezone),
		override(flags, "max-rejects", flags.GetInt64, &job.MaxRejects),
		override(flags, "out", flags.GetStringArray, (*[]string)(&job.Out)),
		override(flags, "rejects", flags.GetString, &job.Rejects),
		override(flags, "shards", flags.GetInt, &job.Shards),
		override(flags, "memory", flags.GetString, &job.Memory),
	}
	for i, side := range job.Sides() {
		prefix := schema.Sides[i] + "-"
		if flags.Changed(prefix + "null") {
			side.Null = new(string)
		}
		errs = append(errs,
			override(flags, prefix+"format", flags.GetString, &side.Format),
			override(flags, prefix+"delimiter", flags.GetString, &side.Delimiter),
			override(flags, prefix+"encoding", flags.GetString, &side.Encoding),
			override(flags, prefix+"header-row", flags.GetInt, &side.HeaderRow),
			override(flags, prefix+"skip-footer", flags.GetInt, &side.SkipFooter),
			override(flags, prefix+"null", flags.GetString, side.Null))
	}
	return errors.Join(append(errs,
		byColumn(job, tolerances, "--tolerance amount=0.01", func(c *schema.Compare, value string) { c.Tolerance = schema.Tolerance(value) }),
		byColumn(job, types, "--as version=text", func(c *schema.Compare, value string) { c.As = value }),
	)...)
}

func override[T any](flags *pflag.FlagSet, name string, get func(string) (T, error), field *T) (err error) {
	if flags.Changed(name) {
		*field, err = get(name)
	}
	return err
}

// byColumn applies settings of the form column=value.
func byColumn(job *schema.Job, settings []string, example string, set func(*schema.Compare, string)) error {
	for _, setting := range settings {
		at := strings.LastIndexByte(setting, '=')
		if at <= 0 || at == len(setting)-1 {
			return fmt.Errorf("%q must name a column and a value, as in %s", setting, example)
		}
		if job.Compare == nil {
			job.Compare = map[string]schema.Compare{}
		}
		compare := job.Compare[setting[:at]]
		set(&compare, setting[at+1:])
		job.Compare[setting[:at]] = compare
	}
	return nil
}
