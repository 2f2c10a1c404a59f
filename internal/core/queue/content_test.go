package queue_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
)

const sharedDigest = "sha256:same"

func (f *fixture) acquireContent(claim weirtype.Claim) weirtype.Content {
	f.t.Helper()
	contents, err := f.AcquireContents(f.t.Context(), []weirtype.ContentRequest{{Lease: claim.Lease, Digest: sharedDigest}})
	require.NoError(f.t, err)
	return contents[0]
}

// scanOnce handles claims as a scanner that uses content leases does, and returns how many it had to scan.
func (f *fixture) scanOnce(claims []weirtype.Claim) (scans int) {
	f.t.Helper()
	for _, claim := range claims {
		if f.acquireContent(claim).State == weirtype.ContentGranted {
			scans++
		}
		f.completeAll(weirtype.Done, claim)
	}
	return scans
}

func TestContent_IsScannedOncePerScanner(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "scanners: [syft, trivy]"+twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1), formatDigest("b.example/mirror", 1))
	c := f.claimFor("syft", 2)

	require.Equal(t, weirtype.ContentGranted, f.acquireContent(c[0]).State)
	require.Equal(t, weirtype.ContentGranted, f.acquireContent(c[0]).State, "acquiring is idempotent")
	busy := f.acquireContent(c[1])
	require.Equal(t, weirtype.ContentBusy, busy.State)
	require.Positive(t, busy.Wait)
	require.Equal(t, weirtype.ContentGranted, f.acquireContent(f.claimFor("trivy", 1)[0]).State)

	report := json.RawMessage(`{"output":"sbom.json"}`)
	f.completeAcks(weirtype.Ack{Lease: c[0].Lease, Outcome: weirtype.Done, Result: report})
	require.Equal(t, weirtype.ContentRejected, f.acquireContent(c[0]).State)
	require.Equal(t, weirtype.Content{State: weirtype.ContentScanned, Result: report}, f.acquireContent(c[1]))
	f.completeAll(weirtype.Done, c[1])
	require.Len(t, f.queryColumn("SELECT 1 FROM weir.results WHERE target_id = $1 AND same_as = $2", c[1].ID, c[0].ID), 1)
}

func TestAcquireContents_ConcurrentBatchesGrantOnceWithoutDeadlock(t *testing.T) {
	t.Parallel()
	const workerCount, contents = 6, 40
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", workerCount*contents)...)

	var grants [contents]atomic.Int32
	var group errgroup.Group
	for workerIndex := range workerCount {
		order := rand.New(rand.NewPCG(1, uint64(workerIndex))).Perm(contents)
		requests := make([]weirtype.ContentRequest, contents)
		for i, claim := range f.claimFor("", contents) {
			requests[i] = weirtype.ContentRequest{Lease: claim.Lease, Digest: fmt.Sprint("sha256:", order[i])}
		}
		group.Go(func() error {
			for from := 0; from < contents; from += 10 {
				states, err := f.AcquireContents(t.Context(), requests[from:from+10])
				if err != nil {
					return err
				}
				for i, state := range states {
					if state.State == weirtype.ContentGranted {
						grants[order[from+i]].Add(1)
					}
				}
			}
			return nil
		})
	}
	require.NoError(t, group.Wait())
	for i := range grants {
		require.EqualValues(t, 1, grants[i].Load(), "content %d", i)
	}
}

func TestContent_LeaseEndsWhenClaimFails(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigests("a.example/app", 3)...)
	c := f.claimRows(3)

	f.acquireContent(c[0])
	f.completeAll(weirtype.Retry, c[0])
	require.Equal(t, weirtype.ContentGranted, f.acquireContent(c[1]).State)
	f.execSQL("UPDATE weir.leases SET expires_at = now() WHERE target_id = $1", c[1].ID)
	require.Equal(t, weirtype.ContentGranted, f.acquireContent(c[2]).State)
}

func TestSubmitContent_LastsUntilIngestedOrExpired(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.enqueueTargets(formatDigest("a.example/app", 1))
	submit := func() weirtype.Claim {
		claim := f.claimOne()
		require.ErrorIs(t, f.SubmitContent(t.Context(), claim.Lease, time.Hour), weirtype.ErrLeaseLost, "it holds no content yet")
		require.Equal(t, weirtype.ContentGranted, f.acquireContent(claim).State)
		require.NoError(t, f.SubmitContent(t.Context(), claim.Lease, time.Hour))
		f.completeAll(weirtype.Released, claim)
		return claim
	}
	report := json.RawMessage(`{"findings":3}`)

	expired := submit()
	f.advanceClock(2 * time.Hour)
	require.ErrorIs(t, f.IngestContent(t.Context(), sharedDigest, expired.Token, report), weirtype.ErrLeaseLost)

	current := submit()
	next := f.claimOne()
	require.Equal(t, weirtype.ContentSubmitted, f.acquireContent(next).State)
	require.ErrorIs(t, f.IngestContent(t.Context(), sharedDigest, expired.Token, report), weirtype.ErrLeaseLost)
	require.NoError(t, f.IngestContent(t.Context(), sharedDigest, current.Token, report))
	require.NoError(t, f.IngestContent(t.Context(), sharedDigest, current.Token, json.RawMessage(`"a repeat"`)))
	require.Equal(t, weirtype.Content{State: weirtype.ContentScanned, Result: report}, f.acquireContent(next))
}
