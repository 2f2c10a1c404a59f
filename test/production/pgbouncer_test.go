//go:build integration

package production

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/pgtest"
	"github.com/weirq/weir/internal/testutil/weirtest"
)

func TestIntegrationPgBouncer_SupportsTransactionMode(t *testing.T) {
	t.Parallel()
	for name, flags := range map[string][]string{"with --poll-only": {"--poll-only"}, "without": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url, log := startPgBouncer(t, pgtest.EmptyURL(t))
			newFixture(t, url).runWorkflow(flags...)

			// The pooler's sessions serve other clients next, so Weir must leave nothing in them.
			pool := pgtest.Open(t, url)
			for range 2 * poolSize {
				require.Equal(t, "0", queryValue[string](t, pool, "SHOW idle_in_transaction_session_timeout"))
				require.Zero(t, queryValue[int](t, pool, "SELECT count(*) FROM pg_listening_channels()"))
				require.Zero(t, queryValue[int](t, pool, "SELECT count(*) FROM pg_prepared_statements"))
			}
			text, err := os.ReadFile(log)
			require.NoError(t, err)
			require.NotRegexp(t, `WARNING|ERROR`, string(text))
		})
	}
}

func TestIntegrationPgBouncer_RejectsOtherIsolationLevel(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.URL(t)
	admin := pgtest.Open(t, databaseURL)
	executeSQL(t, admin, "ALTER DATABASE "+admin.Config().ConnConfig.Database+" SET default_transaction_isolation = 'repeatable read'")
	url, _ := startPgBouncer(t, databaseURL)
	result := weirtest.New(t).WithDatabase(url).RequireExitCode(1, "serve", "--listen", "127.0.0.1:0")
	require.Contains(t, result.Stderr, "SET default_transaction_isolation = 'read committed'")
}

// poolSize is far below what Weir opens, so that its connections really share sessions.
const poolSize = 4

// startPgBouncer returns the URL of a pooler in front of a database, and the path of its log.
func startPgBouncer(t *testing.T, databaseURL string) (url, log string) {
	t.Helper()
	server, err := pgx.ParseConfig(databaseURL)
	require.NoError(t, err)
	port, err := pgtest.FreePort(t.Context())
	require.NoError(t, err)
	target := fmt.Sprintf("host=%s port=%d dbname=%s user=%s", server.Host, server.Port, server.Database, server.User)
	if server.Password != "" {
		target += " password=" + server.Password
	}
	user := weirtest.New(t)
	args := []string{user.File("pgbouncer.ini", fmt.Sprintf(`[databases]
weir = %s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = %d
server_round_robin = 1
log_connections = 0
log_disconnections = 0
`, target, port, poolSize))}
	if os.Geteuid() == 0 {
		args = append(args, "--user", "nobody")
	}

	file, err := os.Create(filepath.Join(user.Dir, "pgbouncer.log"))
	require.NoError(t, err)
	defer file.Close()
	cmd := exec.CommandContext(t.Context(), "pgbouncer", args...)
	cmd.Stderr = file
	require.NoError(t, cmd.Start(), "run make test-integration")
	t.Cleanup(func() { _ = cmd.Wait() })
	testutil.WaitUntil(t, "PgBouncer to listen", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return "postgres://weir@127.0.0.1:" + port + "/weir", file.Name()
}
