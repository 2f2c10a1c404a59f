package report_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/blob"
	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/core/report"
	"github.com/weirq/weir/internal/testutil/configtest"
	"github.com/weirq/weir/internal/testutil/pgtest"
)

type fixture struct {
	*report.Archive
	t    *testing.T
	pool *pgxpool.Pool
}

func newFixture(t *testing.T, reportsSection string, openS3 report.S3Opener) fixture {
	pool := pgtest.Pool(t)
	f := fixture{report.NewArchive(pool, openS3), t, pool}
	f.publishConfig(reportsSection)
	return f
}

func (f fixture) publishConfig(reportsSection string) {
	configtest.Publish(f.t, f.pool, "sources: {ci: {driver: external}}\nreports: "+reportsSection)
}

func (f fixture) uploadReport(content []byte) report.Report {
	stored, err := f.Upload(f.t.Context(), bytes.NewReader(content), int64(len(content)))
	require.NoError(f.t, err)
	require.Equal(f.t, fmt.Sprintf("%x", sha256.Sum256(content)), stored.SHA256)
	require.EqualValues(f.t, len(content), stored.Size)
	return stored
}

func (f fixture) readReport(hash string) ([]byte, error) {
	stored, err := f.Find(f.t.Context(), hash)
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	err = f.Copy(f.t.Context(), &content, stored)
	return content.Bytes(), err
}

func (f fixture) requireStored(content []byte) {
	actual, err := f.readReport(fmt.Sprintf("%x", sha256.Sum256(content)))
	require.NoError(f.t, err)
	require.True(f.t, bytes.Equal(content, actual))
}

func (f fixture) execSQL(statement string) {
	_, err := f.pool.Exec(f.t.Context(), statement)
	require.NoError(f.t, err)
}

func (f fixture) countRows(from string) (rowCount int) {
	require.NoError(f.t, f.pool.QueryRow(f.t.Context(), "SELECT count(*) FROM "+from).Scan(&rowCount))
	return rowCount
}

// collectAfterGracePeriod runs the collection as if a day had passed.
func (f fixture) collectAfterGracePeriod() {
	f.execSQL("UPDATE weir.reports SET collect_at = collect_at - interval '25 hours'; UPDATE weir.orphan_blobs SET delete_at = delete_at - interval '25 hours'")
	require.NoError(f.t, f.CollectGarbage(f.t.Context()))
}

// generateContent returns bytes that do not compress.
func generateContent(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func TestUpload_StoresEachContentOnceAndUnchanged(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "{max_size: 3MiB}", nil)
	contents := [][]byte{{}, []byte("\xef\xbb\xbfa\r\n\x00\xff"), generateContent(3 << 20)}
	var uploads errgroup.Group
	for range 3 {
		for _, content := range contents {
			uploads.Go(func() error {
				_, err := f.Upload(t.Context(), bytes.NewReader(content), -1)
				return err
			})
		}
	}
	require.NoError(t, uploads.Wait())
	f.execSQL("UPDATE weir.reports SET collect_at = NULL")
	f.collectAfterGracePeriod()
	for _, content := range contents {
		f.requireStored(content)
	}
	require.Equal(t, len(contents), f.countRows("weir.blob_chunks WHERE chunk_index = 0"))
}

func TestUpload_StoresNothingOfOversizedOrInterruptedContent(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "{max_size: 1KiB}", nil)
	_, err := f.Upload(t.Context(), rand.NewChaCha8([32]byte{}), -1)
	require.ErrorIs(t, err, weirtype.ErrReportTooLarge)
	_, err = f.Upload(t.Context(), io.MultiReader(strings.NewReader("{"), iotest.ErrReader(io.ErrUnexpectedEOF)), -1)
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
	require.Zero(t, f.countRows("weir.reports"))
}

func TestOpen_DetectsDamageAndUploadRepairsIt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "{}", nil)
	content := generateContent(2 << 20)
	for _, damage := range []string{
		"DELETE FROM weir.blob_chunks",
		"DELETE FROM weir.blob_chunks WHERE chunk_index = 1",
		"UPDATE weir.blob_chunks SET data = set_byte(data, 1000, 255 - get_byte(data, 1000)) WHERE chunk_index = 0",
		`UPDATE weir.blob_chunks SET data = '\x28b52ffd2001090000' || 'a'::bytea WHERE chunk_index = 0; DELETE FROM weir.blob_chunks WHERE chunk_index > 0`,
	} {
		stored := f.uploadReport(content)
		f.execSQL(damage)
		_, err := f.readReport(stored.SHA256)
		require.ErrorIs(t, err, weirtype.ErrReportDamaged, damage)
		require.Equal(t, 1, f.countRows("weir.reports WHERE damaged_at IS NOT NULL"))

		require.Equal(t, stored.ID, f.uploadReport(content).ID)
		require.NoError(t, f.CollectGarbage(t.Context()))
		f.requireStored(content)
		require.Equal(t, 1, f.countRows("weir.blob_chunks WHERE chunk_index = 0"), damage)
	}
}

func TestCollectGarbage_KeepsRecentAndReferencedReports(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "{}", nil)
	referenced, unreferenced := f.uploadReport([]byte("referenced")), f.uploadReport([]byte("unreferenced"))
	f.execSQL(fmt.Sprintf(`INSERT INTO weir.results (target_id, claimed_at, finished_at, token, attempt, outcome, owner, report_id)
		VALUES (1, now(), now(), gen_random_uuid(), 1, 'done', 'test', %d)`, referenced.ID))
	require.NoError(t, f.CollectGarbage(t.Context()))
	f.requireStored([]byte("unreferenced"))

	f.collectAfterGracePeriod()
	f.requireStored([]byte("referenced"))
	_, err := f.readReport(unreferenced.SHA256)
	require.ErrorIs(t, err, weirtype.ErrReportNotFound)
	require.Equal(t, 1, f.countRows("weir.blob_chunks"))
	require.Zero(t, f.countRows("weir.orphan_blobs"))
}

func TestArchive_ReadsReportsOfAPreviousStore(t *testing.T) {
	t.Parallel()
	bucketPool := pgtest.Pool(t)
	f := newFixture(t, "{}", func(_ context.Context, settings config.Reports) (blob.Store, error) {
		if settings.Region != "eu-1" {
			return nil, errors.New("wrong region")
		}
		return blob.NewPostgres(bucketPool), nil
	})
	f.uploadReport([]byte("first"))
	f.publishConfig("{store: 's3://scans', region: eu-1}")
	second := f.uploadReport([]byte("second"))
	require.Equal(t, 1, f.countRows("weir.blob_chunks"))
	f.publishConfig("{}")
	f.requireStored([]byte("first"))
	f.requireStored([]byte("second"))

	bucketPool.Close()
	_, err := f.readReport(second.SHA256)
	require.Error(t, err)
	require.NotErrorIs(t, err, weirtype.ErrReportDamaged, "an outage is not damage")
}
