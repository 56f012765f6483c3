package source

import (
	"context"
	"sync"
)

// kept holds idle connections, by what they are connected to.
type kept struct {
	mutex sync.Mutex
	idle  map[string][]Connection
	ended bool
}

// Connection is a connection to a server that is fit to be used again.
type Connection interface{ HangUp() }

type keptKey struct{}

// KeepConnections lets the sources that work under a context share their connections, one after another. It is for
// many small tables, where logging in costs more than reading.
func KeepConnections(ctx context.Context) (_ context.Context, hangUp func()) {
	k := &kept{idle: map[string][]Connection{}}
	return context.WithValue(ctx, keptKey{}, k), func() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		for _, connections := range k.idle {
			for _, c := range connections {
				c.HangUp()
			}
		}
		k.idle, k.ended = nil, true
	}
}

// Keeps reports whether connections are kept under a context.
func Keeps(ctx context.Context) bool { return ctx.Value(keptKey{}) != nil }

// Keep offers a connection for later use, and hangs it up if there is to be none.
func Keep(ctx context.Context, address string, c Connection) {
	if k, keeps := ctx.Value(keptKey{}).(*kept); keeps {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		if !k.ended {
			k.idle[address] = append(k.idle[address], c)
			return
		}
	}
	c.HangUp()
}

// Kept returns a connection that Keep was given, or nil.
func Kept(ctx context.Context, address string) (c Connection) {
	if k, keeps := ctx.Value(keptKey{}).(*kept); keeps {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		if idle := k.idle[address]; len(idle) > 0 {
			c, k.idle[address] = idle[0], idle[1:]
		}
	}
	return c
}
