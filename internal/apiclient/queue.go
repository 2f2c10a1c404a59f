package apiclient

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// Scanner implements service.Backend.
func (c *Client) Scanner(ctx context.Context, name string) (string, error) {
	out, err := c.call[weirtype.ScannerBody](ctx, http.MethodGet, "/claims/scanner"+"?scanner="+url.QueryEscape(name), nil)
	return out.Scanner, err
}

// SecretEnv implements service.Backend.
func (c *Client) SecretEnv(ctx context.Context) ([]string, error) {
	out, err := c.call[weirtype.SecretEnvBody](ctx, http.MethodGet, "/claims/secret-env", nil)
	return out.Names, err
}

// GetRemainingWork implements service.Backend.
func (c *Client) GetRemainingWork(ctx context.Context, scanner string, sources []string) (weirtype.RemainingWork, error) {
	query := url.Values{"scanner": {scanner}, "source": sources}
	return c.call[weirtype.RemainingWork](ctx, http.MethodGet, "/claims/outstanding"+"?"+query.Encode(), nil)
}

// SelectProbe implements service.Backend.
func (c *Client) SelectProbe(ctx context.Context, request weirtype.ProbeRequest) (weirtype.Probe, error) {
	return c.post[weirtype.Probe](ctx, "/claims/probe", request)
}

// Claim implements service.Backend. If ctx ends before the response arrives, the
// rows stay leased until their leases expire.
func (c *Client) Claim(ctx context.Context, req weirtype.ClaimRequest) ([]weirtype.Claim, error) {
	out, err := c.post[weirtype.ClaimsBody](ctx, "/claims", req.ToBody())
	return out.Claims, err
}

// Exchange implements service.Backend.
func (c *Client) Exchange(ctx context.Context, acks []weirtype.Ack, req weirtype.ClaimRequest) (weirtype.Receipt, []weirtype.Claim, error) {
	out, err := c.post[weirtype.ExchangedBody](ctx, "/claims/exchange", weirtype.ExchangeBody{Claims: weirtype.ConvertEach(acks, weirtype.Ack.ToBody), Next: req.ToBody()})
	return out.ToReceipt(), out.Claims, err
}

// Complete implements service.Backend.
func (c *Client) Complete(ctx context.Context, acks []weirtype.Ack) (weirtype.Receipt, error) {
	out, err := c.post[weirtype.ReceiptBody](ctx, "/claims/complete", weirtype.CompleteBody{Claims: weirtype.ConvertEach(acks, weirtype.Ack.ToBody)})
	return out.ToReceipt(), err
}

// Renew implements service.Backend.
func (c *Client) Renew(ctx context.Context, leases []weirtype.Lease, d time.Duration) (weirtype.Receipt, error) {
	return c.extend(ctx, "/claims/renew", leases, d)
}

// Reserve implements service.Backend.
func (c *Client) Reserve(ctx context.Context, leases []weirtype.Lease, d time.Duration) (weirtype.Receipt, error) {
	return c.extend(ctx, "/claims/reserve", leases, d)
}

func (c *Client) extend(ctx context.Context, path string, leases []weirtype.Lease, d time.Duration) (weirtype.Receipt, error) {
	out, err := c.post[weirtype.ReceiptBody](ctx, path, weirtype.ExtendBody{Claims: weirtype.ConvertEach(leases, func(lease weirtype.Lease) weirtype.Claim { return weirtype.Claim{Lease: lease} }), Lease: weirtype.ToSeconds(d)})
	return out.ToReceipt(), err
}

// AcquireContents implements service.Backend.
func (c *Client) AcquireContents(ctx context.Context, requests []weirtype.ContentRequest) ([]weirtype.Content, error) {
	out, err := c.post[weirtype.ContentsBody](ctx, "/contents/acquire", weirtype.AcquireBody{Claims: weirtype.ConvertEach(requests, func(request weirtype.ContentRequest) weirtype.ContentRequestBody {
		return weirtype.ContentRequestBody{Lease: request.Lease, Digest: request.Digest}
	})})
	if err == nil && len(out.Contents) != len(requests) {
		return nil, fmt.Errorf("the server answered %d of %d requests for content", len(out.Contents), len(requests))
	}
	return weirtype.ConvertEach(out.Contents, weirtype.ContentBody.ToContent), err
}

// SubmitContent implements service.Backend.
func (c *Client) SubmitContent(ctx context.Context, claim weirtype.Lease, ttl time.Duration) error {
	_, err := c.post[struct{}](ctx, "/contents/submit", weirtype.SubmitBody{Claim: weirtype.Claim{Lease: claim}, TTL: weirtype.ToSeconds(ttl)})
	return err
}

// IngestContent implements service.Backend.
func (c *Client) IngestContent(ctx context.Context, digest, token string, result json.RawMessage) error {
	_, err := c.post[struct{}](ctx, "/contents/ingest", weirtype.IngestBody{Digest: digest, Token: token, Result: result})
	return err
}
