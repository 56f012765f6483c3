package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/semaphore"

	"github.com/tieout/tieout/internal/fault"
)

// download is one attempt to fetch the pages that a journal lacks.
type download struct {
	*api
	client *client
	progress
	// seen holds the prints of the pages so far.
	seen map[uint64]bool
	out  chan<- entry
	// room bounds the bytes in out.
	room *semaphore.Weighted
}

// waiting is how many pages may wait for their commit, and held how many bytes of them, or of those that wait their turn.
const waiting, held = 4096, 32 << 20

// fill completes a journal.
func (s *api) fill(ctx context.Context, j *journal) error {
	c := s.newClient()
	defer c.transport.CloseIdleConnections()
	for {
		if err := j.catchUp(ctx); err != nil || j.Done {
			return err
		} else if err := s.extend(ctx, c, j); !errors.Is(err, errOvertaken) {
			return err
		}
	}
}

// extend fetches pages and commits them, side by side.
func (s *api) extend(ctx context.Context, c *client, j *journal) error {
	d := &download{api: s, client: c, progress: j.progress, seen: map[uint64]bool{}, room: semaphore.NewWeighted(held)}
	for _, print := range j.prints {
		d.seen[print] = true
	}
	if s.options.Paginate == "" {
		e, err := d.single(ctx, j)
		if err != nil {
			return fmt.Errorf("%s %w", s.name, err)
		}
		return j.commit(ctx, e)
	}
	fetching, stop := context.WithCancel(ctx)
	defer stop()
	kept := make(chan error, 1)
	pages := make(chan entry, waiting)
	go func() {
		defer stop()
		// The pages that came before a failure or a cancellation are kept too.
		kept <- j.keep(context.WithoutCancel(ctx), pages, d.room)
	}()
	d.out = pages
	fetch := d.chained
	if s.options.Paginate == "page" || s.options.Paginate == "offset" {
		fetch = d.numbered
	}
	err := fetch(fetching)
	close(pages)
	return cmp.Or(<-kept, err)
}

// get fetches one page.
func (d *download) get(ctx context.Context, target *url.URL, first bool, tries int) (p *page, err error) {
	err = d.client.get(ctx, target, tries, func(reply *http.Response) (err error) {
		p, err = d.readPage(reply, first)
		return err
	})
	return p, err
}

// sized returns the location, asking for so many rows.
func (s *api) sized(size int) *url.URL {
	if size == 0 {
		return s.base
	}
	name := "limit"
	if s.options.Paginate == "page" || s.options.Paginate == "link" {
		name = "per_page"
	}
	return with(s.base, cmp.Or(s.options.SizeParam, name), strconv.Itoa(size))
}

func (s *api) pageParam() string { return cmp.Or(s.options.PageParam, s.options.Paginate) }

// begin notes what the first page says of them all.
func (d *download) begin(p *page, size int) {
	d.Total, d.Size, d.Stride = p.total, size, len(p.Ends)
}

// repeats reports whether a page has the rows of an earlier one.
func (d *download) repeats(p *page) bool { return len(p.Lines) > 0 && d.seen[xxh3.Hash(p.Lines)] }

// count checks a page against those before it, and returns its entry.
func (d *download) count(p *page) (entry, error) {
	e := entry{Columns: p.Columns, lines: p.Lines}
	switch {
	case d.repeats(p):
		return e, fault.Inputf("has the same rows as an earlier page, so the pages go in a loop; check that the server takes ?%s, and set http.page_param if not", d.pageParam())
	// Some servers give a total of 0 with a page that is past the end.
	case p.total >= 0 && p.total != d.Total && len(p.Lines) > 0:
		return e, fault.Inputf("gives a total of %d rows, but the first page gave %d; start a new run once the data is no longer changing", p.total, d.Total)
	case len(p.Lines) > 0:
		e.Prints = []uint64{xxh3.Hash(p.Lines)}
		d.seen[e.Prints[0]] = true
	}
	return e, nil
}

// checkTotal returns an error if the rows so far cannot come to the stated total.
func (d *download) checkTotal() error {
	if d.Total < 0 || d.Rows == d.Total || d.Rows < d.Total && !d.Done {
		return nil
	}
	advice := "check http.total and the paging options, and that the data is not changing"
	if d.options.Paginate == "" {
		advice = "set http.paginate"
	} else if d.options.Paginate == "page" && d.options.FirstPage == nil && d.Rows < d.Total {
		advice = "if its pages count from 0, set http.first_page"
	}
	return fault.Inputf("brings the rows to %d, but the stated total is %d; %s", d.Rows, d.Total, advice)
}

// emit hands on a page's entry, with the progress that it makes.
func (d *download) emit(ctx context.Context, e entry) error {
	if err := d.checkTotal(); err != nil {
		return d.failed(err)
	}
	d.Pages++
	d.Done = d.Done || d.spec.Preview && d.Rows > 0
	if err := d.room.Acquire(ctx, e.weight()); err != nil {
		return err
	}
	e.progress = d.progress
	select {
	case d.out <- e:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// failed names the page that is being waited for.
func (d *download) failed(err error) error {
	return fmt.Errorf("%s: page %d %w", d.name, d.Pages+1, err)
}

// maxEmpty is how many empty pages in a row may lead on to another.
const maxEmpty = 1000

// chained follows cursors or links, from one page to the next.
func (d *download) chained(ctx context.Context) (err error) {
	target := d.sized(d.options.Size)
	if d.Pages > 0 {
		if target, err = d.access.reveal(d.Next); err != nil {
			return d.failed(err)
		}
	}
	for empty := 0; !d.Done; {
		p, err := d.get(ctx, target, d.Pages == 0, attempts)
		if err != nil {
			return d.failed(err)
		} else if d.Pages == 0 {
			d.begin(p, d.options.Size)
		}
		e, err := d.count(p)
		if err != nil {
			return d.failed(err)
		} else if empty++; len(p.Ends) > 0 {
			empty = 0
		}
		d.Rows += int64(len(p.Ends))
		if target, err = d.after(p); err != nil {
			return d.failed(err)
		} else if d.Done, d.Next = target == nil, ""; !d.Done {
			d.Next = d.access.hide(target)
			print := xxh3.HashString(d.Next)
			if d.seen[print] || empty > maxEmpty {
				return d.failed(fault.Inputf("leads back to an earlier page, or to empty ones without end, so the pages go in a loop; check http.next and http.page_param"))
			}
			e.Prints, d.seen[print] = append(e.Prints, print), true
		}
		if err := d.emit(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// after returns the URL of the page after one, or nil if it is the last.
func (d *download) after(p *page) (*url.URL, error) {
	switch byCursor := d.options.Paginate == "cursor"; {
	case p.last && !p.more:
		return nil, nil
	case p.link != nil:
		return p.link, nil
	case p.cursor != "" && byCursor:
		return with(d.sized(d.Size), d.pageParam(), p.cursor), nil
	case p.cursor != "":
		return nil, fault.Inputf("has a cursor in place of a link; set http.paginate to cursor")
	case p.more, byCursor && d.Pages == 0 && d.next == nil && !p.placed && d.Rows > max(d.Total, 0):
		return nil, fault.Inputf("does not name the next page in any usual place; give the JSON path of its cursor or link as http.next")
	}
	return nil, nil
}
