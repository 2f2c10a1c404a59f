package client_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
)

func TestContract_PassesAndRetries(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.execSQL(`INSERT INTO weir.passes (source, query, kind, requested) VALUES ('hub', 'nginx', 'deep', false), ('hub', 'a&b', 'deep', true);
			INSERT INTO weir.retries (source, query, policy_hash, pass_kind, first_page, last_page, next_page, due_at)
			SELECT source, query, policy_hash, 'deep', 2, 5, 2, now() FROM weir.source_queries WHERE source = 'hub';
			UPDATE weir.sources SET paused = true`)

		var rows []string
		for pass, err := range in.Passes(t.Context(), client.PassFilter{Source: "hub", Query: "a&b"}) {
			require.NoError(t, err)
			rows = append(rows, pass.Query+" "+pass.Outcome)
		}
		for retry, err := range in.Retries(t.Context(), client.RetryFilter{Status: "pending"}) {
			require.NoError(t, err)
			rows = append(rows, retry.FormatPages()+" "+retry.DescribeBlock())
		}
		require.Equal(t, []string{"a&b running", "2-5 when the source is resumed"}, rows)

		var errs []error
		for _, err := range in.Passes(t.Context(), client.PassFilter{Source: "nowhere"}) {
			errs = append(errs, err)
		}
		for _, err := range in.Retries(t.Context(), client.RetryFilter{Status: "done"}) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 2)
		require.ErrorIs(t, errs[0], client.ErrUnknownSource)
		requireInvalid(t, errs[1], "pending, leased, held")
	})
}
