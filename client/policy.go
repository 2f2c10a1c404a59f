package client

import (
	"context"
	"io"
	"iter"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/holdmanifest"
)

// PlanOptions select the rows to hold.
type PlanOptions struct {
	Source string
	// Platform, if set, excludes the source's rows of other platforms.
	Platform string
	Progress weirtype.ProgressFunc
}

// ReactivationOptions select the held rows to reactivate.
type ReactivationOptions struct {
	// Hash is the manifest hash of an applied hold.
	Hash string
	// Query, if set, leaves the rows of other queries cold.
	Query    string
	Progress weirtype.ProgressFunc
}

type (
	// PlanSummary is a manifest's hash, header and counts.
	PlanSummary = weirtype.PlanSummary
	// ApplyOptions identify the reviewed manifest, and give the actor and reason for the audit trail.
	ApplyOptions = weirtype.ApplyOptions
	// ApplyOutcome is the result of an apply that was not rejected.
	ApplyOutcome = weirtype.ApplyOutcome
	// Refusal is the error of an apply that changed nothing.
	Refusal = weirtype.Refusal
	// PolicyRecord is one applied manifest in the audit trail.
	PolicyRecord = weirtype.PolicyRecord
	// PolicyDetail is an audit record with its groups and reactivations.
	PolicyDetail = weirtype.PolicyDetail
)

// ErrUnknownManifest means that no manifest with the given hash was applied.
var ErrUnknownManifest = weirtype.ErrUnknownManifest

// The results of an apply.
const (
	// Applied means that every row of the manifest was moved.
	Applied = weirtype.Applied
	// Duplicate means that the manifest had been applied before, and nothing changed.
	Duplicate = weirtype.Duplicate
)

// The causes of a [Refusal].
const (
	// BadManifest means that the file was edited, is truncated, or is not a manifest.
	BadManifest = weirtype.BadManifest
	// WrongHash means that the manifest is not the one that was reviewed.
	WrongHash = weirtype.WrongHash
	// OtherInstallation means that the manifest was planned on another database.
	OtherInstallation = weirtype.OtherInstallation
	// SourceNotStopped means that [Client.Pause] must be called first.
	SourceNotStopped = weirtype.SourceNotStopped
	// PolicyChanged means that the source's queries have changed since the plan.
	PolicyChanged = weirtype.PolicyChanged
	// RowsBlocked means that some rows are fenced or have changed since the plan.
	RowsBlocked = weirtype.RowsBlocked
	// Interrupted means that the apply was cancelled or its worker died.
	Interrupted = weirtype.Interrupted
)

// Plan writes to w a manifest that would hold the waiting rows of a source's retired
// queries. It changes nothing, and the manifest names no target.
func (c *Client) Plan(ctx context.Context, w io.Writer, opts PlanOptions) (PlanSummary, error) {
	return c.backend.Plan(ctx, w, weirtype.PlanRequest{Source: opts.Source, Platform: opts.Platform, Progress: opts.Progress})
}

// PlanReactivation writes to w a manifest that would reverse a hold, or one query of it.
func (c *Client) PlanReactivation(ctx context.Context, w io.Writer, opts ReactivationOptions) (PlanSummary, error) {
	return c.backend.Plan(ctx, w, weirtype.PlanRequest{Reactivate: opts.Hash, Query: opts.Query, Progress: opts.Progress})
}

// Show checks that a manifest is intact and summarises it. It does not use the database.
func (c *Client) Show(manifest io.Reader) (PlanSummary, error) {
	return holdmanifest.Summarize(manifest)
}

// Apply updates a manifest's rows atomically, and needs no running `weir serve`.
// The source must be stopped. A [*Refusal] or an [*InvalidError] means that nothing
// changed; after any error, applying again is safe. Over HTTP, the audit trail
// records the token's name, followed by opts.Actor if it is set.
func (c *Client) Apply(ctx context.Context, manifest io.Reader, opts ApplyOptions) (ApplyOutcome, error) {
	return c.backend.Apply(ctx, manifest, opts)
}

// PolicyLog yields the applied manifests of one source or, if it is empty, of all, oldest first.
func (c *Client) PolicyLog(ctx context.Context, source string) iter.Seq2[PolicyRecord, error] {
	return c.backend.ListPolicyRecords(ctx, source)
}

// GetPolicyPage returns one page of the applied manifests of one source or of all, newest first.
func (c *Client) GetPolicyPage(ctx context.Context, source string, page PageRequest) (Page[PolicyRecord], error) {
	return c.backend.GetPolicyPage(ctx, source, page)
}

// GetPolicyDetail returns the audit record of the manifest with that hash, or [ErrUnknownManifest].
func (c *Client) GetPolicyDetail(ctx context.Context, hash string) (PolicyDetail, error) {
	return c.backend.GetPolicyDetail(ctx, hash)
}
