package report

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/tieout/tieout/internal/diff"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

var rejectFields = [...]string{"side", "place", "reason", "text"}

// CheckRejectsName returns an error unless a file's extension names a format for rejected rows.
func CheckRejectsName(name string) error {
	if extension := strings.ToLower(path.Ext(name)); extension != ".csv" && extension != ".jsonl" {
		return fmt.Errorf("%s has no format for rejected rows; end its name with .csv or .jsonl", name)
	}
	return nil
}

// WriteRejects writes a summarised run's rejected rows, in the format that a file's name asks for.
func WriteRejects(ctx context.Context, run *diff.Run, name string, w io.Writer) error {
	if err := CheckRejectsName(name); err != nil {
		return err
	}
	out, csv := bufio.NewWriter(w), strings.EqualFold(path.Ext(name), ".csv")
	if csv {
		_, _ = out.WriteString(strings.Join(rejectFields[:], ",") + "\n") // A failure stays with the writer.
	}
	err := run.Rejects(ctx, func(side int, reject source.Reject) error {
		line, before := out.AvailableBuffer(), "{"
		for i, value := range [...]string{schema.Sides[side], reject.Place, reject.Reason, reject.Text} {
			if csv {
				line = append(appendCell(line, []byte(value)), ',')
			} else {
				line, before = table.AppendQuoted(fmt.Appendf(line, "%s%q:", before, rejectFields[i]), []byte(value)), ","
			}
		}
		if line = append(line, '}'); csv {
			line = line[:len(line)-len(",}")]
		}
		_, err := out.Write(append(line, '\n'))
		return err
	})
	if err != nil {
		return err
	}
	return out.Flush()
}
