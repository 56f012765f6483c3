package disk

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
)

type fileWriter struct{ *os.File }

func (w fileWriter) Write(p []byte) (int, error) { return Write(w.File, p) }

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	data := make([]byte, 11*large+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	// Whole blocks; then any sizes, through a buffer; then memory and an offset that are not aligned.
	buffer := &Buffer{To: fileWriter{file}}
	_, err = Write(file, data[:large])
	for at := large; at < 9*large && err == nil; {
		var n int
		n, err = buffer.Write(data[at:min(at+random.IntN(large), 9*large+1)])
		if at += n; at >= 9*large && err == nil {
			if err = buffer.Flush(); err == nil {
				_, err = Write(file, data[at:])
			}
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for round := range 100 {
		from := random.IntN(len(data))
		got := make([]byte, min(random.IntN(1<<random.IntN(21)), len(data)-from))
		if round == 0 {
			from, got = 0, make([]byte, len(data))
		}
		if err := ReadAt(file, got, int64(from)); err != nil || !bytes.Equal(got, data[from:from+len(got)]) {
			t.Fatalf("%d bytes at %d are wrong: %v", len(got), from, err)
		}
	}
	if err := ReadAt(file, make([]byte, 10), int64(len(data)-9)); err == nil {
		t.Error("a read past the end succeeded")
	}
}
