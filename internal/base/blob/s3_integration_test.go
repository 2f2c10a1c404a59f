//go:build integration

package blob_test

import (
	"testing"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/blob"
	"github.com/weirq/weir/internal/base/blob/s3blob"
	"github.com/weirq/weir/internal/testutil/reals3"
)

func TestIntegrationS3_MeetsTheStoreContract(t *testing.T) {
	settings := reals3.Start(t).Settings
	store, err := s3blob.Open(t.Context(), settings)
	require.NoError(t, err)
	checkStoreContract(t, store)

	// A wrong secret must not mark a report as missing.
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	store, err = s3blob.Open(t.Context(), settings)
	require.NoError(t, err)
	_, err = store.Open(t.Context(), uuid.New().String())
	require.Error(t, err)
	require.NotErrorIs(t, err, blob.ErrNotFound)
}
