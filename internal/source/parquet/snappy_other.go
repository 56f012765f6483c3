//go:build !amd64

package parquet

const pairsPay = false

func (l *lane) decodeQuickly() { l.decodePortably() }

func decodePair(a, b *lane) {
	a.decodePortably()
	b.decodePortably()
}
