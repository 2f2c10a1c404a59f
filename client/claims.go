package client

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weirq/weir/client/weirtype"
)

// These types are for scanners that implement their own claim loop instead of [Client.Work].
type (
	// ClaimRequest requests digests to scan.
	ClaimRequest = weirtype.ClaimRequest
	// Claim is a row leased to the caller.
	Claim = weirtype.Claim
	// Lease is a row's ID and the Token that fences one claim on it.
	Lease = weirtype.Lease
	// Ack ends a Lease with an Outcome, and optionally a Result and a Delay.
	Ack = weirtype.Ack
	// Outcome is how a claim ends.
	Outcome = weirtype.Outcome
	// Receipt lists the ids that were Accepted, and those Rejected as stale.
	Receipt = weirtype.Receipt
	// ContentRequest requests a content lease on Digest for the holder of a claim.
	ContentRequest = weirtype.ContentRequest
	// Content is the State of some content, with its Result or a time to Wait.
	Content = weirtype.Content
)

// The outcomes of a claim.
const (
	// Done stores the result and finishes the row.
	Done = weirtype.Done
	// Retry counts an attempt and defers the row, or fails it at the attempt limit.
	Retry = weirtype.Retry
	// Failed marks the row failed without further attempts.
	Failed = weirtype.Failed
	// Released returns the row to the queue without counting an attempt.
	Released = weirtype.Released
)

// The states of content.
const (
	// ContentGranted means that the caller must scan it. Completing the claim as done shares the result.
	ContentGranted = weirtype.ContentGranted
	// ContentScanned means that a result exists: complete the claim as done with Content.Result.
	ContentScanned = weirtype.ContentScanned
	// ContentBusy means that another claim is scanning it: release this one for Wait.
	ContentBusy = weirtype.ContentBusy
	// ContentSubmitted means that its result is pending: release this claim for Wait.
	ContentSubmitted = weirtype.ContentSubmitted
	// ContentRejected means that the claim is stale.
	ContentRejected = weirtype.ContentRejected
)

// Claim leases due digests: higher priorities first, and sources in equal shares.
func (c *Client) Claim(ctx context.Context, req ClaimRequest) ([]Claim, error) {
	return c.backend.Claim(ctx, req)
}

// Complete ends claims or reservations. A stale one is rejected and changes
// nothing. Repeating an accepted acknowledgement is accepted and stores nothing twice.
func (c *Client) Complete(ctx context.Context, acks ...Ack) (Receipt, error) {
	return c.backend.Complete(ctx, acks)
}

// Renew sets the expiry of unexpired leases to d from now.
func (c *Client) Renew(ctx context.Context, d time.Duration, leases ...Lease) (Receipt, error) {
	return c.backend.Renew(ctx, leases, d)
}

// Reserve converts live leases to reservations that last for d without renewals. Any process may
// Complete them. An expired reservation counts as an attempt.
func (c *Client) Reserve(ctx context.Context, d time.Duration, leases ...Lease) (Receipt, error) {
	return c.backend.Reserve(ctx, leases, d)
}

// AcquireContents requests content leases and returns one Content per request, in order. A
// granted lease lasts as long as its claim.
func (c *Client) AcquireContents(ctx context.Context, requests ...ContentRequest) ([]Content, error) {
	return c.backend.AcquireContents(ctx, requests)
}

// SubmitContent makes a claim's content lease outlive the claim and wait up to ttl
// for IngestContent. Release the claim afterwards. It returns [ErrLeaseLost] if the
// claim is stale or was granted no content.
func (c *Client) SubmitContent(ctx context.Context, claim Lease, ttl time.Duration) error {
	return c.backend.SubmitContent(ctx, claim, ttl)
}

// IngestContent delivers the result for submitted content; token is the token of
// the claim that submitted it. Other rows with that digest receive the result from their next
// [Client.AcquireContents] call. It returns [ErrLeaseLost] if the submission has expired.
func (c *Client) IngestContent(ctx context.Context, digest, token string, result json.RawMessage) error {
	return c.backend.IngestContent(ctx, digest, token, result)
}
