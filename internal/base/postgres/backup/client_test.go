package backup

import (
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/require"
)

func TestEncodeConnection_TranslatesBothSyntaxes(t *testing.T) {
	t.Parallel()
	for _, connectionString := range []string{
		"postgres://weir:it%27s%20secret@a.test:1,b.test:2/app?sslmode=prefer&pool_max_conns=3&target_session_attrs=read-write&options=-c%20jit%3Doff",
		`host=a.test,b.test port=1,2 user=weir password='it\'s secret' dbname=app sslmode = prefer pool_max_conns=3 target_session_attrs=read-write options='-c jit=off'`,
	} {
		config, err := pgconn.ParseConfig(connectionString)
		require.NoError(t, err)
		require.ElementsMatch(t, []string{
			"PGHOST=a.test,b.test", "PGPORT=1,2", "PGUSER=weir", "PGPASSWORD=it's secret", "PGDATABASE=app", "PGCONNECT_TIMEOUT=0",
			"PGSSLMODE=prefer", "PGTARGETSESSIONATTRS=read-write", "PGOPTIONS=-c jit=off",
		}, encodeConnection(connectionString, config))
	}
}
