package schema

import (
	"maps"
	"regexp"
)

var (
	// secretName matches the names of headers and of URL parameters that hold secrets.
	secretName = regexp.MustCompile(`(?i)auth($|[^o]|oriz)|secret|token|passw|cookie|session|signature|credential|(^|api|access|[_-])key$|^sig$`)
	// noSecret matches what a secret's field may hold in a stored job: nothing, or a reference to the environment.
	noSecret = regexp.MustCompile(`^(?:(?:\w{1,10} )?\$\{\w+\})?$`)
)

// HasSecret reports whether a token or a password is typed into the block, which may be nil.
func (h *HTTP) HasSecret() (found bool) {
	h.WithSecrets(func(value string) string {
		found = found || !noSecret.MatchString(value)
		return value
	})
	return found
}

// Public returns a copy of the block without the secrets that are typed into it.
func (h *HTTP) Public() *HTTP {
	return h.WithSecrets(func(value string) string {
		if noSecret.MatchString(value) {
			return value
		}
		return "${TIEOUT_TYPED_SECRET}"
	})
}

// WithSecrets returns a copy of the block in which each field that may hold a secret has been through change.
func (h *HTTP) WithSecrets(change func(string) string) *HTTP {
	if h == nil {
		return nil
	}
	changed := *h
	changed.Headers = maps.Clone(h.Headers)
	for name, value := range h.Headers {
		if secretName.MatchString(name) {
			changed.Headers[name] = change(value)
		}
	}
	if h.Auth != nil {
		auth := *h.Auth
		auth.Bearer, auth.Password, auth.ClientSecret = change(auth.Bearer), change(auth.Password), change(auth.ClientSecret)
		changed.Auth = &auth
	}
	return &changed
}
