package client_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
)

func TestWork_DrainsSeveralSources(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.enqueueTargets("current", 2)
		digest := fmt.Sprintf("sha256:%064d", 1)
		_, err := in.Enqueue(t.Context(), []string{"nginx@" + digest}, client.EnqueueOptions{})
		require.NoError(t, err)
		in.execSQL(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform)
			VALUES ('hub', 'docker.io/library/nginx', '1', '', '` + digest + `', 'linux/arm64')`)

		var scanned []string
		scan := func(_ context.Context, job *client.Job) (any, error) {
			scanned = append(scanned, job.Source+" "+job.ImagePlatform)
			return nil, nil
		}
		requireInvalid(t, in.Work(t.Context(), scan, client.Drain()), "--source hub for images, or --source ci for external targets")
		require.Empty(t, scanned)
		require.NoError(t, in.Work(t.Context(), scan, client.WithSources("ci", "hub"), client.Drain()))
		require.ElementsMatch(t, []string{"ci ", "ci ", "hub linux/arm64"}, scanned)

		require.ErrorIs(t, in.Work(t.Context(), scan, client.WithSources("typo")), weirtype.ErrUnknownSource)
		require.ErrorIs(t, in.Work(t.Context(), scan, client.WithScanner("typo")), weirtype.ErrUnknownScanner)
	})
}

func TestWork_ProbesBeforeCountingAttempts(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		in.enqueueTargets("bad", 12)
		good := in.enqueueTargets("good", 1)[0]
		require.NoError(t, in.Work(t.Context(), func(_ context.Context, job *client.Job) (any, error) {
			if job.Target != good {
				return nil, errors.New("unscannable")
			}
			return nil, nil
		}, client.WithSources("ci"), client.ProtectBacklog(), client.Drain()))
		require.Equal(t, "12 1", in.queryString("SELECT count(*) FILTER (WHERE status = 'deferred') || ' ' || count(*) FILTER (WHERE status = 'done') FROM weir.targets"))
	})
}
