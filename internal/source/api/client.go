package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tieout/tieout/internal/fault"
	"github.com/tieout/tieout/internal/source"
)

// patience is how long a server is borne with.
type patience struct {
	// backoff is the wait after a first failure, and doubles with each.
	backoff time.Duration
	// stall is how long a reply may send nothing.
	stall time.Duration
	// throttle is how long one request may be put off in all.
	throttle time.Duration
}

var usualPatience = patience{backoff: 200 * time.Millisecond, stall: time.Minute, throttle: time.Hour}

const attempts, maxRedirects = 7, 10

// client makes requests. Its errors go on from the name of a request, and quote neither a URL nor a reply.
type client struct {
	at        source.Location
	access    *access
	transport *http.Transport
	patience
	// gap is the least time between the starts of two requests.
	gap time.Duration
	// slots holds an item for each request that is under way.
	slots chan struct{}
	// served counts the successful replies.
	served atomic.Int64

	mu sync.Mutex
	// earliest is when the next request may start.
	earliest time.Time
}

// statusError is a reply that is no success.
type statusError struct {
	code int
	// wait is from Retry-After, or negative.
	wait time.Duration
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("was answered with %d %s", e.code, http.StatusText(e.code)))
}

func (e *statusError) throttled() bool {
	return e.code == http.StatusTooManyRequests || e.wait >= 0 && (e.code == http.StatusForbidden || e.code == http.StatusServiceUnavailable)
}

func (e *statusError) passes() bool {
	return e.code >= 500 || e.code == http.StatusRequestTimeout || e.code == http.StatusTooEarly || e.code == http.StatusAccepted || e.throttled()
}

// refused reports whether a server has said that there is no such page.
func refused(err error) bool {
	status, ok := errors.AsType[*statusError](err)
	return ok && (status.code == http.StatusBadRequest || status.code == http.StatusNotFound ||
		status.code == http.StatusRequestedRangeNotSatisfiable || status.code == http.StatusUnprocessableEntity)
}

func newStatusError(reply *http.Response) *statusError {
	e, after := &statusError{reply.StatusCode, -1}, reply.Header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(after, 64); err == nil && seconds >= 0 {
		e.wait = time.Duration(min(seconds, 1e9) * float64(time.Second))
	} else if date, err := http.ParseTime(after); err == nil {
		// The server's clock may not agree with ours.
		now, err := http.ParseTime(reply.Header.Get("Date"))
		if err != nil {
			now = time.Now()
		}
		e.wait = max(date.Sub(now), 0)
	}
	return e
}

// get hands a successful reply to use. It tries again, up to so many times in all, while the error of either may pass.
func (c *client) get(ctx context.Context, target *url.URL, tries int, use func(*http.Response) error) error {
	var throttled time.Duration
	var served int64
	for failures, denials, throttles := 0, 0, 0; ; {
		err := c.attempt(ctx, target, use)
		// While other requests get through, the credentials are good, and a denial only means that they used a token up.
		if now := c.served.Load(); now != served {
			served, denials = now, 0
		}
		status, answered := errors.AsType[*statusError](err)
		wait := c.backoff << min(failures+throttles, 8)
		switch {
		case err == nil || ctx.Err() != nil:
			return cmp.Or(ctx.Err(), err)
		case answered && status.code == http.StatusUnauthorized && c.access.renews() && denials < 3:
			denials++
			continue
		case answered && (status.code == http.StatusUnauthorized || status.code == http.StatusForbidden && !status.throttled()):
			return fault.Inputf("%w; check the credentials in http.auth or http.headers", err)
		case answered && !status.passes():
			return fault.Inputf("%w; check the URL and the http options", err)
		case !answered && !fault.IsTransient(err):
			return err
		// A server that asks for a wait is obeyed, by all requests, many more times than one that fails.
		case answered && status.throttled():
			if throttles++; status.wait >= 0 {
				wait = max(status.wait, c.backoff/4)
			}
			if throttled += wait; throttled > c.throttle || throttles > 50 || status.wait < 0 && throttles > 10 {
				return fmt.Errorf("%w for too long; set http.rate, or resume the run later", err)
			}
			c.putOff(wait)
			continue
		}
		if failures++; failures >= tries {
			// It is no longer transient: all the retries that it is worth have been made.
			return fmt.Errorf("%s, at the last of %d attempts; resume the run once the server is well", err.Error(), failures)
		} else if err := sleep(ctx, wait*3/4+rand.N(wait/2)); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, wait time.Duration) error {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *client) putOff(wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := time.Now().Add(wait); until.After(c.earliest) {
		c.earliest = until
	}
}

// turn waits until a request may start.
func (c *client) turn(ctx context.Context) error {
	for {
		c.mu.Lock()
		now := time.Now()
		wait := c.earliest.Sub(now)
		if wait <= 0 {
			c.earliest = now.Add(c.gap)
		}
		c.mu.Unlock()
		if wait <= 0 {
			return nil
		} else if err := sleep(ctx, wait); err != nil {
			return err
		}
	}
}

// attempt follows redirects itself, so that each step is judged as the first is, and none is told of the one before.
func (c *client) attempt(ctx context.Context, target *url.URL, use func(*http.Response) error) (err error) {
	for range maxRedirects {
		if !c.at.Holds(target) {
			return fault.Inputf("leads outside its connection, where a worker does not go")
		}
		if target, err = c.send(ctx, target, use); target == nil {
			return err
		}
	}
	return fault.Inputf("is redirected more than %d times; check the URL", maxRedirects)
}

var errStalled = errors.New("got a reply that stalled")

// send makes one request, and returns where it is redirected to, if anywhere.
func (c *client) send(ctx context.Context, target *url.URL, use func(*http.Response) error) (*url.URL, error) {
	select {
	case c.slots <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ended := sync.OnceFunc(func() { <-c.slots })
	defer ended()
	if err := c.turn(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	request, token, err := c.access.request(ctx, target, &http.Client{Transport: c.transport, Timeout: c.stall, CheckRedirect: noRedirects})
	if err != nil {
		return nil, err
	}
	watch := &watched{ctx: ctx, ended: ended, stall: c.stall, timer: time.AfterFunc(c.stall, func() { cancel(errStalled) })}
	defer watch.timer.Stop()
	reply, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, broken(ctx, err)
	}
	defer reply.Body.Close()
	watch.ReadCloser, reply.Body = reply.Body, watch
	if reply.StatusCode/100 == 2 && reply.StatusCode != http.StatusAccepted {
		c.served.Add(1)
		return nil, use(reply)
	}
	// Whoever takes this slot next must find the wait already set.
	status := newStatusError(reply)
	if status.throttled() && status.wait <= c.throttle {
		c.putOff(status.wait)
	}
	// A body that has been read leaves its connection open.
	_, _ = io.CopyN(io.Discard, reply.Body, 64<<10)
	if location := reply.Header.Get("Location"); reply.StatusCode/100 == 3 && location != "" {
		return follow(target, location)
	} else if reply.StatusCode == http.StatusUnauthorized {
		c.access.spurn(token)
	}
	return nil, status
}

func noRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// follow returns where a server's link leads.
func follow(from *url.URL, link string) (*url.URL, error) {
	to, err := from.Parse(strings.ReplaceAll(link, " ", "%20"))
	if err != nil || to.Scheme != "http" && to.Scheme != "https" || to.Host == "" {
		return nil, fault.Inputf("leads on to something that is no http:// or https:// URL; check http.paginate and http.next")
	}
	to.User, to.Fragment = nil, ""
	return to, nil
}

// watched is a body whose reads fail if they stall.
type watched struct {
	io.ReadCloser
	ctx   context.Context
	stall time.Duration
	timer *time.Timer
	// ended lets the next request start while this reply is being parsed.
	ended func()
}

func (w *watched) Read(p []byte) (int, error) {
	w.timer.Reset(w.stall)
	n, err := w.ReadCloser.Read(p)
	if w.timer.Stop(); err == io.EOF { //nolint:errorlint // only a bare io.EOF is the end
		w.ended()
	} else if err != nil {
		err = broken(w.ctx, err)
	}
	return n, err
}

// broken words and classes a failure to talk to a server. The transport's own words may quote what was sent or received.
func broken(ctx context.Context, err error) error {
	if errors.Is(context.Cause(ctx), errStalled) {
		return fault.Transient(errStalled)
	} else if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return fault.Inputf("is on a host that is not known; check the URL")
	} else if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fault.Inputf("has a certificate that is not trusted (%v); name its authority's file in SSL_CERT_FILE", untrusted.Err)
	} else if errors.As(err, new(tls.RecordHeaderError)) || errors.Is(err, http.ErrSchemeMismatch) {
		return fault.Inputf("is on a server that does not speak TLS; check the URL")
	} else if network, ok := errors.AsType[*net.OpError](err); ok {
		return fault.Transient(fmt.Errorf("could not be fetched (%v)", network.Err))
	}
	return fault.Transient(errors.New("got a reply that was cut short"))
}
