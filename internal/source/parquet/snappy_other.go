//go:build !amd64

package parquet

// decodeSnappyQuickly decodes the short elements from src[at:], and stops before any other, or near the end of src.
func decodeSnappyQuickly(dst, src []byte, at, until int) ([]byte, int) {
	return decodeSnappyPortably(dst, src, at, until)
}
