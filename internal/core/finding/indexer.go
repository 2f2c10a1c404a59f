// Package finding builds the index of packages and findings from stored reports.
//
// weir.index_requests is authoritative: the transaction that records a result with a
// report adds a request, which is dispatched repeatedly until [Indexer.Index] deletes
// it. Indexing is idempotent, so a lost or repeated job is harmless.
package finding

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/core/finding/parser"
	"github.com/weirq/weir/internal/core/report"
	"github.com/weirq/weir/queries"
)

// Indexer completes index requests. It is safe for concurrent use.
type Indexer struct {
	pool    *pgxpool.Pool
	archive *report.Archive
}

// NewIndexer returns an Indexer that reads reports from archive.
func NewIndexer(pool *pgxpool.Pool, archive *report.Archive) *Indexer {
	return &Indexer{pool: pool, archive: archive}
}

// Index completes one request, and parses its report unless an earlier request has.
// A report that cannot be parsed is recorded with the cause. An error means that the
// database or the store failed, and the request remains.
func (x *Indexer) Index(ctx context.Context, requestID int64) error {
	db := queries.New(x.pool)
	hash, err := db.GetUnparsedReportHash(ctx, requestID)
	if err == nil {
		err = x.indexReport(ctx, hash)
	}
	if err == nil || errors.Is(err, pgx.ErrNoRows) {
		err = db.CompleteIndexRequest(ctx, requestID)
	}
	if err != nil {
		return fmt.Errorf("complete index request %d: %w", requestID, err)
	}
	return nil
}

func (x *Indexer) indexReport(ctx context.Context, hash string) error {
	stored, err := x.archive.Find(ctx, hash)
	if err != nil {
		return err
	}
	contents, err := x.parseReport(ctx, stored)
	state, cause := weirtype.IndexStateIndexed, ""
	switch malformed, isMalformed := errors.AsType[*parser.MalformedError](err); {
	case isMalformed:
		state, cause = weirtype.IndexStateMalformed, malformed.Reason
	case errors.Is(err, parser.ErrUnsupported):
		state, cause = weirtype.IndexStateUnsupported, parser.ErrUnsupported.Error()
	case errors.Is(err, weirtype.ErrReportDamaged):
		state, cause = weirtype.IndexStateDamaged, weirtype.ErrReportDamaged.Error()
	case err != nil:
		return err
	}

	row := queries.StoreReportIndexParams{
		ReportID: stored.ID, State: string(state), Cause: cause,
		Format: string(contents.Format), ToolName: contents.Tool.Name, ToolVersion: contents.Tool.Version,
	}
	row.SeverityCounts, row.FixableCounts = countSeverities(contents.Findings)
	return pgx.BeginFunc(ctx, x.pool, func(tx pgx.Tx) error { return storeIndex(ctx, queries.New(tx), row, contents) })
}

func storeIndex(ctx context.Context, db *queries.Queries, row queries.StoreReportIndexParams, contents parser.Contents) error {
	err := db.LockDictionariesShared(ctx)
	if err == nil && contents.ListsPackages {
		row.PackageIds, err = internPackages(ctx, db, contents.Packages)
	}
	if err == nil && contents.ListsFindings {
		row.FindingIds, err = internFindings(ctx, db, contents.Findings)
	}
	if err != nil {
		return err
	}
	return db.StoreReportIndex(ctx, row)
}

func (x *Indexer) parseReport(ctx context.Context, stored report.Report) (parser.Contents, error) {
	content, err := x.archive.Open(ctx, stored)
	if err != nil {
		return parser.Contents{}, err
	}
	defer content.Close()
	contents, parseErr := parser.Parse(content)
	// The checksum, which the last read verifies, distinguishes a damaged blob from a malformed report.
	if _, err := io.Copy(io.Discard, content); err != nil {
		return parser.Contents{}, err
	}
	return contents, parseErr
}

// countSeverities returns counts by [weirtype.Severity.Rank].
func countSeverities(findings []parser.Finding) (all, fixable []int32) {
	severityCount := len(weirtype.ListSeverities())
	all, fixable = make([]int32, severityCount), make([]int32, severityCount)
	for _, finding := range findings {
		rank := finding.Severity.Rank()
		if all[rank]++; finding.FixedVersion != "" {
			fixable[rank]++
		}
	}
	return all, fixable
}
