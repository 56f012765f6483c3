package schema

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A password is often typed without escapes, so a URL parser would take a piece of it for the host or the fragment,
// and an error would then print that piece. These patterns find it by what surrounds it.
const (
	hosts = `(?:(?:\[[^\]]*\]|[^@/?#:,]*)(?::\d*)?,?)+`
	// afterUser is a URL from its host on. It can hold an @ only where one plainly belongs to a parameter or a table.
	afterUser = hosts + `(?:/[^@?#]*(?:#[^#]*)?|(?:/[^@?#]*)?\?\w+=.*|#[^@#]*)?$`
)

var (
	address     = regexp.MustCompile(`^` + afterUser)
	userOnly    = regexp.MustCompile(`^(?:[^:/?#]*@)?` + afterUser)
	userAndRest = regexp.MustCompile(`(?s)^([^:/?#]*):(.*@.*)$`)
	parameter   = regexp.MustCompile(`(?is)(?:^|[?&\s])(?:ssl)?password=`)
	nextSetting = regexp.MustCompile(`&\w+=`)
)

// HasPassword reports whether a password is typed into a location.
func HasPassword(location string) bool {
	public, _ := SplitPassword(location)
	return public != location
}

// SplitPassword returns a location without its passwords, which is safe to show, and with them properly escaped.
func SplitPassword(location string) (public, private string) {
	scheme, rest, isURL := strings.Cut(location, "://")
	if !isURL {
		if at := parameter.FindStringIndex(location); at != nil { // a connection string, mistaken for a location
			location = location[:at[0]]
		}
		return location, location
	}
	public, private = scheme+"://", scheme+"://"
	if match := userAndRest.FindStringSubmatch(rest); match != nil && !userOnly.MatchString(rest) {
		var password string
		password, rest = cutAtHost(match[2])
		public += match[1] + "@"
		private += match[1] + ":" + escape(password) + "@"
	}
	publicRest, privateRest := splitParameters(rest)
	if IsHTTP(location) {
		publicRest = withoutTokens(publicRest)
	}
	return public + publicRest, private + privateRest
}

// cutAtHost cuts text at the first @ that a well-formed address follows, or else at its last.
func cutAtHost(text string) (password, rest string) {
	last := strings.LastIndexByte(text, '@')
	for i := range last {
		if text[i] == '@' && address.MatchString(text[i+1:]) {
			return text[:i], text[i+1:]
		}
	}
	return text[:last], text[last+1:]
}

// splitParameters is SplitPassword for password= and sslpassword=, which run to the next setting or the last #.
func splitParameters(text string) (public, private string) {
	at := parameter.FindStringIndex(text)
	if at == nil {
		return text, text
	}
	password, rest := text[at[1]:], ""
	if next := nextSetting.FindStringIndex(password); next != nil {
		password, rest = password[:next[0]], password[next[0]:]
	} else if hash := strings.LastIndexByte(password, '#'); hash >= 0 {
		password, rest = password[:hash], password[hash:]
	}
	public, private = splitParameters(rest)
	if text[at[0]] == '?' && strings.HasPrefix(public, "&") {
		public = "?" + public[1:]
	}
	return text[:at[0]] + public, text[:at[1]] + escape(password) + private
}

// withoutTokens drops the parameters of a URL whose names say that they are secret.
func withoutTokens(text string) string {
	address, part, hasPart := strings.Cut(text, "#")
	address, query, _ := strings.Cut(address, "?")
	all := strings.Split(query, "&")
	kept := slices.DeleteFunc(slices.Clone(all), func(setting string) bool {
		name, _, _ := strings.Cut(setting, "=")
		return secretName.MatchString(name)
	})
	if len(kept) == len(all) {
		return text
	}
	if address = strings.TrimSuffix(address+"?"+strings.Join(kept, "&"), "?"); hasPart {
		address += "#" + part
	}
	return address
}

// escape percent-encodes a password, whether or not it was encoded already.
func escape(password string) string {
	if plain, err := url.PathUnescape(password); err == nil {
		password = plain
	}
	return EscapePassword(password)
}

// EscapePassword makes a password safe in any part of a URL.
func EscapePassword(password string) string {
	return strings.ReplaceAll(url.QueryEscape(password), "+", "%20")
}
