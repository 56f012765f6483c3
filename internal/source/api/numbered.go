package api

import (
	"context"
	"net/url"
	"strconv"
	"sync"

	"github.com/tieout/tieout/internal/fault"
)

const usualConcurrency = 8

// task fetches the page of some index, counted from 0. By offset that can take several replies.
type task struct {
	index int64
	done  chan struct{}
	pages []*page
	err   error
}

// numbered fetches pages by their numbers or offsets, several at a time, and takes them in order.
func (d *download) numbered(ctx context.Context) error {
	pageSize := 1
	if d.Pages == 0 {
		p, err := d.first(ctx)
		if err != nil {
			return d.failed(err)
		} else if err := d.take(ctx, &task{pages: []*page{p}}); err != nil {
			return err
		}
		pageSize += len(p.Lines)
	}
	ctx, stop := context.WithCancel(ctx)
	workers := cap(d.client.slots)
	tasks, plan := make(chan *task, 16*workers), d.progress
	var group sync.WaitGroup
	defer func() {
		stop()
		close(tasks)
		group.Wait()
	}()
	// The spare ones take the slots that the others leave as they parse.
	for range 2 * workers {
		group.Go(func() {
			for t := range tasks {
				t.pages, t.err = d.fetch(ctx, plan, t.index)
				close(t.done)
			}
		})
	}
	var queue []*task
	for !d.Done {
		// Without a total, each page that is asked for early may be past the end.
		ahead := min(workers, 1+int(d.Pages/2))
		if d.Total >= 0 {
			ahead = int(min(int64(cap(tasks)), d.Total/int64(d.Stride)+1-d.Pages))
		}
		if pageSize == 1 {
			ahead = 1
		}
		for len(queue) < max(1, min(ahead, 2*held/pageSize)) {
			queue = append(queue, &task{index: d.Pages + int64(len(queue)), done: make(chan struct{})})
			tasks <- queue[len(queue)-1]
		}
		t := queue[0]
		<-t.done
		if queue[0], queue = nil, queue[1:]; len(t.pages) > 0 {
			pageSize = max(pageSize, 1+len(t.pages[0].Lines))
		}
		if err := d.take(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

// pageURL returns the URL of a page's index or of a row's, either counted from 0.
func (d *download) pageURL(at int64, size int) *url.URL {
	if d.options.FirstPage != nil {
		at += int64(*d.options.FirstPage)
	} else if d.options.Paginate == "page" {
		at++
	}
	return with(d.sized(size), d.pageParam(), strconv.FormatInt(at, 10))
}

// first fetches the first page. A server that gives fewer rows than it is asked for may still start page 2 after as many
// as were asked for, so from then on it is asked for no more than it gives.
func (d *download) first(ctx context.Context) (*page, error) {
	size := d.options.Size
	p, err := d.get(ctx, d.pageURL(0, size), true, attempts)
	if err != nil {
		return nil, err
	}
	if given := len(p.Ends); d.options.Paginate == "page" && given > 0 && given < size && int64(given) != p.total {
		if again, err := d.get(ctx, d.pageURL(0, given), true, attempts); err == nil {
			p, size = again, given
		} else if !refused(err) {
			return nil, err
		}
	}
	d.begin(p, size)
	return p, nil
}

// fetch does a task. It reads nothing of the download that changes.
func (d *download) fetch(ctx context.Context, plan progress, index int64) (pages []*page, err error) {
	from, tries := index*int64(plan.Stride), attempts
	if plan.Total >= 0 && from >= plan.Total {
		tries = 1
	}
	if d.options.Paginate == "page" {
		p, err := d.get(ctx, d.pageURL(index, plan.Size), false, tries)
		if err != nil {
			return nil, err
		}
		return []*page{p}, nil
	}
	for at := from; at < from+int64(plan.Stride) && (at == from || at != plan.Total); {
		p, err := d.get(ctx, d.pageURL(at, plan.Size), false, tries)
		if err != nil {
			return pages, err
		} else if pages, at = append(pages, p), at+int64(len(p.Ends)); len(p.Ends) == 0 {
			break
		}
	}
	return pages, nil
}

// take adds a task's rows to the download. Only an empty page, or the total, ends one: a short page does not.
func (d *download) take(ctx context.Context, t *task) error {
	var all entry
	rows := 0
	for _, p := range t.pages {
		// The page after the total is asked for only to catch a total that is too low.
		if d.Done = d.Rows == d.Total && d.repeats(p); d.Done {
			break
		}
		e, err := d.count(p)
		if err != nil {
			return d.failed(err)
		} else if p.more && len(p.Ends) == 0 && d.Rows != d.Total {
			return d.failed(fault.Inputf("is empty, but says that more follow; page this API by cursor or by link"))
		}
		given := len(p.Ends)
		if d.options.Paginate == "offset" && rows+given > d.Stride {
			given = d.Stride - rows
			e.lines = e.lines[:p.Ends[given-1]]
		}
		if all.lines == nil {
			all = e
		} else {
			all.lines, all.Columns, all.Prints = append(all.lines, e.lines...), append(all.Columns, e.Columns...), append(all.Prints, e.Prints...)
		}
		rows, d.Rows, d.Done = rows+given, d.Rows+int64(given), given == 0
		d.Ending = len(p.Ends) < d.Stride || p.last || p.placed && !p.leadsOn()
	}
	switch {
	case t.err == nil:
		d.Done = d.Done || d.Rows == d.Total && rows < d.Stride
	case ctx.Err() == nil && (d.Rows == d.Total || d.Ending && refused(t.err)):
		d.Done = true
	case refused(t.err) && d.Total < 0:
		return d.failed(fault.Inputf("%w; if the last page came before it, set http.total", t.err))
	default:
		return d.failed(t.err)
	}
	return d.emit(ctx, all)
}
