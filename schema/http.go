package schema

// HTTP says how to read an API.
type HTTP struct {
	// Paginate is page, offset, cursor or link. The default is one request.
	Paginate string `json:"paginate,omitempty"`
	// PageParam is the query parameter that takes the page, the offset or the cursor.
	PageParam string `json:"page_param,omitempty"`
	// FirstPage is the number of the first page. The default is 1.
	FirstPage *int `json:"first_page,omitempty"`
	// SizeParam is the query parameter that takes the size.
	SizeParam string `json:"size_param,omitempty"`
	// Size is how many rows to ask for in a page.
	Size int `json:"size,omitempty"`
	// Total is the JSON path of the number of rows in all.
	Total string `json:"total,omitempty"`
	// Next is the JSON path of the next cursor or link.
	Next string `json:"next,omitempty"`
	// Headers are sent with each request.
	Headers map[string]string `json:"headers,omitempty"`
	// Auth holds the credentials.
	Auth *Auth `json:"auth,omitempty"`
	// Rate is the most requests to make in a second.
	Rate int `json:"rate,omitempty"`
	// Concurrency is the most requests to have under way at once.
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

func (h *HTTP) validate(string) error { return nil }
