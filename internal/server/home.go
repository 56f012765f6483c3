package server

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Home is the directory of one `tieout serve`, which is its alone until Close.
type Home struct {
	Dir string
	*flock.Flock
}

// OpenHome makes the directory if need be, private to its owner.
func OpenHome(dir string) (*Home, error) {
	h := &Home{dir, flock.New(filepath.Join(dir, "lock"))}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		var locked bool
		if locked, err = h.TryLock(); err == nil && !locked {
			err = errors.New("another `tieout serve` is using it")
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; name another directory with --data", dir, err)
	}
	return h, nil
}

// Token is the digest of the administrator's token.
type Token [sha256.Size]byte

func (t Token) is(offered string) bool {
	digest := sha256.Sum256([]byte(offered))
	return subtle.ConstantTimeCompare(t[:], digest[:]) == 1
}

// Token returns the given token, or else the one of the first start. A new one is shown before its digest is kept,
// so that a kill never leaves a token that nobody has seen.
func (h *Home) Token(given string, show func(token string)) (Token, error) {
	if given != "" {
		return sha256.Sum256([]byte(given)), nil
	}
	file := filepath.Join(h.Dir, "token.sha256")
	if kept, err := os.ReadFile(file); err == nil && len(kept) == len(Token{}) {
		return Token(kept), nil
	}
	made := rand.Text()
	show(made)
	token := sha256.Sum256([]byte(made))
	return token, os.WriteFile(file, token[:], 0o600)
}
