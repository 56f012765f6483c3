package schema

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// HTTP says how to read an API.
type HTTP struct {
	// Paginate is page, offset, cursor or link. The default is one request.
	Paginate string `json:"paginate,omitempty"`
	// PageParam is the query parameter that takes the page, the offset or the cursor. The default is page, offset or cursor.
	PageParam string `json:"page_param,omitempty"`
	// FirstPage is the number of the first page. The default is 1. With offsets it is the first offset, and 0 unless set.
	FirstPage *int `json:"first_page,omitempty"`
	// SizeParam is the query parameter that takes the size. The default is per_page with pages and links, and otherwise limit.
	SizeParam string `json:"size_param,omitempty"`
	// Size is how many rows to ask for in a page.
	Size int `json:"size,omitempty"`
	// Total is the JSON path of the number of rows in all.
	Total string `json:"total,omitempty"`
	// Next is the JSON path of the next cursor or link. The default is the Link header, else a usual name such as next_cursor.
	Next string `json:"next,omitempty"`
	// Headers are sent with each request.
	Headers map[string]string `json:"headers,omitempty"`
	// Auth holds the credentials.
	Auth *Auth `json:"auth,omitempty"`
	// Rate is the most requests to make in a second, such as 10 or 0.5.
	Rate float64 `json:"rate,omitempty"`
	// Concurrency is the most requests to have under way at once. The default is 8.
	Concurrency int `json:"concurrency,omitempty"`
}

// Auth holds one kind of credentials.
type Auth struct {
	// Bearer is a token.
	Bearer string `json:"bearer,omitempty"`
	// Username is the user of basic authentication.
	Username string `json:"username,omitempty"`
	// Password is that user's password.
	Password string `json:"password,omitempty"`
	// TokenURL is where OAuth2 client credentials are exchanged for a token.
	TokenURL string `json:"token_url,omitempty"`
	// ClientID is the OAuth2 client.
	ClientID string `json:"client_id,omitempty"`
	// ClientSecret is that client's secret.
	ClientSecret string `json:"client_secret,omitempty"`
	// Scopes lists the OAuth2 scopes to ask for.
	Scopes []string `json:"scopes,omitempty"`
}

const mostConcurrency, leastRate = 256, 0.0001

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

func (h *HTTP) validate(name string) error {
	if h == nil {
		return nil
	}
	switch numbered := h.Paginate == "page" || h.Paginate == "offset"; {
	case !slices.Contains([]string{"", "page", "offset", "cursor", "link"}, h.Paginate):
		return fmt.Errorf("%s.paginate is %q, but must be page, offset, cursor or link", name, h.Paginate)
	case h.PageParam != "" && !numbered && h.Paginate != "cursor":
		return fmt.Errorf("%s.page_param needs paginate to be page, offset or cursor", name)
	case h.FirstPage != nil && !numbered:
		return fmt.Errorf("%s.first_page needs paginate to be page or offset", name)
	case h.FirstPage != nil && *h.FirstPage < 0:
		return fmt.Errorf("%s.first_page is %d, but must be 0 or more", name, *h.FirstPage)
	case h.Next != "" && h.Paginate == "":
		return fmt.Errorf("%s.next needs paginate; set that to cursor or link", name)
	case h.Size < 0:
		return fmt.Errorf("%s.size is %d, but must be 1 or more", name, h.Size)
	case h.SizeParam != "" && h.Size == 0:
		return fmt.Errorf("%s.size_param needs a size to send", name)
	case h.Rate != 0 && h.Rate < leastRate:
		return fmt.Errorf("%s.rate is %v, but must be %v or more", name, h.Rate, leastRate)
	case h.Concurrency < 0 || h.Concurrency > mostConcurrency:
		return fmt.Errorf("%s.concurrency is %d, but must be from 1 to %d", name, h.Concurrency, mostConcurrency)
	}
	return h.ValidateAccess(name)
}

// ValidateAccess returns the first fault in the headers and the credentials, which a connection may have added to.
func (h *HTTP) ValidateAccess(name string) error {
	for _, header := range slices.Sorted(maps.Keys(h.Headers)) {
		switch {
		case !headerName.MatchString(header):
			return fmt.Errorf("%s.headers has a name that no header can have; write each as name: value", name)
		case strings.EqualFold(header, "Host"):
			return fmt.Errorf("%s.headers cannot set Host; put the host in the location", name)
		case hasControl(h.Headers[header]):
			return fmt.Errorf("%s.headers.%s holds a line end or another control character; remove it", name, header)
		}
	}
	if h.Auth == nil {
		return nil
	}
	a := h.Auth
	bearer, basic := a.Bearer != "", a.Username != "" || a.Password != ""
	switch client := a.TokenURL != "" || a.ClientID != "" || a.ClientSecret != "" || len(a.Scopes) > 0; {
	case bearer && basic, client && (bearer || basic), !bearer && !basic && !client:
		return fmt.Errorf("%s.auth must have just one of bearer, username with password, and token_url with client_id and client_secret", name)
	case hasControl(a.Bearer):
		return fmt.Errorf("%s.auth.bearer holds a line end or another control character; remove it", name)
	case client && (a.TokenURL == "" || a.ClientID == ""):
		return fmt.Errorf("%s.auth needs both token_url and client_id", name)
	case HasPassword(a.TokenURL):
		return fmt.Errorf("%s.auth.token_url holds a password or a token; give it as client_secret", name)
	}
	return nil
}

// hasControl passes over the space at the ends of a value, which is not sent.
func hasControl(value string) bool {
	return strings.ContainsFunc(strings.TrimSpace(value), func(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f })
}
