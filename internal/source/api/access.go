package api

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/schema"
)

// access holds all that is secret. The URLs that the rest of the package handles have had it taken out.
type access struct {
	origin  string
	headers http.Header
	// parameters are the location's secret ones, as they were written.
	parameters []string
	// secrets holds each secret under a name that stays the same if it is changed.
	secrets map[string]string
	oauth   *clientcredentials.Config

	mu    sync.Mutex
	token *oauth2.Token
	// issued is the last token, even if it has been spurned.
	issued string
}

// newAccess splits a location into what is secret and what is not.
func newAccess(location string, options *schema.HTTP) (*access, *url.URL, error) {
	public, private := schema.SplitPassword(location)
	whole, err := url.Parse(strings.ReplaceAll(private, " ", "%20"))
	if err != nil || whole.Host == "" {
		return nil, nil, errors.New("is not a well-formed URL")
	}
	a := &access{origin: originOf(whole), headers: http.Header{}, secrets: map[string]string{}}
	_, query, _ := strings.Cut(strings.ReplaceAll(public, " ", "%20"), "?")
	for _, setting := range settings(whole) {
		if name, value := parseSetting(setting); !slices.Contains(strings.Split(query, "&"), setting) {
			a.parameters, a.secrets["?"+name] = append(a.parameters, setting), value
		}
	}
	for name, value := range options.Headers {
		a.headers.Set(name, strings.TrimSpace(value))
		a.secrets[name] = strings.TrimSpace(value[strings.LastIndexByte(strings.TrimSpace(value), ' ')+1:])
	}
	// The transport undoes only the compression that it has asked for itself.
	a.headers.Del("Accept-Encoding")

	auth := options.Auth
	if password, _ := whole.User.Password(); auth == nil {
		auth = &schema.Auth{Username: whole.User.Username(), Password: password}
	} else if whole.User != nil {
		return nil, nil, errors.New("has a user in its URL as well as http.auth; keep one")
	}
	switch a.secrets["auth"] = strings.TrimSpace(auth.Bearer) + auth.Password + auth.ClientSecret; {
	case auth.Bearer != "":
		a.headers.Set("Authorization", "Bearer "+a.secrets["auth"])
	case auth.Username != "" || auth.Password != "":
		a.secrets["user"], a.secrets["basic"] = auth.Username, base64.StdEncoding.EncodeToString([]byte(auth.Username+":"+auth.Password))
		a.headers.Set("Authorization", "Basic "+a.secrets["basic"])
	case auth.TokenURL != "" && !schema.IsHTTP(auth.TokenURL):
		return nil, nil, errors.New("has an http.auth.token_url that is no https:// URL")
	case auth.TokenURL != "":
		a.oauth = &clientcredentials.Config{ClientID: auth.ClientID, ClientSecret: auth.ClientSecret, TokenURL: auth.TokenURL, Scopes: auth.Scopes}
	}
	whole.User = nil
	return a, a.without(whole), nil
}

func originOf(u *url.URL) string {
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

// settings returns a URL's name=value pairs as they are written, since a signed URL must not be spelt anew.
func settings(u *url.URL) []string {
	return strings.FieldsFunc(u.RawQuery, func(r rune) bool { return r == '&' })
}

func parseSetting(setting string) (name, value string) {
	if plain, err := url.QueryUnescape(setting); err == nil {
		setting = plain
	}
	name, value, _ = strings.Cut(setting, "=")
	return name, value
}

func withSettings(u *url.URL, settings []string) *url.URL {
	changed := *u
	changed.RawQuery = strings.Join(settings, "&")
	return &changed
}

func names(name string) func(setting string) bool {
	return func(setting string) bool {
		own, _ := parseSetting(setting)
		return own == name
	}
}

// with returns a URL in which a parameter has just one value.
func with(u *url.URL, name, value string) *url.URL {
	return withSettings(u, append(slices.DeleteFunc(settings(u), names(name)), url.QueryEscape(name)+"="+url.QueryEscape(value)))
}

// without returns a URL without the location's secret parameters.
func (a *access) without(u *url.URL) *url.URL {
	return withSettings(u, slices.DeleteFunc(settings(u), func(setting string) bool {
		name, value := parseSetting(setting)
		secret, known := a.secrets["?"+name]
		return known && secret == value
	}))
}

// request returns a request that has the headers and the secrets only if it is for the location's own origin.
func (a *access) request(ctx context.Context, target *url.URL, tokens *http.Client) (_ *http.Request, token *oauth2.Token, err error) {
	request := (&http.Request{Method: http.MethodGet, URL: a.without(target), Header: http.Header{}}).WithContext(ctx)
	request.Header.Set("Accept", "application/json, */*;q=0.5")
	request.Header.Set("User-Agent", "tieout")
	if originOf(target) != a.origin {
		return request, nil, nil
	}
	maps.Copy(request.Header, a.headers)
	own := settings(request.URL)
	missing := slices.DeleteFunc(slices.Clone(a.parameters), func(setting string) bool {
		name, _ := parseSetting(setting)
		return slices.ContainsFunc(own, names(name))
	})
	if request.URL = withSettings(request.URL, append(own, missing...)); a.renews() {
		if token, err = a.current(context.WithValue(ctx, oauth2.HTTPClient, tokens)); err != nil {
			return nil, nil, err
		}
		token.SetAuthHeader(request)
	}
	return request, token, nil
}

func (a *access) renews() bool { return a.oauth != nil }

// current returns the token that all requests share. Only a 401 ends one: some servers revoke a token when they issue
// the next, so renewing early would only fail the requests that are under way.
func (a *access) current(ctx context.Context) (*oauth2.Token, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.token != nil {
		return a.token, nil
	}
	token, err := a.oauth.Token(ctx)
	if denied, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := newStatusError(denied.Response)
		if status.passes() {
			return nil, fmt.Errorf("needs a token, and the request for one %w", status)
		}
		return nil, fault.Inputf("needs a token, and the request for one %s; check token_url, client_id, client_secret and scopes", status.Error())
	} else if errors.As(err, new(*url.Error)) {
		return nil, fmt.Errorf("needs a token, and its token_url %w", broken(ctx, err))
	} else if err != nil {
		return nil, fault.Transient(errors.New("needs a token, but its token_url gave none"))
	}
	a.token, a.issued = token, token.AccessToken
	return token, nil
}

// spurn drops a token, unless it has been replaced already.
func (a *access) spurn(token *oauth2.Token) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.token == token {
		a.token = nil
	}
}

// spellings are the ways in which a link may hold a secret.
var spellings = []func(string) string{url.QueryEscape, url.PathEscape, schema.EscapePassword, strings.Clone}

// replacer swaps each spelling of each secret for a mark, or back.
func (a *access) replacer(hide bool) *strings.Replacer {
	a.mu.Lock()
	secrets := maps.Clone(a.secrets)
	secrets["token"] = a.issued
	a.mu.Unlock()
	var pairs []string
	for _, name := range slices.SortedFunc(maps.Keys(secrets), func(a, b string) int {
		return cmp.Or(len(secrets[b])-len(secrets[a]), strings.Compare(a, b))
	}) {
		// One that short is a setting, and would turn up in links by chance.
		for i := 0; i < len(spellings) && len(secrets[name]) >= 4; i++ {
			if mark := fmt.Sprintf("\n%s %d\n", name, i); hide {
				pairs = append(pairs, spellings[i](secrets[name]), mark)
			} else {
				pairs = append(pairs, mark, spellings[i](secrets[name]))
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

// hide spells a link so that it can be stored.
func (a *access) hide(link *url.URL) string {
	return a.replacer(true).Replace(a.without(link).String())
}

var mark = regexp.MustCompile(`\n.*\n`)

// reveal undoes hide, with the secrets as they are now. One that is no longer known is left out.
func (a *access) reveal(hidden string) (*url.URL, error) {
	link, err := url.Parse(mark.ReplaceAllString(a.replacer(false).Replace(hidden), ""))
	if err != nil {
		return nil, fault.Inputf("has a stored link that cannot be followed with these credentials; start a new run")
	}
	return link, nil
}
