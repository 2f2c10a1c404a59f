package registry

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSortNewestFirst_OrdersVersionsBySemverPrecedence(t *testing.T) {
	t.Parallel()
	expected := []string{
		"latest", "20260131", "20260131-rc1", "2026.01.05", "v2", "1.10.1-rc1", "1.10.0", "1.10.0-rc10", "1.10.0-rc3", "1.10.0-rc.2",
		"1.10.0-beta1", "1.9.0", "1.2.3.10", "1.2.3.9", "1.2.3-x_y", "main", "build10", "build9", "9f3c2ab",
	}
	tags := slices.Sorted(slices.Values(expected))
	sortNewestFirst(tags)
	require.Equal(t, expected, tags)
}
