package client_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func TestContract_TargetsArePagedInBothDirections(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.enqueueTargets("other", 2)
		names := in.enqueueTargets("current", 5)
		filter := client.TargetFilter{Source: "ci", Query: "current", Status: "pending"}
		var listed []client.Target
		for target, err := range in.Targets(t.Context(), filter) {
			require.NoError(t, err)
			listed = append(listed, target)
		}
		require.Len(t, listed, 5)
		getPage := func(request client.PageRequest) client.Page[client.Target] {
			request.Limit = 2
			page, err := in.GetTargetPage(t.Context(), filter, request)
			require.NoError(t, err)
			return page
		}

		first := getPage(client.PageRequest{})
		second := getPage(client.PageRequest{After: first.Next})
		last := getPage(client.PageRequest{After: second.Next})
		require.Equal(t, [][]client.Target{listed[:2], listed[2:4], listed[4:]}, [][]client.Target{first.Items, second.Items, last.Items})
		require.Equal(t, []int64{0, 0}, []int64{first.Previous, last.Next})
		require.Equal(t, second, getPage(client.PageRequest{Before: last.Previous}))
		require.Equal(t, first, getPage(client.PageRequest{Before: second.Previous}))

		filter.Target = names[3]
		require.Equal(t, names[3], getPage(client.PageRequest{}).Items[0].Target)
		filter.Target = "absent"
		require.Empty(t, getPage(client.PageRequest{}).Items)

		_, err := in.GetTargetPage(t.Context(), client.TargetFilter{Source: "typo"}, client.PageRequest{})
		require.ErrorIs(t, err, weirtype.ErrUnknownSource)
		_, err = in.GetTargetPage(t.Context(), client.TargetFilter{}, client.PageRequest{Limit: weirtype.MaxPageSize + 1})
		require.ErrorContains(t, err, "limit must be between")
	})
}

func TestContract_RescanPreviewsAndRequeuesOnlyTheSelection(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.enqueueTargets("never-configured", 5)
		claims, err := in.Claim(t.Context(), client.ClaimRequest{Sources: []string{"ci"}, Limit: 5})
		require.NoError(t, err)
		for i, outcome := range []client.Outcome{client.Done, client.Done, client.Failed, client.Retry} {
			_, err := in.Complete(t.Context(), client.Ack{Lease: claims[i].Lease, Outcome: outcome})
			require.NoError(t, err)
		}
		rescan := func(request client.RescanRequest) int64 {
			result, err := in.Rescan(t.Context(), request)
			require.NoError(t, err)
			return result.Requeued
		}

		require.EqualValues(t, 3, rescan(client.RescanRequest{DryRun: true}))
		require.Zero(t, rescan(client.RescanRequest{OlderThan: time.Hour}))
		require.EqualValues(t, 1, rescan(client.RescanRequest{Target: claims[0].Target}))
		require.EqualValues(t, 1, rescan(client.RescanRequest{Status: "deferred"}))
		again, err := in.Claim(t.Context(), client.ClaimRequest{Sources: []string{"ci"}, Limit: 5})
		require.NoError(t, err)
		require.Len(t, again, 2)
		require.Equal(t, []any{claims[0].ID, claims[3].ID, 1}, []any{again[0].ID, again[1].ID, again[1].Attempt})

		_, err = in.Rescan(t.Context(), client.RescanRequest{Source: "typo"})
		require.ErrorIs(t, err, weirtype.ErrUnknownSource)
		_, err = in.Rescan(t.Context(), client.RescanRequest{Scanner: "typo"})
		require.ErrorIs(t, err, weirtype.ErrUnknownScanner)
		_, err = in.Rescan(t.Context(), client.RescanRequest{Status: "cold"})
		require.ErrorContains(t, err, "only done, failed and deferred")
	})
}

func TestContract_AuditRecordNamesItsQueries(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		configtest.RetireQueries(t, in.pool, "ci", "a", "b")
		in.enqueueTargets("a", 2)
		in.enqueueTargets("b", 3)
		_, err := in.Pause(ctx, "ci")
		require.NoError(t, err)
		var manifest bytes.Buffer
		apply := func(plan client.PlanSummary, err error) string {
			require.NoError(t, err)
			_, err = in.Apply(ctx, &manifest, client.ApplyOptions{Hash: plan.Hash, Reason: "test"})
			require.NoError(t, err)
			return plan.Hash
		}
		holdHash := apply(in.Plan(ctx, &manifest, client.PlanOptions{Source: "ci"}))
		reactivationHash := apply(in.PlanReactivation(ctx, &manifest, client.ReactivationOptions{Hash: holdHash, Query: "a"}))

		detail, err := in.GetPolicyDetail(ctx, holdHash)
		require.NoError(t, err)
		require.Equal(t, []string{"a", "b"}, detail.Queries)
		require.Equal(t, []weirtype.AppliedGroup{
			{Query: "a", Kind: "digest", Status: "pending", Rows: 2},
			{Query: "b", Kind: "digest", Status: "pending", Rows: 3, Cold: 3},
		}, detail.Groups)
		require.Equal(t, reactivationHash, detail.Reactivations[0].Hash)

		newest, err := in.GetPolicyPage(ctx, "ci", client.PageRequest{Limit: 1})
		require.NoError(t, err)
		require.Equal(t, detail.Reactivations, newest.Items)
		oldest, err := in.GetPolicyPage(ctx, "ci", client.PageRequest{After: newest.Next})
		require.NoError(t, err)
		require.Equal(t, []client.PolicyRecord{detail.PolicyRecord}, oldest.Items)
		previous, err := in.GetPolicyPage(ctx, "ci", client.PageRequest{Before: oldest.Previous})
		require.NoError(t, err)
		require.Equal(t, newest, previous)

		_, err = in.GetPolicyDetail(ctx, string(bytes.Repeat([]byte("0"), 64)))
		require.ErrorIs(t, err, client.ErrUnknownManifest)
		_, err = in.GetPolicyPage(ctx, "typo", client.PageRequest{})
		require.ErrorIs(t, err, client.ErrUnknownSource)
	})
}
