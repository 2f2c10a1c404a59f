package dockerhub

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/weirq/weir/internal/provider"
)

// FuzzTagRow checks that whatever the Hub sends, a queued image has a real digest and a printable platform.
func FuzzTagRow(f *testing.F) {
	f.Add(`{"name":"1","images":[{"digest":"sha256:` + strings.Repeat("a", 64) + `","architecture":"arm","variant":"v7"},{"os":"a/\u0000"},null]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var row tagRow
		if json.Unmarshal([]byte(text), &row) != nil {
			return
		}
		tag := row.toTag(provider.Selection{})
		require.Equal(t, tag.Skip == "", len(tag.Images) > 0)
		for _, image := range tag.Images {
			require.Regexp(t, `^[!-.0-~]+(/[!-.0-~]+){1,2}$`, image.Platform)
			if image.Skip == "" {
				require.Regexp(t, `^sha(256:[0-9a-f]{64}|512:[0-9a-f]{128})$`, image.Digest)
			}
		}
	})
}
