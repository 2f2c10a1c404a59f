package client_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

func formatHubDigest(number int) string {
	return fmt.Sprintf("docker.io/team/app@sha256:%064x", number)
}

func TestEnqueue_ReturnsWarningsAndUnknownSource(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		_, err := in.pool.Exec(t.Context(), "UPDATE weir.sources SET paused = true")
		require.NoError(t, err)
		result, err := in.Enqueue(t.Context(), []string{"redis"}, client.EnqueueOptions{Query: "unlisted"})
		require.NoError(t, err)
		require.Regexp(t, "^the source hub is paused.*`weir source resume hub`\nthe source hub does not list the query \"unlisted\"", result.Warning)

		_, err = in.Enqueue(t.Context(), []string{"redis"}, client.EnqueueOptions{Source: "typo"})
		require.ErrorIs(t, err, weirtype.ErrUnknownSource)
	})
}

func TestImportTargets_AddsAllLinesOrNone(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		// The padding makes the list larger than the limit of a JSON body.
		list := "nginx\r\n" + strings.Repeat("#"+strings.Repeat("-", 1022)+"\n", 17<<10) + "redis:7\n"

		_, err := in.ImportTargets(ctx, strings.NewReader("nginx\n\n278503a0d55b\n"), client.ImportOptions{})
		requireInvalid(t, err, "line 3: this is a local image ID")
		readErr := errors.New("the disk failed")
		_, err = in.ImportTargets(ctx, io.MultiReader(strings.NewReader(list[:1<<16]), iotest.ErrReader(readErr)), client.ImportOptions{})
		require.ErrorIs(t, err, readErr)

		result, err := in.ImportTargets(ctx, strings.NewReader(list), client.ImportOptions{})
		require.NoError(t, err)
		require.Equal(t, client.Enqueued{New: 2}, result)
		result, err = in.ImportTargets(ctx, strings.NewReader("team;Image\nweb;nginx\n"), client.ImportOptions{Column: "image", Priority: 5})
		require.NoError(t, err)
		require.Equal(t, client.Enqueued{Existing: 1, Raised: 1}, result)
		result, err = in.ImportTargets(ctx, strings.NewReader("build 1\n"), client.ImportOptions{Source: "ci"})
		require.NoError(t, err)
		require.Equal(t, client.Enqueued{New: 1}, result)
		result, err = in.ImportTargets(ctx, strings.NewReader(""), client.ImportOptions{})
		require.NoError(t, err)
		require.Equal(t, client.Enqueued{Warning: "the list has no targets"}, result)
	})
}

func TestUnpin_EndsManualPins(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		ctx := t.Context()
		pinned, other := formatHubDigest(1), formatHubDigest(2)
		_, err := in.Enqueue(ctx, []string{pinned}, client.EnqueueOptions{})
		require.NoError(t, err)

		_, err = in.Unpin(ctx, client.UnpinRequest{Targets: []string{pinned, "nginx:1"}})
		requireInvalid(t, err, "target 2: docker.io/library/nginx:1 has no digest")
		_, err = in.Unpin(ctx, client.UnpinRequest{Targets: []string{pinned}, Source: "typo"})
		require.ErrorIs(t, err, weirtype.ErrUnknownSource)
		result, err := in.Unpin(ctx, client.UnpinRequest{Targets: []string{pinned}, Source: "ci"})
		require.NoError(t, err)
		require.Empty(t, result.Unpinned)

		result, err = in.Unpin(ctx, client.UnpinRequest{Targets: []string{other, pinned, pinned}})
		require.NoError(t, err)
		require.Equal(t, client.Unpinned{Unpinned: []string{pinned}, NotPinned: []string{other}}, result)
		result, err = in.Unpin(ctx, client.UnpinRequest{Targets: []string{pinned}})
		require.NoError(t, err)
		require.Empty(t, result.Unpinned)
	})
}

func TestEnqueueTx_GrantAllowsOnlyEnqueueing(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	databaseURL := pgtest.URL(t)
	owner := pgtest.Open(t, databaseURL)
	configtest.Publish(t, owner, contractConfig)
	execAsOwner := func(sql string) {
		_, err := owner.Exec(ctx, sql)
		require.NoError(t, err)
	}
	role, password := "weir_test_"+strings.ToLower(rand.Text()), rand.Text()
	execAsOwner("CREATE ROLE " + role + " LOGIN PASSWORD '" + password + "'")
	defer execAsOwner("DROP OWNED BY " + role + "; DROP ROLE " + role)
	roleURL, err := url.Parse(databaseURL)
	require.NoError(t, err)
	roleURL.User = url.UserPassword(role, password)
	pool := pgtest.Open(t, roleURL.String())
	enqueueInTx := func(c *client.Client) (result client.Enqueued, err error) {
		defer c.Close()
		err = pgx.BeginFunc(ctx, pool, func(tx pgx.Tx) (err error) {
			result, err = c.EnqueueTx(ctx, tx, []string{"nginx:1", formatHubDigest(1)}, client.EnqueueOptions{})
			return err
		})
		return result, err
	}

	_, err = enqueueInTx(client.New(pool))
	require.ErrorContains(t, err, "weir.grant_enqueue")
	execAsOwner("GRANT pg_read_all_data TO " + role)
	_, err = enqueueInTx(client.New(pool))
	require.ErrorContains(t, err, "permission denied for function enqueue", "a read-only role")
	execAsOwner("REVOKE pg_read_all_data FROM " + role)

	execAsOwner("SELECT weir.grant_enqueue('" + role + "')")
	connected, err := client.Connect(ctx, roleURL.String())
	require.NoError(t, err)
	result, err := enqueueInTx(connected)
	require.NoError(t, err)
	require.Equal(t, client.Enqueued{New: 2}, result)

	rows, _ := owner.Query(ctx, `
		SELECT c.relname || ' ' || privilege FROM pg_class c, unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) privilege
		WHERE c.relnamespace = 'weir'::regnamespace AND c.relkind IN ('r', 'p', 'v', 'S') AND has_table_privilege($1, c.oid, privilege)
		UNION ALL
		SELECT p.proname FROM pg_proc p WHERE p.pronamespace = 'weir'::regnamespace AND p.prosecdef AND has_function_privilege($1, p.oid, 'EXECUTE')`, role)
	privileges, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	require.ElementsMatch(t, []string{"enqueue_sources SELECT", "schema_version SELECT", "enqueue"}, privileges)

	_, err = pool.Exec(ctx, "SELECT weir.enqueue('hub', 'digest', NULL, 0, '{other.example/app@sha256:0}')")
	require.ErrorContains(t, err, "not a valid digest of source hub")
}
