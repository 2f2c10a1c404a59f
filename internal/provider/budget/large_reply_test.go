package budget

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBufferBody_LargeRepliesWaitUntilOneIsClosed(t *testing.T) {
	t.Parallel()
	transport := &Transport{Budget: New(nil, host, 1)}
	large := make([]byte, 2*largeBodyBytes)
	var body io.ReadCloser
	for range maxLargeReplies {
		var err error
		body, err = transport.bufferBody(t.Context(), bytes.NewReader(large))
		require.NoError(t, err)
	}
	require.False(t, transport.Budget.largeReplies.TryAcquire(1))
	_, err := transport.bufferBody(t.Context(), bytes.NewReader(large[:largeBodyBytes-1]))
	require.NoError(t, err, "a small reply does not wait")

	content, err := io.ReadAll(body)
	require.NoError(t, err)
	require.Len(t, content, len(large))
	require.NoError(t, body.Close())
	_, err = transport.bufferBody(t.Context(), bytes.NewReader(make([]byte, MaxBodyBytes+1)))
	require.Error(t, err)
	require.True(t, transport.Budget.largeReplies.TryAcquire(1), "an oversized reply keeps no slot")
}
