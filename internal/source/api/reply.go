package api

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source/document"
	"github.com/tieout/tieout/internal/source/json"
)

// page is what a reply holds.
type page struct {
	*json.Page
	// total is -1 where it is not known.
	total int64
	// link or cursor leads to the next page. placed says that the reply has a place for one, even if that is empty.
	link   *url.URL
	cursor string
	placed bool
	// more and last say that the reply states, in so many words, that pages follow or that none does.
	more, last bool
	from       *url.URL
}

func (p *page) leadsOn() bool { return p.link != nil || p.cursor != "" }

// usual is a place where APIs put something.
type usual struct {
	path json.Path
	// name is that of its last step, in quotes: a document without it need not be searched.
	name []byte
}

func usually(holders []string, names ...string) (places []usual) {
	for _, name := range names {
		for _, holder := range holders {
			path, _ := json.ParsePath(holder + "['" + strings.ReplaceAll(name, "/", "']['") + "']")
			places = append(places, usual{path, []byte(`"` + name[strings.LastIndexByte(name, '/')+1:] + `"`)})
		}
	}
	return places
}

func (u usual) find(envelope []byte) []byte {
	if !bytes.Contains(envelope, u.name) {
		return nil
	}
	return u.path.Find(envelope)
}

var (
	top     = []string{"$"}
	holders = []string{"$", "$.meta", "$.pagination", "$.paging", "$.links", "$._links", "$.meta.pagination", "$.metadata", "$.response_metadata"}

	usualCursors = usually(holders, "next_cursor", "nextCursor", "next_page_token", "nextPageToken", "next_token", "nextToken", "NextToken", "next/after")
	usualLinks   = usually(holders, "next_url", "nextUrl", "next_link", "nextLink", "@odata.nextLink", "next/href", "next/link", "next_page_url")
	// usualEither may hold a link, a cursor or a page's number.
	usualEither = usually(holders, "next", "next_page", "nextPage")
	usualMore   = usually(holders, "has_more", "hasMore", "has_next", "hasNext", "has_next_page", "hasNextPage")
	usualErrors = usually(top, "error", "errors")
	usualOK     = usually(top, "ok", "success")
	usualStatus = usually(top, "status")
	// usualCodes may hold an HTTP status, and usualFaults a code or a message that is empty on success.
	usualCodes  = usually([]string{"$", "$.meta"}, "code", "status", "status_code", "statusCode")
	usualFaults = usually(top, "errcode", "error_code", "errorCode", "error_message", "errorMessage")

	nothing = regexp.MustCompile(`^(|null|false|0|""|\[\s*\]|\{\s*\})$`)
	failure = regexp.MustCompile(`(?i)^"(error|fail|failed|failure)"$`)
	badCode = regexp.MustCompile(`^"?[45]\d\d"?$`)
	noFault = regexp.MustCompile(`(?i)^"?(0+|2\d\d|ok|success|none)"?$`)
)

// reportsError reports whether a document says that its request failed.
func reportsError(envelope []byte) bool {
	return slices.ContainsFunc(usualErrors, func(u usual) bool { return !nothing.Match(u.find(envelope)) }) ||
		slices.ContainsFunc(usualOK, func(u usual) bool { return string(u.find(envelope)) == "false" }) ||
		failure.Match(usualStatus[0].find(envelope))
}

// excuses reports whether a document that has no rows gives a failure's code in their place.
func excuses(envelope []byte) bool {
	return slices.ContainsFunc(usualCodes, func(u usual) bool { return badCode.Match(u.find(envelope)) }) ||
		slices.ContainsFunc(usualFaults, func(u usual) bool { return !nothing.Match(u.find(envelope)) && !noFault.Match(u.find(envelope)) })
}

// scalar returns the text of a string or a number, and whether a value is one of those, null or false.
func scalar(value []byte) (text string, ok bool) {
	switch {
	case string(value) == "null", string(value) == "false":
		return "", true
	case len(value) > 0 && (value[0] == '-' || value[0]-'0' < 10):
		return string(value), true
	}
	return text, stdjson.Unmarshal(value, &text) == nil
}

var (
	linkPattern = regexp.MustCompile(`<([^>]*)>((?:[^,"]|"(?:[^"\\]|\\.)*")*)`)
	relNext     = regexp.MustCompile(`(?i);\s*rel\s*=\s*(?:next\s*(?:;|$)|"(?:[^"]*\s)?next(?:\s[^"]*)?")`)
)

// headerLink returns the target of a Link header's rel=next.
func headerLink(header http.Header) string {
	for _, match := range linkPattern.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		if relNext.MatchString(match[2]) {
			return match[1]
		}
	}
	return ""
}

// readBody reads a reply's body, but little more than a limit.
func readBody(reply *http.Response, limit int64) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(max(reply.ContentLength, 16<<10), limit)+bytes.MinRead+1))
	_, err := body.ReadFrom(io.LimitReader(reply.Body, limit+1))
	return body.Bytes(), err
}

// readPage reads a reply of a paged API.
func (s *api) readPage(reply *http.Response, first bool) (*page, error) {
	body, err := readBody(reply, document.MaxRecord)
	switch {
	case err != nil:
		return nil, err
	case len(body) > document.MaxRecord:
		return nil, fault.Inputf("has more than %d MiB; ask for fewer rows with http.size", document.MaxRecord>>20)
	case reply.StatusCode == http.StatusNoContent:
		return &page{Page: &json.Page{}, total: -1, placed: true}, nil
	}
	return s.parsePage(reply, body, first)
}

// parsePage takes a reply apart. A reply that lacks its rows is worth asking for again, unless it is the first and
// shows that they are elsewhere.
func (s *api) parsePage(reply *http.Response, body []byte, first bool) (*page, error) {
	parsed, err := json.ParsePage(body, s.rows, s.spec.At.Part)
	if parsed != nil && (reportsError(parsed.Envelope) || len(parsed.Ends) == 0 && excuses(parsed.Envelope) || parsed.Lone && s.options.Paginate != "" && err == nil) {
		return nil, fault.Transient(errors.New("got a reply that holds an error, or no array of rows"))
	} else if missing, ok := errors.AsType[*json.NoRowsError](err); ok && first && len(missing.Candidates) > 0 {
		return nil, fault.Inputf("%w", err)
	} else if err != nil {
		return nil, fault.Transient(errors.New("got a reply that " + err.Error()))
	}
	p := &page{Page: parsed, total: -1, from: reply.Request.URL}
	if s.total != nil {
		text, _ := scalar(s.total.Find(p.Envelope))
		if total, err := strconv.ParseInt(strings.TrimSuffix(text, ".0"), 10, 64); err == nil && total >= 0 {
			p.total = total
		} else if first {
			return nil, fault.Inputf("has no count at %s; check http.total", s.options.Total)
		}
	}
	if p.Lone {
		p.Envelope = nil
	}
	for _, place := range usualMore {
		value := string(place.find(p.Envelope))
		p.more, p.last = p.more || value == "true", p.last || value == "false"
	}
	return p, s.findNext(p, reply.Header, first)
}

func (s *api) findNext(p *page, header http.Header, first bool) (err error) {
	byLink := s.options.Paginate == "link"
	take := func(value []byte, isLink bool) {
		text, ok := scalar(value)
		if p.placed = p.placed || ok; text == "" || p.leadsOn() || err != nil {
			return
		} else if isLink || strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
			p.link, err = follow(p.from, text)
		} else {
			p.cursor = text
		}
	}
	if s.next != nil {
		value := s.next.Find(p.Envelope)
		if take(value, byLink); value != nil && !p.placed {
			return fault.Inputf("has something other than a cursor or a link at %s; check http.next", s.options.Next)
		} else if p.placed || !first {
			return err
		}
	}
	if link := headerLink(header); link != "" {
		p.link, err = follow(p.from, link)
	}
	p.placed = len(header.Values("Link")) > 0
	if !byLink {
		for _, place := range usualCursors {
			take(place.find(p.Envelope), false)
		}
	}
	for _, place := range usualLinks {
		take(place.find(p.Envelope), true)
	}
	for _, place := range usualEither {
		take(place.find(p.Envelope), byLink)
	}
	for i := 0; byLink && i < len(usualCursors); i++ {
		take(usualCursors[i].find(p.Envelope), false)
	}
	if s.next != nil && p.leadsOn() {
		return fault.Inputf("has nothing at %s, but names a next page elsewhere; check http.next, or remove it", s.options.Next)
	}
	return err
}
