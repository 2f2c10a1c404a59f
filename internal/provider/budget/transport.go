package budget

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/weirq/weir/internal/provider"
)

const (
	// DefaultTimeout is how long a request may take, from its grant to its last byte.
	DefaultTimeout = 30 * time.Second
	// MaxBodyBytes bounds a reply, after decompression.
	MaxBodyBytes = 16 << 20
	// A node holds at most maxLargeReplies bodies of largeBodyBytes or more per host.
	largeBodyBytes  = 1 << 20
	maxLargeReplies = 2
)

// Observer is called after each request: with an empty category if it was served,
// and with Cooldown if it was never sent. A request that its caller cancelled is not
// reported. It is called on the request's goroutine, so it must not block.
type Observer func(host string, purpose provider.Purpose, category provider.Category)

// Transport sends requests within a Budget and counts them on their [provider.Meter].
//
// Its errors are a *[provider.Failure] or the context's error. A 429 is such an error;
// any other status is a response. A response's body is already complete and in memory;
// close it after decoding, because large replies wait for that.
type Transport struct {
	Budget *Budget
	// Base sends the requests.
	Base http.RoundTripper
	// Timeout is DefaultTimeout if zero.
	Timeout time.Duration
	// Observe may be nil.
	Observe Observer
}

// RoundTrip waits for a grant, then sends req. During a cooldown it fails immediately.
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx := req.Context()
	meter := provider.GetMeter(ctx)
	var resp *http.Response
	err := t.Budget.wait(ctx, meter.Purpose)
	if err == nil {
		meter.Count()
		resp, err = t.send(req)
	} else if req.Body != nil {
		req.Body.Close()
	}
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if t.Observe != nil {
		t.Observe(t.Budget.host, meter.Purpose, ClassifyResult(req, resp, err))
	}
	return resp, err
}

func (t *Transport) send(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), cmp.Or(t.Timeout, DefaultTimeout))
	defer cancel()
	resp, err := t.Base.RoundTrip(req.WithContext(ctx))
	if err != nil {
		return nil, &provider.Failure{Category: categorize(err)}
	}
	defer resp.Body.Close()

	limit := parseRateLimit(resp.StatusCode, resp.Header, time.Now())
	if err := t.Budget.applyRateLimit(ctx, limit); err != nil {
		return nil, provider.AsFailure(err)
	}
	if limit.pause > 0 && (resp.StatusCode == http.StatusTooManyRequests || resp.StatusCode == http.StatusServiceUnavailable) {
		failure := provider.StatusFailure(resp.StatusCode)
		failure.RetryAfter = limit.pause
		return nil, failure
	}

	body, err := t.bufferBody(ctx, resp.Body)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, &provider.Failure{Category: provider.Timeout, Status: resp.StatusCode}
	case err != nil:
		return nil, &provider.Failure{Category: provider.BadReply, Status: resp.StatusCode}
	}
	resp.Body, resp.Request = body, req
	return resp, nil
}

// bufferBody reads body into memory. One of largeBodyBytes or more holds a slot of
// largeReplies until the result is closed.
func (t *Transport) bufferBody(ctx context.Context, body io.Reader) (io.ReadCloser, error) {
	head, err := io.ReadAll(io.LimitReader(body, largeBodyBytes))
	if err != nil || len(head) < largeBodyBytes {
		return io.NopCloser(bytes.NewReader(head)), err
	}
	if err := t.Budget.largeReplies.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	release := sync.OnceFunc(func() { t.Budget.largeReplies.Release(1) })
	tail, err := io.ReadAll(http.MaxBytesReader(nil, io.NopCloser(body), MaxBodyBytes-largeBodyBytes))
	if err != nil {
		release()
		return nil, err
	}
	return largeBody{io.MultiReader(bytes.NewReader(head), bytes.NewReader(tail)), release}, nil
}

type largeBody struct {
	io.Reader
	release func()
}

func (b largeBody) Close() error {
	b.release()
	return nil
}
