package spelling

import "unsafe"

// View returns bytes as text, without a copy. The text lasts for as long as they do not change.
func View(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// Bytes returns text as bytes, without a copy. They must not be changed.
func Bytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
