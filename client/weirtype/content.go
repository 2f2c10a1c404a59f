package weirtype

import (
	"encoding/json"
	"time"
)

// ContentRequest requests a content lease on Digest for the holder of a claim.
type ContentRequest struct {
	Lease
	Digest string
}

// ContentState is the status returned for a ContentRequest.
type ContentState string

// The content states.
const (
	// ContentGranted means that the caller must scan it. The content lease lasts as long as the claim,
	// and completing the claim as done shares the result.
	ContentGranted ContentState = "granted"
	// ContentScanned means that there is a fresh result. Complete the claim as done
	// with it, and the row points to that scan.
	ContentScanned ContentState = "scanned"
	// ContentBusy means that another claim is scanning it. Release this one for Content.Wait.
	ContentBusy ContentState = "busy"
	// ContentSubmitted means that its result is pending. Release this claim for Content.Wait.
	ContentSubmitted ContentState = "submitted"
	// ContentRejected means that the claim is stale.
	ContentRejected ContentState = "rejected"
)

// Content is the response to one ContentRequest.
type Content struct {
	State ContentState `json:"state" enum:"granted,scanned,busy,submitted,rejected"`
	// Result is set when the content was scanned.
	Result json.RawMessage `json:"result,omitempty" doc:"Set when scanned: complete the claim as done with it."`
	// Wait is how long to release the claim for when the content is busy or submitted.
	Wait time.Duration `json:"-"`
}
