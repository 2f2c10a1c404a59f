package discovery

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/base/config"
	"github.com/weirq/weir/internal/provider"
)

func TestSearchRange_MaxLastPage(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		total            int64
		length, expected int
	}{
		{0, 0, 1}, {0, 100, 1}, {7, 7, 1}, {100, 100, 1}, {101, 100, 2}, {101, 10, 11}, {250, 0, 3}, {300_000, 100, 30}, {math.MaxInt64, 1, 30},
	} {
		firstPage := provider.Page{Total: c.total, Names: make([]string, c.length)}
		require.Equal(t, c.expected, newSearchRange(firstPage, config.Source{PageSize: 100, MaxPages: 30}).maxLastPage(), "%+v", c)
	}
}
