package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/tieout/tieout/schema"
)

// addJobFlags adds the flags that readJob makes a job of.
func addJobFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringP("file", "f", "", "read the job from a YAML or JSON `file`; flags override it")
	flags.StringSliceP("key", "k", nil, "the `columns` that identify a row (default a primary key, else the whole row)")
	flags.StringSlice("ignore", nil, "`columns` to leave out")
	flags.StringSlice("tolerance", nil, "the largest gap that counts as equal, as `column=0.01`, column=0.1% or column=1ms")
	flags.StringSlice("as", nil, "compare a `column=text`, number or time")
	flags.StringSlice("tables", nil, "compare whole databases or directories: the tables that match a `glob`, such as '*'")
	flags.StringSlice("exclude", nil, "leave out the tables that match a `glob`")
	flags.Int("recheck", 0, "read the differing keys again up to `N` times, where a side is still being written")
	flags.String("settle", "", "the `time` to wait before each recheck (default 10s)")
	flags.StringArray("param", nil, "give {{name}} a value, as `name=value`; today and yesterday become dates")
	flags.Int64("max-rejects", 0, "allow `N` rejected rows, which leave the run incomplete")
	flags.Int("shards", 0, "cut the work into `N` shards (default by the size of the data)")
	flags.Int64("shard-rows", 0, "put about `N` rows in each shard")
	addRunFlags(flags)
	for _, side := range schema.Sides {
		flags.String(side+"-format", "", "the "+side+" side's `format`: "+strings.Join(schema.Formats, ", ")+" (default by extension or content)")
		flags.String(side+"-delimiter", "", "the `character` between its fields")
		flags.String(side+"-encoding", "", "its `charset`, such as windows-1252")
		flags.Int(side+"-header-row", 0, "the `line` that names its columns")
		flags.Int(side+"-skip-footer", 0, "leave out its last `N` rows")
		flags.String(side+"-null", "", "the `text` that it writes for NULL")
		flags.StringArray(side+"-columns", nil, "how its columns are spelt, in `YAML` such as 'day: {format: dd/mm/yyyy}'")
		flags.String(side+"-pattern", "", "a regular `expression` whose named groups are its columns")
		flags.StringSlice(side+"-widths", nil, "its fixed-width columns, as `name:characters`")
		flags.String(side+"-query", "", "a `SELECT` to read in place of a table")
		flags.String(side+"-where", "", "an `expression` that picks its rows")
	}
}

// addRunFlags adds the flags that may differ between the attempts of a run.
func addRunFlags(flags *pflag.FlagSet) {
	addOutputFlags(flags)
	flags.String("fail-if", "", "exit 1 only under a `condition` such as 'different > 0.1%'")
	flags.Int64("min-rows", 0, "exit 1 if either side has fewer than `N` rows")
	flags.StringSlice("notify", nil, "post the outcome to a webhook's `@connection`")
	flags.Int("concurrency", 0, "run at most `N` shards at once")
	flags.Int64("rows-per-second", 0, "read at most `N` rows a second, over both sides")
	flags.String("memory", "", "keep the process within this `size` (default 1GiB)")
}

func addOutputFlags(flags *pflag.FlagSet) {
	flags.StringArrayP("out", "o", nil, "write the differences to a .jsonl, .csv, .parquet or .xlsx `file`, or a report to .html or .md; may be repeated")
	flags.String("rejects", "", "write the rejected rows to a .csv or .jsonl `file`")
}

// jobFile is the file that a job was read from, if any.
type jobFile struct {
	name string
	text []byte
}

// locate gives an error in a rule the line and column that it has in the file.
func (f jobFile) locate(err error) error {
	if err == nil || f.name == "" {
		return err
	} else if located := schema.Locate(f.text, err.Error()); located != err.Error() {
		return fmt.Errorf("%s: %s", f.name, located)
	}
	return err
}

// readJob makes a job of a file, of two locations and of flags.
func readJob(flags *pflag.FlagSet, locations []string) (job schema.Job, file jobFile, err error) {
	if file.name, err = flags.GetString("file"); file.name != "" {
		if file.text, err = os.ReadFile(file.name); err != nil {
			return job, file, fmt.Errorf("cannot read the job: %w; check the path after -f", err)
		} else if job, err = schema.ParseJob(file.text); err != nil {
			return job, file, fmt.Errorf("%s: %w", file.name, err)
		}
	}
	switch {
	case len(locations) == 2:
		job.Left.Location, job.Right.Location, job.Left.Sources, job.Right.Sources = locations[0], locations[1], nil, nil
	case len(locations) > 2:
		err = fmt.Errorf("diff takes two locations, but got %d; put a glob in quotes, so that the shell leaves it alone", len(locations))
	case len(locations) == 1 || file.name == "":
		err = errors.New("diff needs two locations, or -f and a job file; see `tieout diff --help`")
	}
	for i, side := range job.Sides() {
		err = cmp.Or(err, readQueries(schema.Sides[i], side))
	}
	return job, file, cmp.Or(err, applyFlags(flags, &job))
}

// readQueries puts the text of each query_file in the job, which then means the same to any worker and any resume.
func readQueries(path string, side *schema.Side) error {
	for i := range side.Sources {
		if err := readQueries(schema.ItemPath(path, i), &side.Sources[i]); err != nil {
			return err
		}
	}
	if side.QueryFile == "" {
		return nil
	} else if side.Query != "" {
		return fmt.Errorf("%s has both a query and a query_file; keep one", path)
	}
	text, err := os.ReadFile(side.QueryFile)
	if err != nil {
		return fmt.Errorf("%s: cannot read the query: %w; check query_file", path, err)
	}
	if side.Query, side.QueryFile = strings.TrimSpace(strings.TrimPrefix(string(text), "\ufeff")), ""; side.Query == "" {
		return fmt.Errorf("%s: the query_file is empty; put a SELECT in it", path)
	}
	return nil
}

// applyFlags lays the flags that were given over a job.
func applyFlags(flags *pflag.FlagSet, job *schema.Job) error {
	var tolerances, types, params, hooks []string
	if flags.Changed("shards") || flags.Changed("shard-rows") {
		job.Shards, job.ShardRows = 0, 0
	}
	errs := []error{
		override(flags, "key", flags.GetStringSlice, &job.Key),
		override(flags, "ignore", flags.GetStringSlice, &job.Ignore),
		override(flags, "tolerance", flags.GetStringSlice, &tolerances),
		override(flags, "as", flags.GetStringSlice, &types),
		override(flags, "tables", flags.GetStringSlice, (*[]string)(&job.Tables)),
		override(flags, "exclude", flags.GetStringSlice, (*[]string)(&job.Exclude)),
		override(flags, "recheck", flags.GetInt, &job.Recheck),
		override(flags, "settle", flags.GetString, &job.Settle),
		override(flags, "param", flags.GetStringArray, &params),
		override(flags, "max-rejects", flags.GetInt64, &job.MaxRejects),
		override(flags, "out", flags.GetStringArray, (*[]string)(&job.Out)),
		override(flags, "rejects", flags.GetString, &job.Rejects),
		override(flags, "fail-if", flags.GetString, &job.FailIf),
		override(flags, "min-rows", flags.GetInt64, &job.MinRows),
		override(flags, "notify", flags.GetStringSlice, &hooks),
		override(flags, "shards", flags.GetInt, &job.Shards),
		override(flags, "shard-rows", flags.GetInt64, &job.ShardRows),
		override(flags, "concurrency", flags.GetInt, &job.Concurrency),
		override(flags, "rows-per-second", flags.GetInt64, &job.RowsPerSecond),
		override(flags, "memory", flags.GetString, &job.Memory),
	}
	if hooks != nil {
		job.Notify = nil
	}
	for _, hook := range hooks {
		job.Notify = append(job.Notify, schema.Notify{Location: hook})
	}
	for _, param := range params {
		name, value, ok := strings.Cut(param, "=")
		if !ok {
			return errors.New("--param takes a name and a value, as in --param day=yesterday")
		}
		job.Params = merged(job.Params, map[string]string{name: value})
	}
	for i, side := range job.Sides() {
		errs = append(errs, applySideFlags(flags, schema.Sides[i]+"-", side))
	}
	return errors.Join(append(errs,
		byColumn(job, tolerances, "--tolerance amount=0.01", func(c *schema.Compare, value string) { c.Tolerance = schema.Tolerance(value) }),
		byColumn(job, types, "--as version=text", func(c *schema.Compare, value string) { c.As = value }),
	)...)
}

func applySideFlags(flags *pflag.FlagSet, prefix string, side *schema.Side) error {
	if flags.Changed(prefix + "null") {
		side.Null = new(string)
	}
	var spellings []string
	err := errors.Join(
		override(flags, prefix+"format", flags.GetString, &side.Format),
		override(flags, prefix+"delimiter", flags.GetString, &side.Delimiter),
		override(flags, prefix+"encoding", flags.GetString, &side.Encoding),
		override(flags, prefix+"header-row", flags.GetInt, &side.HeaderRow),
		override(flags, prefix+"skip-footer", flags.GetInt, &side.SkipFooter),
		override(flags, prefix+"null", flags.GetString, side.Null),
		override(flags, prefix+"columns", flags.GetStringArray, &spellings),
		override(flags, prefix+"pattern", flags.GetString, &side.Pattern),
		override(flags, prefix+"widths", flags.GetStringSlice, &side.Widths),
		override(flags, prefix+"query", flags.GetString, &side.Query),
		override(flags, prefix+"where", flags.GetString, &side.Where))
	for _, text := range spellings {
		columns, err := schema.ParseColumns(text)
		if err != nil {
			return fmt.Errorf(`--%scolumns: %w; write it as in 'amount: {decimal: ","}'`, prefix, err)
		}
		side.Columns = merged(side.Columns, columns)
	}
	return err
}

func merged[T any](under, over map[string]T) map[string]T {
	all := map[string]T{}
	maps.Copy(all, under)
	maps.Copy(all, over)
	return all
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
