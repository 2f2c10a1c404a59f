package enqueue

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/reflist"
	"github.com/weirq/weir/queries"
)

// Import is Enqueue for a list of any length, in constant memory and one
// transaction. Every line is validated before the first is admitted.
func (e *Enqueuer) Import(ctx context.Context, list io.Reader, options weirtype.ImportOptions) (weirtype.Enqueued, error) {
	if err := checkOptions(options.EnqueueOptions); err != nil {
		return weirtype.Enqueued{}, err
	}
	var total weirtype.Enqueued
	err := pgx.BeginFunc(ctx, e.pool, func(tx pgx.Tx) error {
		stagedCount, summary, err := stageList(ctx, tx, list, options)
		if err != nil {
			return err
		}
		total = summary
		for enqueuedCount := int64(weirtype.MaxBatch); ; enqueuedCount += weirtype.MaxBatch {
			page, err := queries.FetchImport(ctx, tx, weirtype.MaxBatch)
			if err != nil {
				return fmt.Errorf("read staged targets: %w", err)
			}
			result, err := enqueueBatches(ctx, tx, page, options.EnqueueOptions)
			total = total.Add(result)
			if err != nil || len(page) < weirtype.MaxBatch {
				return err
			}
			if options.OnProgress != nil {
				options.OnProgress(enqueuedCount, stagedCount)
			}
		}
	})
	if err != nil {
		return weirtype.Enqueued{}, err
	}
	return total, nil
}

// stageList routes the targets of list and copies them to a temporary table.
func stageList(ctx context.Context, tx pgx.Tx, list io.Reader, options weirtype.ImportOptions) (stagedCount int64, summary weirtype.Enqueued, err error) {
	router, err := loadRouter(ctx, tx)
	if err != nil {
		return 0, summary, err
	}
	source, err := router.findSource(options.Source)
	if err != nil {
		return 0, summary, err
	}

	next, stop := iter.Pull2(readLines(list, options.Column, source))
	defer stop()
	collector := newTargetCollector(router)
	var lineErr error // COPY returns only the server's echo of it
	stagedCount, err = queries.StageImport(ctx, tx, pgx.CopyFromFunc(func() ([]any, error) {
		for {
			line, err, more := next()
			if lineErr = err; !more || err != nil {
				return nil, err
			}
			routed, err := router.routeTarget(source, line.Text)
			if err != nil {
				lineErr = fmt.Errorf("line %d: %w", line.Number, err)
				return nil, lineErr
			}
			if collector.acceptTarget(routed) {
				return []any{routed.Source, routed.Kind, routed.Target}, nil
			}
		}
	}))
	switch {
	case errors.Is(lineErr, reflist.ErrRead):
		return 0, summary, lineErr
	case lineErr != nil:
		return 0, summary, weirtype.Invalidf("%v", lineErr)
	case err != nil:
		return 0, summary, fmt.Errorf("stage targets: %w", err)
	case stagedCount+collector.excludedCount == 0:
		return 0, weirtype.Enqueued{Warning: "the list has no targets"}, nil
	}
	return stagedCount, collector.summarize(options.Query), nil
}

func readLines(list io.Reader, column string, source *source) iter.Seq2[reflist.Line, error] {
	switch {
	case column != "":
		return reflist.ReadColumn(list, column)
	case isExternal(source):
		return reflist.Read(list, reflist.Opaque)
	}
	return reflist.Read(list, reflist.References)
}
