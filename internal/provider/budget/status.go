package budget

import (
	"context"
	"fmt"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/queries"
)

// Read returns the budget of every provider that has received a request, by host.
func Read(ctx context.Context, db queries.DBTX) ([]weirtype.Budget, error) {
	rows, err := queries.New(db).ListBudgets(ctx)
	if err != nil {
		return nil, fmt.Errorf("read the request budgets: %w", err)
	}
	statuses := make([]weirtype.Budget, len(rows))
	for i, row := range rows {
		statuses[i] = weirtype.Budget{
			Host: row.Host, Configured: int(row.PerMinute), PerMinute: int(row.Budget),
			Used: int(row.Used), RestingCredentials: int(row.RejectedCredentialCount),
		}
		if row.Cooling {
			statuses[i].CooldownUntil = &row.CooldownUntil
		}
	}
	return statuses, nil
}
