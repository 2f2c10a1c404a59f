package client_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
)

func TestContract_Gate(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		request := client.GateRequest{Source: "ci", References: []string{`build [1] <é> *`}}
		result, err := in.Gate(t.Context(), request, func(progress client.GateResult) {
			require.Equal(t, "waiting", progress.Images[0].Reason)
			_, err := in.Complete(t.Context(), client.Ack{Lease: in.claimRows(1)[0].Lease, Outcome: client.Done})
			require.NoError(t, err)
		})
		require.NoError(t, err)
		require.Equal(t, client.GatePassed, result.Result)

		result, err = in.Gate(t.Context(), client.GateRequest{References: []string{"nginx:1"}, Timeout: weirtype.ToSeconds(time.Millisecond)}, nil)
		require.NoError(t, err)
		require.Equal(t, client.GateTimeout, result.Result)
		require.Equal(t, "docker.io/library/nginx:1", result.Images[0].Reference)

		_, err = in.Gate(t.Context(), client.GateRequest{References: []string{"nginx"}}, nil)
		requireInvalid(t, err, "has no tag or digest")
		_, err = in.Gate(t.Context(), client.GateRequest{References: []string{"nginx:1"}, Scanners: []string{"other"}}, nil)
		require.ErrorIs(t, err, weirtype.ErrUnknownScanner)
	})
}
