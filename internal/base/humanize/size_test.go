package humanize_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/client/weirtype"
	"github.com/weirq/weir/internal/base/humanize"
)

func TestDescribeStorage_StatesSizeGrowthAndRetention(t *testing.T) {
	t.Parallel()
	for expected, storage := range map[string]weirtype.Storage{
		"1.0 KiB in PostgreSQL; growth is measured after one day; retention is off": {DatabaseBytes: 1024},
		"0 B in PostgreSQL and 2.0 GiB in S3; growing by 5 B a day; retention is 2 days": {
			ObjectStoreBytes: 2 << 30, GrowthBytesPerDay: new(int64(5)), RetentionSeconds: 2 * 86400,
		},
		"0 B in PostgreSQL; shrinking by 5 B a day; retention is 1m30s": {GrowthBytesPerDay: new(int64(-5)), RetentionSeconds: 90},
	} {
		require.Equal(t, expected, humanize.DescribeStorage(storage))
	}
}
