package queue

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/lease"
	"github.com/weirq/weir/queries"
)

const maxDigestBytes = 200

// AcquireContents returns one Content per request, in order. Content is leased per scanner,
// so an image that is mirrored in many repositories is scanned once by each.
func (q *Queue) AcquireContents(ctx context.Context, requests []weirtype.ContentRequest) ([]weirtype.Content, error) {
	if err := checkBatch(len(requests)); err != nil {
		return nil, err
	}
	fences := sortFences(len(requests), func(i int) weirtype.Lease { return requests[i].Lease })
	digests := make([]string, len(requests))
	contents := make([]weirtype.Content, len(requests))
	for i, requestIndex := range fences.order {
		digests[i], contents[requestIndex].State = requests[requestIndex].Digest, weirtype.ContentRejected
		if err := checkDigest(digests[i]); err != nil {
			return nil, err
		}
	}

	rows, err := queries.New(q.pool).AcquireContents(ctx, fences.ids, fences.tokens, digests)
	if err != nil {
		return nil, fmt.Errorf("acquire content leases: %w", err)
	}
	for _, row := range rows {
		content := weirtype.Content{State: weirtype.ContentState(row.State), Wait: row.Wait}
		if row.Result != "" {
			content.Result = json.RawMessage(row.Result)
		}
		contents[fences.order[row.Slot-1]] = content
	}
	return contents, nil
}

// SubmitContent makes the content lease that a claim was granted outlive the claim
// and wait up to ttl for IngestContent. It returns weirtype.ErrLeaseLost if the claim is
// stale or holds no content.
func (q *Queue) SubmitContent(ctx context.Context, claim weirtype.Lease, ttl time.Duration) error {
	if err := checkDuration("time to live", ttl); err != nil {
		return err
	}
	rowCount, err := queries.New(q.pool).SubmitContent(ctx, ttl, claim.ID, parseToken(claim.Token))
	return lease.Fenced("submit content", rowCount, err)
}

// IngestContent stores the result that a submitted content lease waits for; token
// is that of the claim that submitted it. Rows with that content take the result
// when they are next claimed. It returns weirtype.ErrLeaseLost if the submission has expired.
func (q *Queue) IngestContent(ctx context.Context, digest, token string, result json.RawMessage) error {
	if err := cmp.Or(checkDigest(digest), weirtype.CheckResult(result)); err != nil {
		return err
	}
	rowCount, err := queries.New(q.pool).IngestContent(ctx, string(result), digest, parseToken(token))
	return lease.Fenced("ingest content", rowCount, err)
}

// GetContentHolder returns the id of the row whose claim has the content lease with that token, or 0.
func (q *Queue) GetContentHolder(ctx context.Context, digest, token string) (int64, error) {
	if err := checkDigest(digest); err != nil {
		return 0, err
	}
	id, err := queries.New(q.pool).GetContentHolder(ctx, digest, parseToken(token))
	if err != nil {
		return 0, fmt.Errorf("read the content lease: %w", err)
	}
	return id, nil
}

func checkDigest(digest string) error {
	if digest == "" {
		return weirtype.Invalidf("the content digest is empty")
	}
	return weirtype.CheckText("content digest", digest, maxDigestBytes)
}
