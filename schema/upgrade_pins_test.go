package schema_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/schema"
)

func TestUpgrade_PinsDigestsThatPredateTheirTags(t *testing.T) {
	t.Parallel()
	pool := restoreSchema1(t)
	execSQL(t, pool, `
		INSERT INTO weir.tags (source, repository, tag, digest, image_digest, image_platform, since, skip)
		SELECT s.name, 'pins.example/app', v.digest, v.digest, v.digest, '', now() + v.delay::interval, v.skip
		FROM weir.sources s, (VALUES ('resolved', '0', NULL), ('tagged-later', '1 day', NULL), ('filtered', '0', 'platform_filter')) v (digest, delay, skip)
		WHERE s.registry IS NOT NULL;
		SELECT FROM weir.sources s, weir.admit(s.name, NULL, 'digest', NULL, 0,
			'{pins.example/app@filtered,pins.example/app@resolved,pins.example/app@tagged-later,pins.example/app@untagged}')`)

	require.NoError(t, schema.Migrate(t.Context(), pool))
	expected := []string{"filtered", "tagged-later", "untagged"}
	require.Equal(t, expected, queryStrings(t, pool, "SELECT DISTINCT digest FROM weir.pinned_images WHERE repository = 'pins.example/app' ORDER BY 1"))
	require.Equal(t, expected, queryStrings(t, pool,
		"SELECT DISTINCT split_part(target, '@', 2) FROM weir.unresolved_digests WHERE target LIKE 'pins.example/%' ORDER BY 1"))
	require.Empty(t, queryStrings(t, pool, "SELECT p.source FROM weir.pins p JOIN weir.sources s ON s.name = p.source WHERE s.registry IS NULL"))
}
