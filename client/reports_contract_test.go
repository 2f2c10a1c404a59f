package client_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client"
	"github.com/weirq/weir/internal/testutil"
	"github.com/weirq/weir/internal/testutil/configtest"
)

func computeSHA256(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (in fixture) listReports(filter client.ReportFilter) (reports []client.ImageReport) {
	for report, err := range in.ListReports(in.t.Context(), filter) {
		require.NoError(in.t, err)
		reports = append(reports, report)
	}
	return reports
}

// readReport returns the content of the only report that filter selects.
func (in fixture) readReport(filter client.ReportFilter) string {
	reports := in.listReports(filter)
	require.Len(in.t, reports, 1)
	var content bytes.Buffer
	require.NoError(in.t, in.CopyReport(in.t.Context(), &content, reports[0].SHA256))
	return content.String()
}

// drainWithReports stores getReport's text for each due target of the source ci, and returns how many there were.
func (in fixture) drainWithReports(getReport func(*client.Job) string, options ...client.WorkOption) (scanCount int) {
	require.NoError(in.t, in.Work(in.t.Context(), func(ctx context.Context, job *client.Job) (any, error) {
		scanCount++
		_, err := job.WriteReport(ctx, strings.NewReader(getReport(job)))
		return nil, err
	}, append(options, client.Drain(), client.WithSources("ci"))...))
	return scanCount
}

func TestUploadReport_RequiresALiveClaimAndAStoredReport(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		const content = "<html>\xef\xbb\xbf\r\n\x00\xff"
		in.enqueueTargets("a", 3)
		claims := in.claimRows(3)
		_, err := in.UploadReport(t.Context(), client.Lease{ID: claims[0].ID, Token: claims[1].Token}, strings.NewReader(content))
		require.ErrorIs(t, err, client.ErrLeaseLost)
		require.ErrorIs(t, in.CopyReport(t.Context(), new(bytes.Buffer), computeSHA256(content)), client.ErrReportNotFound)

		stored, err := in.UploadReport(t.Context(), claims[1].Lease, strings.NewReader(content))
		require.NoError(t, err)
		require.Equal(t, client.StoredReport{SHA256: computeSHA256(content), Size: int64(len(content))}, stored)
		for range 2 {
			receipt, err := in.Complete(t.Context(),
				client.Ack{Lease: claims[2].Lease, Outcome: client.Done},
				client.Ack{Lease: claims[1].Lease, Outcome: client.Done, ReportSHA256: stored.SHA256},
				client.Ack{Lease: claims[0].Lease, Outcome: client.Done, ReportSHA256: computeSHA256("never uploaded")})
			require.NoError(t, err)
			require.Equal(t, []int64{claims[0].ID}, receipt.Rejected)
		}
		require.Empty(t, in.listReports(client.ReportFilter{Reference: claims[0].Target}))
		require.Equal(t, content, in.readReport(client.ReportFilter{Reference: claims[1].Target}))
		require.Empty(t, in.listReports(client.ReportFilter{Reference: claims[2].Target})[0].SHA256)

		_, err = in.Complete(t.Context(), client.Ack{Lease: claims[0].Lease, Outcome: client.Done, ReportSHA256: "sha256:" + stored.SHA256})
		require.ErrorContains(t, err, "64 lowercase hexadecimal digits")
	})
}

func TestWriteReport_SharedContentSharesTheReport(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		targets := []string{"a@sha256:" + computeSHA256("image"), "b@sha256:" + computeSHA256("image")}
		_, err := in.Enqueue(t.Context(), targets, client.EnqueueOptions{Source: "ci"})
		require.NoError(t, err)
		require.Equal(t, 1, in.drainWithReports(func(*client.Job) string { return "first" }, client.ScanContentOnce()))
		firstScanAt := time.Now()

		in.execSQL("SELECT weir.requeue(array_agg(id), now()) FROM weir.target_queue")
		require.Equal(t, 1, in.drainWithReports(func(*client.Job) string { return "second" }, client.ScanContentOnce()))
		for _, target := range targets {
			require.Equal(t, "second", in.readReport(client.ReportFilter{Reference: target}))
			require.Equal(t, "first", in.readReport(client.ReportFilter{Reference: target, AsOf: firstScanAt}))
		}
		require.Equal(t, "2", in.queryString("SELECT count(*)::text FROM weir.latest_reports"))
	})
}

func TestWriteReport_OverMaxSizeIsAFailedAttempt(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		configtest.Publish(t, in.pool, contractConfig+"reports: {max_size: 1KiB}")
		in.enqueueTargets("a", 1)
		require.NoError(t, in.Work(t.Context(), func(ctx context.Context, job *client.Job) (any, error) {
			_, _ = job.WriteReport(ctx, bytes.NewReader(make([]byte, 20<<20))) // an ignored error must not make the scan done
			return nil, nil
		}, client.Drain(), client.WithSources("ci")))
		require.Equal(t, "deferred 1", in.queryString("SELECT status || ' ' || attempts FROM weir.targets"))
		require.Contains(t, in.queryString("SELECT result::text FROM weir.results"), "exceeds reports.max_size (1024 bytes)")
	})
}

func TestWriteReport_FullStoreCountsNoAttempt(t *testing.T) {
	runOnBothBackends(t, func(t *testing.T, in fixture) {
		target := in.enqueueTargets("a", 1)[0]
		in.execSQL("ALTER TABLE weir.blob_chunks ADD CONSTRAINT store_is_full CHECK (false)")
		waitForUploads := func(count int) {
			testutil.WaitUntil(t, "the upload is retried", func() bool {
				return in.queryString(fmt.Sprintf("SELECT (count(*) >= %d)::text FROM weir.orphan_blobs", count)) == "true"
			})
		}
		startWorker := func(ctx context.Context, options ...client.WorkOption) <-chan error {
			done := make(chan error, 1)
			go func() {
				done <- in.Work(ctx, func(ctx context.Context, job *client.Job) (any, error) {
					if _, err := job.WriteReport(ctx, strings.NewReader("report")); err != nil {
						return nil, client.Fail(errors.New("an error that hides its cause"))
					}
					return nil, nil
				}, append(options, client.WithSources("ci"))...)
			}()
			return done
		}

		ctx, stop := context.WithCancel(t.Context())
		done := startWorker(ctx)
		waitForUploads(2)
		stop()
		require.NoError(t, <-done)
		require.Equal(t, "pending 0", in.queryString("SELECT status || ' ' || attempts FROM weir.targets"))

		in.execSQL("DELETE FROM weir.orphan_blobs")
		done = startWorker(t.Context(), client.Drain())
		waitForUploads(2)
		in.execSQL("ALTER TABLE weir.blob_chunks DROP CONSTRAINT store_is_full")
		require.NoError(t, <-done)
		require.Equal(t, "done 1", in.queryString("SELECT status || ' ' || attempts FROM weir.targets"))
		require.Equal(t, "report", in.readReport(client.ReportFilter{Reference: target}))
	})
}
