// Package api reads a URL: a paged JSON API, or one file.
//
// Describe downloads everything into the run's store, as immutable chunks that a journal of entries commits in order.
// The chunks, end to end, are then one pinned file that a fileset.Format reads, and the server is not asked again.
package api

import (
	"cmp"
	"context"
	stdjson "encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
	"github.com/tieout/tieout/internal/source/fileset"
	"github.com/tieout/tieout/internal/source/json"
	"github.com/tieout/tieout/internal/store"
	"github.com/tieout/tieout/internal/table"
	"github.com/tieout/tieout/schema"
)

type api struct {
	spec    source.Spec
	options *schema.HTTP
	// name is for messages.
	name string
	// base is the location without its secrets, which access holds.
	base   *url.URL
	access *access
	// total and next are nil unless they are set.
	rows, total, next json.Path
	patience          patience
}

// Open returns the source.
func Open(spec source.Spec) (_ source.Source, err error) {
	s := &api{spec: spec, options: cmp.Or(spec.HTTP, &schema.HTTP{}), patience: usualPatience}
	s.name, _, _ = strings.Cut(spec.At.Name, "#")
	if err := s.options.ValidateAccess("http"); err != nil {
		return nil, fault.Inputf("%w", err)
	} else if s.access, s.base, err = newAccess(spec.At.URL, s.options); err != nil {
		return nil, fault.Inputf("%s %w", s.name, err)
	} else if spec.Query != "" {
		return nil, fault.Inputf("query is set, but %s is not a database; put the parameters in its URL", s.name)
	}
	if s.options.Paginate != "" {
		if spec.Format != "" && spec.Format != "json" && spec.Format != "jsonl" || spec.Encoding != "" {
			return nil, fault.Inputf("%s is paged, and pages are read only as JSON in UTF-8; remove format and encoding", s.name)
		} else if err := source.CheckOptions(spec.Side, s.name, "JSON"); err != nil {
			return nil, err
		}
	}
	// Where there are no pages, the #part may be a sheet or an XPath.
	if s.rows, err = json.ParsePath(spec.At.Part); err != nil && (s.options.Paginate != "" || strings.HasPrefix(spec.At.Part, "$")) {
		return nil, fault.Inputf("%w", err)
	} else if s.total, err = json.ParsePath(s.options.Total); err != nil {
		return nil, fault.Inputf("http.total: %w", err)
	} else if s.next, err = json.ParsePath(s.options.Next); err != nil {
		return nil, fault.Inputf("http.next: %w", err)
	}
	return s, nil
}

func (s *api) newClient() *client {
	const connecting = 10 * time.Second
	c := &client{at: s.spec.At, access: s.access, patience: s.patience, transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true, TLSHandshakeTimeout: connecting,
		DialContext:         (&net.Dialer{Timeout: connecting}).DialContext,
		MaxIdleConnsPerHost: cmp.Or(s.options.Concurrency, usualConcurrency),
	}}
	c.slots = make(chan struct{}, c.transport.MaxIdleConnsPerHost)
	if s.options.Rate > 0 {
		c.gap = time.Duration(float64(time.Second) / s.options.Rate)
	}
	return c
}

// scratch keeps a preview, which is not all the data, apart.
func (s *api) scratch() store.Store {
	if s.spec.Preview {
		return s.spec.Scratch.Sub("preview")
	}
	return s.spec.Scratch
}

// Describe implements source.Source. It downloads whatever is not yet in the store.
func (s *api) Describe(ctx context.Context) (*source.Layout, error) {
	j := &journal{store: s.scratch()}
	if err := s.fill(ctx, j); err != nil {
		return nil, err
	}
	d := &detail{Format: j.Format, Chunks: j.chunks}
	var err error
	if file := s.file(ctx, d); j.Format == "" {
		d.Info, err = json.LinesInfo(j.columns, file.Size, max(j.Rows, j.Total))
	} else {
		d.Info, err = s.format(j.Format).Inspect(file)
	}
	if err != nil {
		return nil, err
	} else if len(d.Info.Columns) == 0 && (!d.Info.Evolves || d.Info.Rows > 0) {
		return nil, fault.Inputf("%s has no header, and no object with a field; check the URL and its #path", s.name)
	}
	layout := &source.Layout{Columns: d.Info.Columns, Rows: d.Info.Rows, Grain: d.Info.Grain, Parts: []int64{d.Info.Extent}, Pinned: true}
	for i := range layout.Columns {
		if layout.Columns[i].Type.Kind == 0 {
			layout.Columns[i].Type.Kind, d.Null = table.Untyped, append(d.Null, i)
		}
	}
	layout.Detail, err = stdjson.Marshal(d)
	layout.Version = fmt.Sprintf("%x", xxh3.Hash128(layout.Detail).Bytes())
	return layout, err
}

// detail is a layout's.
type detail struct {
	Format string       `json:"format,omitempty"`
	Chunks []chunk      `json:"chunks"`
	Info   fileset.Info `json:"info"`
	// Null lists the columns that hold only NULLs.
	Null []int `json:"null,omitempty"`
}
