package schema

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // A job's timezone means the same on a machine that has no zone files.
)

// The bounds of a job.
const (
	DefaultMemory = 1 << 30
	LeastMemory   = 128 << 20
	MostShards    = 100_000
)

// Sides returns the left and the right side.
func (j *Job) Sides() [2]*Side { return [2]*Side{&j.Left, &j.Right} }

// Validate returns the first fault that shows without looking at the data.
func (j *Job) Validate() error {
	for i, side := range j.Sides() {
		if err := side.validate(Sides[i]); err != nil {
			return err
		}
	}
	if _, err := time.LoadLocation(j.Timezone); err != nil || j.Timezone == "Local" {
		return fmt.Errorf("timezone is %q, but must be an IANA zone such as Europe/Paris", j.Timezone)
	}
	switch {
	case slices.Contains(j.Key, ""):
		return errors.New("key has an empty column name")
	case j.MaxRejects < 0:
		return fmt.Errorf("max_rejects is %d, but must be 0 or more", j.MaxRejects)
	case j.Shards < 0 || j.Shards > MostShards:
		return fmt.Errorf("shards is %d, but must be from 1 to %d", j.Shards, MostShards)
	case j.ShardRows < 0:
		return fmt.Errorf("shard_rows is %d, but must be 1 or more", j.ShardRows)
	case j.ShardRows > 0 && j.Shards > 0:
		return errors.New("shards and shard_rows say the same thing in two ways; keep one")
	case slices.ContainsFunc(j.Out, HasPassword), HasPassword(j.Rejects):
		return errors.New("out holds a password; give credentials in the AWS_* variables")
	}
	for name := range j.Params {
		if !paramName.MatchString(name) {
			return fmt.Errorf("params has the name %q, but a name is letters, digits and _", name)
		}
	}
	_, err := ParseMemory(j.Memory)
	return cmp.Or(err, validateCompare("compare", j.Compare), j.Pace().Validate(), j.validateAlerts(), j.validateTables())
}

func validateCompare(field string, compare map[string]Compare) error {
	for _, column := range slices.Sorted(maps.Keys(compare)) {
		if as := compare[column].As; !slices.Contains([]string{"", "text", "number", "time"}, as) {
			return fmt.Errorf("%s.%s.as is %q, but must be text, number or time", field, column, as)
		}
	}
	return nil
}

var (
	size  = regexp.MustCompile(`^(\d{1,15}(?:\.\d+)?) ?([a-z]*)$`)
	units = map[string]float64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
		"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

// ParseMemory returns the bytes in a size such as 256MiB or 1.5GB. The empty size is DefaultMemory.
func ParseMemory(text string) (int64, error) {
	if text == "" {
		return DefaultMemory, nil
	}
	match := size.FindStringSubmatch(strings.ToLower(text))
	if match == nil || units[match[2]] == 0 {
		return 0, fmt.Errorf("memory is %q, but must be a size such as 256MiB or 2GiB", text)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	bytes := min(number*units[match[2]], 1<<60)
	if err != nil || bytes < LeastMemory {
		return 0, fmt.Errorf("memory is %s, but must be at least %dMiB", text, LeastMemory>>20)
	}
	return int64(bytes), nil
}
