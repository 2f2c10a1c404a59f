package enqueue_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/ref"
	"github.com/weirq/weir/internal/core/pin"
	"github.com/weirq/weir/internal/core/queue"
	"github.com/weirq/weir/internal/testutil/configtest"
)

const repository = "a.example/app"

// Digest numbers of an index and its entries.
const (
	indexNumber = iota + 100
	amd64Number
	arm64Number
	attestationNumber
)

func formatHash(number int) string { return fmt.Sprintf("sha256:%064x", number) }

func formatTargets(numbers ...int) []string {
	var targets []string
	for _, number := range numbers {
		targets = append(targets, formatDigest(repository, number))
	}
	return targets
}

func listIndexImages() []pin.Image {
	return []pin.Image{
		{Digest: formatHash(amd64Number), Platform: "linux/amd64"},
		{Digest: formatHash(arm64Number), Platform: "linux/arm64"},
		{Digest: formatHash(attestationNumber), Platform: "unknown/unknown", Skip: "attestation"},
	}
}

// recordTag writes what the resolver writes for a tag that points at the index.
func (f *fixture) recordTag(tag string) {
	f.t.Helper()
	f.execSQL(`INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, skip)
		VALUES ('a', $1, $2, $3, $4, 'linux/amd64', NULL), ('a', $1, $2, $3, $5, 'linux/arm64', NULL), ('a', $1, $2, $3, $6, 'unknown/unknown', 'attestation')`,
		repository, tag, formatHash(indexNumber), formatHash(amd64Number), formatHash(arm64Number), formatHash(attestationNumber))
	_, err := queue.Admit(f.t.Context(), f.pool, queue.Admission{Source: "a", Kind: queue.KindDigest, Targets: formatTargets(amd64Number, arm64Number)})
	require.NoError(f.t, err)
}

func (f *fixture) recordImages(number int, images []pin.Image) {
	f.t.Helper()
	target, err := ref.Parse(formatDigest(repository, number))
	require.NoError(f.t, err)
	require.NoError(f.t, pin.RecordImages(f.t.Context(), f.pool, "a", target, images))
}

func (f *fixture) registerNode() {
	f.t.Helper()
	f.execSQL("INSERT INTO weir.nodes (id, version) VALUES ('node', 'test')")
}

func (f *fixture) listAnchors() []string {
	f.t.Helper()
	return f.queryColumn("SELECT target FROM weir.targets WHERE kind = 'anchor' ORDER BY target")
}

// requireCurrent checks that weir.is_superseded and weir.current_images both select exactly the expected digests.
func (f *fixture) requireCurrent(expectedNumbers ...int) {
	f.t.Helper()
	expected := formatTargets(expectedNumbers...)
	require.ElementsMatch(f.t, expected, f.queryColumn("SELECT DISTINCT target FROM weir.targets WHERE kind = 'digest' AND NOT weir.is_superseded(source, target)"))
	require.ElementsMatch(f.t, expected, f.queryColumn("SELECT DISTINCT repository || '@' || image_digest FROM weir.current_images"))
}

func (f *fixture) unpinDigest(number int) {
	f.t.Helper()
	result, err := pin.Unpin(f.t.Context(), f.pool, "", formatTargets(number))
	require.NoError(f.t, err)
	require.Equal(f.t, formatTargets(number), result.Unpinned)
}

func TestEnqueue_KnownIndexAddsNoRow(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.registerNode()
	f.recordTag("v1")
	f.recordTag("latest")

	require.Equal(t, weirtype.Enqueued{Existing: 2}, f.addTargets(formatTargets(indexNumber, arm64Number)...))
	require.Empty(t, f.listAnchors(), "the provider is not asked")
	require.ElementsMatch(t, formatTargets(amd64Number, arm64Number), listTargets(f.claimRows("", 10)))
}

func TestEnqueue_UnknownIndexWaitsForItsAnchor(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.registerNode()

	result := f.enqueueTargets(weirtype.EnqueueOptions{Query: "one", Priority: 7}, formatTargets(indexNumber)...)
	require.Equal(t, weirtype.Enqueued{New: 1}, result)
	require.Equal(t, formatTargets(indexNumber), f.listAnchors())
	require.Empty(t, f.claimRows("", 10))

	f.recordImages(indexNumber, listIndexImages())
	require.Equal(t, []string{"one 7", "one 7"}, f.queryColumn("SELECT query || ' ' || priority FROM weir.targets WHERE kind = 'digest' AND status = 'pending'"))
	require.ElementsMatch(t, formatTargets(amd64Number, arm64Number), listTargets(f.claimRows("", 10)))
	f.requireCurrent(amd64Number, arm64Number)
	require.Equal(t, weirtype.Enqueued{Existing: 2}, f.addTargets(formatTargets(indexNumber)...))
}

func TestRecordImages_ReleasesImageAndUnverifiedDigest(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.registerNode()
	f.addTargets(formatTargets(1, 2)...)

	f.recordImages(1, []pin.Image{{Digest: formatHash(1), Platform: "linux/s390x", Skip: "platform_filter"}})
	f.recordImages(2, nil)
	require.ElementsMatch(t, formatTargets(1, 2), listTargets(f.claimRows("", 10)))
	require.Equal(t, []string{"t linux/s390x", "f "}, f.queryColumn("SELECT concat_ws(' ', verified, image_platform, skip) FROM weir.pinned_images ORDER BY digest"))
}

func TestEnqueue_WithoutNodeDigestIsDueAndResolvedLater(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.addTargets(formatTargets(indexNumber)...)
	require.Empty(t, f.listAnchors())
	claims := f.claimRows("", 10)
	require.Equal(t, formatTargets(indexNumber), listTargets(claims))

	require.NoError(t, pin.AdmitAnchors(t.Context(), f.pool))
	require.Equal(t, formatTargets(indexNumber), f.listAnchors())
	require.Empty(t, f.queryColumn("SELECT target FROM weir.unresolved_digests"))

	f.recordImages(indexNumber, listIndexImages())
	f.completeClaims(claims)
	require.ElementsMatch(t, formatTargets(amd64Number, arm64Number), listTargets(f.claimRows("", 10)))
}

func TestEnqueue_IndexKnownSinceFirstEnqueueIsNotScanned(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.addTargets(formatTargets(indexNumber)...)
	f.recordTag("v1")

	require.Equal(t, weirtype.Enqueued{Existing: 2}, f.addTargets(formatTargets(indexNumber)...))
	require.ElementsMatch(t, formatTargets(amd64Number, arm64Number), listTargets(f.claimRows("", 10)))
}

func TestPin_KeepsDigestCurrentUntilEveryHolderEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.recordTag("prod")
	f.execSQL("UPDATE weir.tags SET until = now()")
	f.requireCurrent()

	f.addTargets(formatTargets(indexNumber, 1)...)
	f.execSQL("SELECT FROM weir.pin_digests('a', 'other', now() + interval '1 hour', NULL, 0, $1)", formatTargets(arm64Number))
	f.requireCurrent(amd64Number, arm64Number, 1)

	f.unpinDigest(indexNumber)
	f.unpinDigest(1)
	f.requireCurrent(arm64Number)
	f.execSQL("UPDATE weir.pins SET until = now() WHERE holder = 'other'")
	f.requireCurrent()

	f.addTargets(formatTargets(1)...)
	f.requireCurrent(1)
	f.unpinDigest(1)
}

func TestPin_AddedScannerIsBackfilledForPinnedImages(t *testing.T) {
	t.Parallel()
	f := newFixture(t, twoSources)
	f.addTargets(formatTargets(indexNumber)...)
	f.recordImages(indexNumber, listIndexImages())

	configtest.Publish(t, f.pool, "scanners: [default, added]"+twoSources)
	require.NoError(t, queue.Sweep(t.Context(), f.pool))
	require.ElementsMatch(t, formatTargets(amd64Number, arm64Number), listTargets(f.claimRows("added", 10)))
}

func TestPin_OnlyUnverifiedDigestsAreRefreshed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, `sources: {a: {driver: registry, url: "https://a.example", resolver: {refresh_interval: 1h}}}`)
	f.registerNode()
	f.addTargets(formatTargets(1, 2)...)
	f.recordImages(1, []pin.Image{{Digest: formatHash(1), Platform: "linux/amd64"}})
	anchors, err := queue.LeaseAnchors(t.Context(), f.pool, "a", "node", 2, time.Hour)
	require.NoError(t, err)
	require.Len(t, anchors, 2)
	f.execSQL(`SELECT weir.settle(true, array_agg(target_id ORDER BY target_id), array_agg(token ORDER BY target_id), '{done,done}', '{}', '{}') FROM weir.leases`)
	f.execSQL("UPDATE weir.revisits SET settled_at = settled_at - interval '2 hours'")

	require.NoError(t, queue.Sweep(t.Context(), f.pool))
	require.Equal(t, formatTargets(2), f.queryColumn("SELECT target FROM weir.targets WHERE kind = 'anchor' AND status = 'pending'"))
}
