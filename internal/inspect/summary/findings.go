package summary

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/postgres"
	"github.com/weirq/weir/queries"
)

// findingPageSize is the number of reports per transaction, so that none blocks vacuum for long.
const findingPageSize = 5000

// FindingCount is the number of findings of one severity in the latest reports of a source's current images.
type FindingCount struct {
	Source   string            `json:"source"`
	Scanner  string            `json:"scanner"`
	Severity weirtype.Severity `json:"severity"`
	Count    int64             `json:"count"`
}

func countFindings(ctx context.Context, pool *pgxpool.Pool) (results []FindingCount, err error) {
	totals := map[FindingCount]int64{} // the keys have no Count
	for afterID := int64(0); ; {
		var rows []queries.CountFindingsOfPageRow
		err := postgres.RunReadOnlyTx(ctx, pool, func(db *queries.Queries) (err error) {
			rows, err = db.CountFindingsOfPage(ctx, afterID, findingPageSize)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("count the findings: %w", err)
		}
		if len(rows) == 0 {
			break
		}
		for _, row := range rows {
			if afterID = row.LastID; row.Source != "" {
				totals[FindingCount{Source: row.Source, Scanner: row.Scanner, Severity: weirtype.ListSeverities()[row.SeverityRank]}] += row.FindingCount
			}
		}
	}
	for result, total := range totals {
		result.Count = total
		results = append(results, result)
	}
	return results, nil
}
