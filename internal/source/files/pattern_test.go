package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

func TestADeltaTableIsRefusedUnlessItsFilesAreNamed(t *testing.T) {
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "_delta_log"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "part-0.parquet"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := List(t.Context(), source.Location{URL: dir}); !fault.IsInput(err) || !strings.Contains(err.Error(), "Delta") {
		t.Errorf("the directory gave %v", err)
	}
	if found, err := List(t.Context(), source.Location{URL: filepath.Join(dir, "*.parquet")}); err != nil || len(found) != 1 {
		t.Errorf("a glob gave %v and %v", found, err)
	}
}
