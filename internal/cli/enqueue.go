package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
	"github.com/weirq/weir/internal/cli/output"
	"github.com/weirq/weir/internal/service"
)

const stdinName = "-"

func newEnqueueCommand(a *app) *cobra.Command {
	var (
		options weirtype.ImportOptions
		path    string
	)
	cmd := &cobra.Command{
		Use:   "enqueue [flags] (REF... | --file FILE)",
		Short: "Add repositories, tags or digests by hand",
		Long: `Add targets: all of them or, if one is not valid, none. A repository or tag is resolved to
digests by "weir serve". A digest is pinned: it stays in coverage and rescans until "weir unpin",
and if it is an index, each platform image is scanned. It is safe to repeat: a known tag is
resolved again, and waiting rows are raised to --priority.

A file has one target to a line. Blank lines and lines that start with # are skipped. For a CSV
or TSV file with several columns, --column names the one to read.`,
		Example: `  weir enqueue nginx redis:7.4
  weir enqueue --priority 50 --file images.txt
  weir enqueue --file inventory.csv --column image
  docker ps --format '{{.Image}}' | weir enqueue -`,
		RunE: func(cmd *cobra.Command, refs []string) error {
			if path == "" && slices.Equal(refs, []string{stdinName}) {
				path, refs = stdinName, nil
			}
			switch {
			case (path == "") == (len(refs) == 0):
				return usagef("give either references or --file")
			case options.Column != "" && path == "":
				return usagef("--column needs --file")
			case options.Priority < -weirtype.MaxPriority || options.Priority > weirtype.MaxPriority:
				return usagef("--priority must be from %d to %d, got %d", -weirtype.MaxPriority, weirtype.MaxPriority, options.Priority)
			}
			return a.enqueue(cmd.Context(), refs, path, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&options.Source, "source", "", "`name` of the source (default: the one that serves each reference's registry)")
	flags.StringVar(&options.Query, "query", "", "attribute new rows to this `query`")
	flags.IntVar(&options.Priority, "priority", 0, "a `number` from -100 to 100; higher is claimed first")
	flags.StringVar(&path, "file", "", "read the targets from this `file`; - is standard input")
	flags.StringVar(&options.Column, "column", "", "the file is a table: read the column with this `heading`")
	return cmd
}

func (a *app) enqueue(ctx context.Context, refs []string, path string, options weirtype.ImportOptions) error {
	backend, err := a.openBackend(ctx)
	if err != nil {
		return err
	}
	var result weirtype.Enqueued
	if path != "" {
		result, err = a.importFile(ctx, backend, path, options)
	} else {
		result, err = backend.Enqueue(ctx, refs, options.EnqueueOptions)
	}
	if _, invalid := errors.AsType[*weirtype.InvalidError](err); invalid {
		return fmt.Errorf("nothing was enqueued: %w", err)
	} else if err != nil {
		return err
	}

	for warning := range strings.Lines(result.Warning) {
		a.err.Linef("Warning: %s.", strings.TrimSpace(warning))
	}
	if a.json {
		return a.out.JSON(result)
	}
	a.out.Linef("%s new, %s existing, %s cold.", humanize.Number(result.New), humanize.Number(result.Existing), humanize.Number(result.Cold))
	if result.Raised > 0 {
		a.out.Linef("%s raised to priority %d.", humanize.Count(result.Raised, "waiting row", "waiting rows"), options.Priority)
	}
	if result.Cold > 0 {
		a.err.Linef("Cold rows stay on hold until they are reactivated; see `weir policy log`.")
	}
	return nil
}

func (a *app) importFile(ctx context.Context, backend service.Backend, path string, options weirtype.ImportOptions) (weirtype.Enqueued, error) {
	in := a.in
	if path != stdinName {
		file, err := os.Open(path)
		if err != nil {
			return weirtype.Enqueued{}, err
		}
		defer file.Close()
		in = file
	}

	readProgress := output.NewProgress(a.err, "Bytes read", 0)
	defer readProgress.Close()
	var enqueueProgress *output.Progress
	options.OnProgress = func(enqueuedCount, totalCount int64) {
		if enqueueProgress == nil {
			readProgress.Close()
			enqueueProgress = output.NewProgress(a.err, "Targets enqueued", totalCount)
		}
		enqueueProgress.Set(enqueuedCount)
	}
	result, err := backend.ImportTargets(ctx, newCancelableReader(ctx, &progressReader{Reader: in, progress: readProgress}), options)
	if enqueueProgress != nil {
		enqueueProgress.Close()
	}
	return result, err
}

// progressReader reports the number of bytes read.
type progressReader struct {
	io.Reader
	progress  *output.Progress
	byteCount int64
}

func (r *progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.byteCount += int64(n)
	r.progress.Set(r.byteCount)
	return n, err
}

// newCancelableReader lets a signal interrupt a read from a terminal or an idle pipe.
func newCancelableReader(ctx context.Context, in io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}
