// Package apiclient calls a Weir server's HTTP API.
//
// A permanent error is a *weirtype.InvalidError or *weirtype.Refusal with the text that
// the same call returns on PostgreSQL. Any other error may be transient.
package apiclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/weirq/weir/client/weirtype"
)

// Options are a Client's optional settings.
type Options struct {
	// CAFile is a PEM file of the authorities to trust, instead of those of the system.
	CAFile string
	// HTTPClient replaces the connections that the Client would open.
	HTTPClient *http.Client
	// AllowPlainHTTP permits sending the token unencrypted to a host other than loopback.
	AllowPlainHTTP bool
}

// Client calls one Weir server with one token. It is safe for concurrent use.
type Client struct {
	base          string
	authorization string
	http          http.Client
	ownsTransport bool
}

// New validates its arguments and sends no request.
func New(serverURL, token string, opts Options) (*Client, error) {
	u, err := url.Parse(serverURL)
	token = strings.TrimSpace(token)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
		// The URL is not quoted: it may be a login link, or hold a password.
		return nil, weirtype.Invalidf("the server's URL is not valid; it looks like https://weir.example.com:8080")
	case u.Scheme == "http" && !isLoopback(u.Hostname()) && !opts.AllowPlainHTTP:
		return nil, weirtype.Invalidf("the token would travel unencrypted to %s; use https, or allow it with --allow-http or AllowPlainHTTP", u.Host)
	case token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, weirtype.Invalidf("the token is empty or malformed; `weir token create` makes one")
	case opts.HTTPClient != nil && opts.CAFile != "":
		return nil, weirtype.Invalidf("a CA file cannot be added to your own HTTP client; set its RootCAs")
	}

	c := &Client{base: strings.TrimRight(u.String(), "/") + weirtype.APIPrefix, authorization: "Bearer " + token, ownsTransport: opts.HTTPClient == nil}
	if !c.ownsTransport {
		c.http = *opts.HTTPClient
	} else if c.http.Transport, err = newTransport(opts.CAFile); err != nil {
		return nil, err
	}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c, nil
}

func isLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || (err == nil && addr.IsLoopback())
}

// Close ends the idle connections that the Client opened.
func (c *Client) Close() {
	if c.ownsTransport {
		c.http.CloseIdleConnections()
	}
}

// send returns the body of a successful response, which the caller closes.
func (c *Client) send(ctx context.Context, method, path string, body io.Reader) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", weirtype.MediaJSON)
	return c.sendRequest(req)
}

// sendRequest is send for a request with headers of its own.
func (c *Client) sendRequest(req *http.Request) (io.ReadCloser, error) {
	req.Header.Set("Authorization", c.authorization)
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reach the server: %w", err)
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		defer resp.Body.Close()
		return nil, readError(resp)
	}
	return resp.Body, nil
}

// call sends body and decodes the response.
func (c *Client) call[Out any](ctx context.Context, method, path string, body io.Reader) (out Out, err error) {
	response, err := c.send(ctx, method, path, body)
	if err != nil {
		return out, err
	}
	return decodeResponse[Out](response)
}

// decodeResponse decodes and closes response.
func decodeResponse[Out any](response io.ReadCloser) (out Out, err error) {
	defer response.Close()
	// Reading to the end lets the connection be reused.
	data, err := io.ReadAll(response)
	if _, hasNoBody := any(out).(struct{}); err == nil && !hasNoBody {
		err = json.Unmarshal(data, &out)
	}
	if err != nil {
		return out, fmt.Errorf("read the server's reply: %w", err)
	}
	return out, nil
}

func encodeBody(in any) (io.Reader, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // escapes could make a result exceed MaxResultBytes
	if err := encoder.Encode(in); err != nil {
		return nil, weirtype.Invalidf("the request is not JSON: %v", err)
	}
	if body.Len() > weirtype.MaxBodyBytes {
		// The server would close the connection mid-request, which looks like a transient error.
		return nil, weirtype.Invalidf("the request is %d bytes; the limit is %d, so send smaller batches", body.Len(), weirtype.MaxBodyBytes)
	}
	return &body, nil
}

func (c *Client) post[Out any](ctx context.Context, path string, in any) (out Out, err error) {
	body, err := encodeBody(in)
	if err != nil {
		return out, err
	}
	return c.call[Out](ctx, http.MethodPost, path, body)
}

// get decodes the JSON response of a GET route.
func (c *Client) get[Out any](ctx context.Context, path string, query url.Values) (Out, error) {
	return c.call[Out](ctx, http.MethodGet, path+"?"+query.Encode(), nil)
}

// list yields the JSON lines of a GET route as they arrive.
func (c *Client) list[Item any](ctx context.Context, path string, query url.Values) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var zero Item
		body, err := c.send(ctx, http.MethodGet, path+"?"+query.Encode(), nil)
		if err != nil {
			yield(zero, err)
			return
		}
		defer body.Close()
		for decoder := json.NewDecoder(body); ; {
			var item Item
			switch err := decoder.Decode(&item); {
			case errors.Is(err, io.EOF):
				return
			case err != nil:
				yield(zero, fmt.Errorf("read the server's reply: %w", err))
				return
			case !yield(item, nil):
				return
			}
		}
	}
}
