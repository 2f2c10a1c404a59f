package blob_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"uuid"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/blob"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func TestPostgres_MeetsTheStoreContract(t *testing.T) {
	t.Parallel()
	checkStoreContract(t, blob.NewPostgres(pgtest.Pool(t)))
}

// checkStoreContract is the suite that every [blob.Store] passes.
func checkStoreContract(t *testing.T, store blob.Store) {
	random := rand.NewChaCha8([32]byte{})
	contents := map[string][]byte{}
	for _, size := range []int{1, 1<<20 - 1, 1 << 20, 1<<20 + 1, 9 << 20} {
		key, content := uuid.New().String(), make([]byte, size)
		_, _ = random.Read(content)
		_, err := store.Open(t.Context(), key)
		require.ErrorIs(t, err, blob.ErrNotFound)
		require.NoError(t, store.Put(t.Context(), key, bytes.NewReader(content)))
		contents[key] = content
	}

	for key, expected := range contents { // each delete leaves the remaining blobs intact
		reader, err := store.Open(t.Context(), key)
		require.NoError(t, err)
		actual, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.NoError(t, reader.Close())
		require.True(t, bytes.Equal(expected, actual), "a blob of %d bytes", len(expected))

		for range 2 {
			require.NoError(t, store.Delete(t.Context(), key))
		}
		_, err = store.Open(t.Context(), key)
		require.ErrorIs(t, err, blob.ErrNotFound)
	}
}
