package health

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
	"github.com/weirq/weir/schema"
)

func probeSettings(ctx context.Context, pool *pgxpool.Pool) ([]weirtype.HealthCheck, error) {
	const check = "database"
	settings, err := queries.New(pool).GetDatabaseSettings(ctx)
	if err != nil {
		return nil, err
	}
	results := []weirtype.HealthCheck{newOK(check, "PostgreSQL "+settings.Version+" responds")}
	if settings.Standby {
		results = append(results, newProblem(check, "the server is a standby, so nothing can be written", "connect Weir to the primary, or promote this server"))
	}
	if !settings.Fsync {
		results = append(results, newWarning(check, "fsync is off, so a power failure can lose or corrupt acknowledged work", "set fsync = on"))
	}
	if !settings.Autovacuum {
		results = append(results, newWarning(check, "autovacuum is off, so the queue's tables will grow and claims will slow down", "set autovacuum = on"))
	}
	return results, nil
}

func probeTransactions(ctx context.Context, pool *pgxpool.Pool, maxAge time.Duration) (results []weirtype.HealthCheck) {
	const check = "transactions"
	transactions, err := queries.New(pool).ListOldTransactions(ctx, maxAge)
	if err != nil {
		return []weirtype.HealthCheck{newQueryProblem(check, err)}
	}
	if len(transactions) == 0 {
		return []weirtype.HealthCheck{newOK(check, fmt.Sprintf("none has been open for over %s", maxAge))}
	}
	for _, tx := range transactions {
		results = append(results, newProblem(check,
			fmt.Sprintf("process %d (%q) has had a transaction open for %s, which blocks vacuum of the queue", tx.Pid, tx.Application, tx.Age.Round(time.Second)),
			fmt.Sprintf("end it, or run `SELECT pg_terminate_backend(%d)`; idle_in_transaction_session_timeout prevents a recurrence", tx.Pid)))
	}
	return results
}

func probeSchema(ctx context.Context, pool *pgxpool.Pool) weirtype.HealthCheck {
	const check = "migrations"
	switch err := schema.Check(ctx, pool); {
	case err == nil:
		return newOK(check, fmt.Sprintf("the schema is at version %d", schema.Version))
	case errors.Is(err, schema.ErrNotMigrated):
		return newProblem(check, "the database does not have this release's tables", "run `weir migrate` or start `weir serve`")
	default:
		return newProblem(check, err.Error(), "use the release that migrated the database, with a role that may read the schema weir")
	}
}

// newQueryProblem reports a check whose query failed.
func newQueryProblem(check string, err error) weirtype.HealthCheck {
	return newProblem(check, err.Error(), "check the database's log, and that its role may read the schema weir")
}
